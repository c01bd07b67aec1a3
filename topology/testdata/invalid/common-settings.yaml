name: n
spouts:
  a: {type: lines, parallelism: 2, max_pending: 0, inputs: [b]}
  b: {type: lines, dead_letter: false, id: ".a |", placement: {zone: "${ZONE}"}}
bolts:
  c:
    type: log
    inputs: [a]
    parallelism: 1025
    concurrency: 4
    rate_limit: 10
    dead_letter: no
    timeout: 30
    retry: {backoff: 2s, max_backoff: 1s}
    flavour: true
  d: {type: log, inputs: [a], parallelism: "${N}", retry: {attempts: 0}}

# Messages:
# 3:20: spout "a" cannot have a parallelism above 1, because a spout of type lines reads its source alone
# 3:36: spout "a": max_pending: must be at least 1, not 0
# 3:52: spout "a": inputs: unknown setting; the settings are "path", "type", "title", "integration", "parallelism", "placement", "dead_letter", "max_pending", "id", "until" and "after"
# 4:20: spout "b" has dead_letter: false, but no bolt reads b.error, so its failures would be lost
# 4:40: spout "b": id: jq `.a |`: unexpected EOF
# 4:64: spout "b": placement.zone: cannot use ${VAR}, because it is read before any worker's variables are; declare a var, and write ${vars.NAME}
# 9:5: bolt "c": parallelism: must be at most 1024, not 1025
# 10:5: bolt "c" cannot have concurrency, which is for bolts that wait on a service; one of type log scales with parallelism
# 11:5: bolt "c" cannot have rate_limit, which is for bolts that wait on a service; one of type log scales with parallelism
# 12:5: bolt "c": dead_letter: must be true or false, not "no"
# 13:5: bolt "c": timeout: must be a duration with a unit, such as 500ms, 30s, 5m or 2h, not 30
# 14:26: bolt "c" has a retry.max_backoff that is less than its retry.backoff
# 15:5: bolt "c": flavour: unknown setting; the settings are "type", "title", "integration", "parallelism", "placement", "dead_letter", "inputs", "retry", "timeout", "concurrency", "rate_limit", "cache", "exactly_once", "checks", "script", "script_file", "batch_size", "parameters", "response", "read_only", "join", "state" and "tick"
# 16:31: bolt "d": parallelism: must be a whole number; ${VAR} works only in settings that are text
# 16:60: bolt "d": retry.attempts: must be at least 1, not 0
