// Replaces the built-in functions that would damage a value, refuse a row, or
// recurse where no limit reaches.
(function (parse, stringifyData, exact, lock, longest) {
  const {stringify, rawJSON} = JSON
  const {isArray} = Array
  const isObject = v => typeof v === "object" && v !== null

  function replace(owner, methods) {
    for (const name in methods) Object.defineProperty(owner, name, {value: methods[name]})
  }

  function revive(holder, key, reviver) {
    const v = holder[key]
    if (isObject(v)) {
      for (const name of Object.keys(v)) {
        const revived = revive(v, name, reviver)
        if (revived === undefined) delete v[name]
        else v[name] = revived
      }
    }
    return reviver.call(holder, key, v)
  }

  // A list of names, as a replacer function. One copy an object lets cycles show.
  function only(names) {
    const copies = new Map()
    return (key, v) => {
      if (!isObject(v) || isArray(v) || JSON.isRawJSON(v)) return v
      if (!copies.has(v)) copies.set(v, Object.fromEntries(names.map(name => [name, v[name]])))
      return copies.get(v)
    }
  }

  replace(JSON, {
    parse(text, reviver) {
      const v = parse(`${text}`)
      return typeof reviver === "function" ? revive({"": v}, "", reviver) : v
    },
    stringify(v, replacer, space) {
      const text = replacer == null && space === undefined ? stringifyData(v) : undefined
      if (text !== undefined) return text
      if (isArray(replacer)) replacer = only(replacer)
      let length = 0
      return stringify(v, function (key, v) {
        if (typeof replacer === "function") v = replacer.call(this, key, v)
        if (typeof v === "string") {
          if ((length += v.length) > longest) throw new RangeError(`stringify would need a length above ${longest}`)
          return v
        }
        if (typeof v === "bigint") return rawJSON(v)
        const digits = typeof v === "number" && exact(v)
        return digits ? rawJSON(digits) : v
      }, space)
    },
  })

  function flatten(into, from, depth) {
    for (let i = 0; i < from.length; i++) {
      if (!(i in from)) continue
      if (depth >= 1 && isArray(from[i])) flatten(into, from[i], depth - 1)
      else into.push(from[i])
    }
    return into
  }

  replace(Array.prototype, {flat(depth = 1) { return flatten([], Object(this), depth) }})

  // lock(v, level) raises a row's level and returns it, or else returns undefined.
  ;[["preventExtensions", "isExtensible"], ["seal", "isSealed"], ["freeze", "isFrozen"]].forEach(([set, ask], i) => {
    const {[set]: setPlain, [ask]: askPlain} = Object
    replace(Object, {
      [set](v) { return lock(v, i + 1) === undefined ? setPlain(v) : v },
      [ask](v) {
        const level = lock(v, 0)
        return level === undefined ? askPlain(v) : i === 0 ? level === 0 : level > i
      },
    })
  })
})
