name: n
spouts:
  a: {type: lines, until: {records: 0, idle: 5, caught_up: true, count: 1}}
  b: {type: lines, after: rout}
  c: {type: lines, after: route.al}
  d: {type: lines, after: d}
  e: {type: lines, after: route}
  f: {type: lines, after: g.end}
  g: {type: lines, after: f}
  h: {type: lines, after: "${NEXT}"}
  clash: {type: ports, streams: {end: [x]}}
  silent: {type: ports}
  named: {type: ports, streams: {left: null}}
bolts:
  route: {type: filter, inputs: [e], routes: [{stream: all}], checks: [".a ==", {js: "1 +"}]}
  sink: {type: log, inputs: [silent, silent.end, named, named.ned, route.end], checks: [.a]}

# Messages:
# 3:28: spout "a": until.records: must be at least 1, not 0
# 3:40: spout "a": until.idle: must be a duration with a unit, such as 500ms, 30s, 5m or 2h, not 5
# 3:49: spout "a" cannot end when caught up, because a spout of type lines has no backlog to catch up with
# 3:66: spout "a": until.count: unknown setting; the settings are "records", "elapsed", "idle" and "caught_up"
# 4:20: spout "b" starts after the unknown component "rout"; did you mean "route"?
# 5:20: spout "c" starts after the stream "al", which "route" does not declare; did you mean "all"?
# 6:20: spout "d" starts after itself, and so never would
# 7:20: spout "e" starts after "route", which depends on it in turn
# 8:20: spout "f" starts after "g", which depends on it in turn
# 9:20: spout "g" starts after "f", which depends on it in turn
# 10:20: spout "h": after: cannot use ${VAR}, because it is read before any worker's variables are; declare a var, and write ${vars.NAME}
# 11:3: spout "clash" declares the stream "end", which every spout has already, to tell of its end; choose another name
# 15:72: bolt "route": checks.0: jq `.a ==`: unexpected EOF
# 15:81: bolt "route": checks.1: js `1 +`: SyntaxError: Unexpected token ); write one expression, such as row.total > 500
# 16:30: bolt "sink" reads "silent", which emits no messages; it has only the streams "end" and "error"
# 16:50: bolt "sink" reads "named", which has no default stream; name one of its streams: "left"
# 16:57: bolt "sink" reads stream "ned" of "named", which declares "left"; did you mean "end"?
# 16:68: bolt "sink" reads stream "end" of the bolt "route", but only spouts have an end; read that of a spout before it
# 16:80: bolt "sink" cannot have checks, because a bolt of type log emits nothing; put them on the bolt before it
