// The names that Gale gives a script. An editor finds this file beside the script, or through
//   /// <reference path="gale.d.ts" />
// Gale runs TypeScript without checking its types. To check them, run: tsc --noEmit --strict --lib es2022 *.ts

declare namespace Gale {
  /** A tuple's fields. Name their types with your own interface, as in `row: Order`. */
  type Row = Record<string, any>

  /** The last argument of processRow, process, tick and onTimer. Value is the type of a key's state. */
  interface Context<Value = any> {
    /** The event of each parent, by its reference. */
    readonly source: Record<string, Row>
    /** The parameters if the bolt was called, and otherwise {}. */
    readonly parameters: Row
    /** The topology's vars. */
    readonly vars: Row
    /** The tuple's id, which stays the same if the tuple comes again. */
    readonly id: string
    readonly task: { topology: string; component: string; index: number; parallelism: number }
    /** The stored value of the tuple's key. Using it gives the bolt state. */
    readonly state: State<Value>
    /** The timers of the tuple's key. They call onTimer. */
    readonly timers: Timers
    /** The time of a tick or a timer, or the tuple's event time, in ISO 8601. */
    readonly time?: string
    /** In a tick or a timer, whether the input has ended. */
    readonly ended?: boolean
    /** Emits a row on a declared stream. */
    emit(stream: string, row: object): void
  }

  interface State<Value = any> {
    /** The grouping's field, or an array if it has several. */
    readonly key: any
    /** Returns a copy of the value, or null. */
    get(): Value | null
    /** Stores any JSON value. Null removes it. */
    set(value: Value | null): void
    delete(): void
    /** In a tick, returns the keys for which this task has a value. */
    keys(): any[]
    /** In a tick, returns the state of one of those keys. */
    of(key: any): State<Value>
  }

  interface Timers {
    /** Sets a timer, or moves the one of that name. A number is milliseconds since 1970, and a string ISO 8601. */
    set(name: string, time: Date | number | string): void
    clear(name: string): void
  }

  /** A call that is being prepared. Nothing runs before execute, list or mono. */
  interface Call {
    withParameter(name: string, value: unknown): Call
    withParameters(parameters: object): Call
    /** Has the bolt use another integration of the same type. */
    sourceIntegration(name: string): Call
    rowLimit(rows: number): Call
    batchSize(rows: number): Call
    batch(rows: number): Call
    /** Runs the bolt, which may write, and sends its rows to its subscribers. */
    execute<Result = Row>(): Response<Result>
    /** Reads all rows, into results. */
    list<Result = Row>(): Response<Result>
    /** Reads the first row, into result. */
    mono<Result = Row>(): Response<Result>
  }

  interface Response<Result = Row> {
    /** An HTTP status, which is 200 for success. */
    status: number
    ok: boolean
    meta: { rows: number; batches: number; truncated: boolean; durationMillis: number; traceId: string }
    results: Result[]
    result: Result | null
    /** Why the call failed, or null. Throw it to fail the row as the call did. */
    error: { reason: string; app_error: { type: string; message: string; debug_message: string } } | null
  }
}

declare const bolt: {
  /** Begins a call of a bolt, by its reference or its title, or as "topology/bolt". */
  withName(name: string): Gale.Call
}

/** Writes a line in the worker's log, as console.log does. */
declare const script: { log(...values: unknown[]): void }
