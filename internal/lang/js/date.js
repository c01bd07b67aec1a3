// Makes a Date whose local zone is UTC, out of goja's, whose local zone is the worker's.
(function (Native, read, show) {
  const {prototype, UTC} = Native
  const {getTime, setTime, setUTCFullYear, getUTCFullYear} = prototype
  const parse = text => read(`${text}`)

  function primitive(v) {
    if (v === null) return v
    if (v instanceof Native) return getTime.call(v)
    const own = v[Symbol.toPrimitive] ? v[Symbol.toPrimitive]("default") : v.valueOf?.() ?? v
    return Object(own) === own ? `${v}` : own
  }

  function Date(...parts) { // which costs less than arguments
    if (!new.target) return `${new Native()}`
    let time = parts[0]
    if (parts.length === 0) time = Native.now()
    else if (parts.length > 1) time = UTC(...parts)
    else if (typeof time === "object" || typeof time === "function") time = primitive(time)
    if (typeof time === "string") time = read(time)
    return new.target === Date ? new Native(time) : Reflect.construct(Native, [time], new.target)
  }

  function define(owner, members) {
    for (const name in members) Object.defineProperty(owner, name, {value: members[name], writable: true, configurable: true})
  }

  Object.defineProperty(Date, "prototype", {value: prototype, writable: false})
  Object.defineProperty(Date, "length", {value: Native.length})
  define(Date, {now: Native.now, UTC, parse})
  define(prototype, {
    constructor: Date,
    getTimezoneOffset() { return isNaN(getTime.call(this)) ? NaN : 0 },
    getYear() { return getUTCFullYear.call(this) - 1900 },
    setYear(year) { return this.setFullYear(getUTCFullYear.call(new Native(UTC(year)))) },
    setUTCFullYear(...parts) {
      if (isNaN(getTime.call(this))) setTime.call(this, 0)
      return setUTCFullYear.apply(this, parts)
    },
  })
  for (const part of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    for (const verb of part === "Day" ? ["get"] : ["get", "set"]) prototype[verb + part] = prototype[`${verb}UTC${part}`]
  }
  for (const name of ["toString", "toDateString", "toTimeString"]) {
    prototype[name] = function () { return show(name, getTime.call(this)) }
  }
  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    prototype[name] = function (locales, options) { return show(name, getTime.call(this), locales, options) }
  }
  return Date
})
