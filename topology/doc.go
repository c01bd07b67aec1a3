// Package topology is Gale's vocabulary: tuples and streams, the interfaces that
// spouts and bolts implement, and the description of a topology, which is loaded
// from a file or made with a [Builder] and then compiled into a [Plan].
//
// It runs nothing and knows no broker. Package worker runs plans.
//
// # What a type can do
//
// What holds for every component of a type is a field of its [BoltInfo] or [SpoutInfo].
// Those are plain data, so they also reach a worker that lacks the type. What depends on
// a component's settings, or takes code, is one of these interfaces:
//
//   - on a bolt's config: [Writer], [Querier], [Ticker], [Stateful], [Enricher], [FieldUser], [Rehearser]
//   - on a spout's config: [Redecoder], [Server]
//   - on either config: [TextSource], [FileUser], [Packer]
//   - on the opened component: [Batcher] and [StateReader] for a bolt, [Tracked] and [Volatile] for a spout
//   - on a setting that holds code: [FieldUser], [ParentUser]
package topology
