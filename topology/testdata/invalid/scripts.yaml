name: t
spouts:
  in: {type: lines, path: a}
bolts:
  broken:
    type: filter
    inputs: [in]
    routes: [{stream: a}]
    script: |
      function processRow(rowNo, row) {
        return row +
      }
  both: {type: filter, routes: [{stream: a}], script: x, script_file: x.js}
  twin: {type: filter, routes: [{stream: a}], title: both, parameters: {n: {type: integer, default: x}}}
  quiet: {type: log, script: "function processRow() {}"}

# Messages:
# 9:5: bolt "broken" has a script that cannot run: # 12: SyntaxError: Unexpected token }
# 13:47: bolt "both" has both script and script_file; give one
# 14:47: bolt "twin" has the title "both", which already names the bolt "both"
# 14:92: bolt "twin" has a default for the parameter "n" that is not of type integer
# 15:22: bolt "quiet" cannot have a script, because a bolt of type log produces no rows; put a script bolt before it
