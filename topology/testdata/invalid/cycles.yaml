name: n
spouts:
  in: {type: lines}
bolts:
  a: {type: filter, inputs: [in, c.s], routes: [{stream: s}]}
  b: {type: filter, inputs: [a.s], routes: [{stream: s}]}
  c: {type: filter, inputs: [b.s], routes: [{stream: s}]}
  self: {type: log, inputs: [c.s, self.error]}

# Messages:
# 6:30: bolt "b" closes the cycle a -> b -> c -> a; tuples must flow one way
# 8:35: bolt "self" closes the cycle self -> self; tuples must flow one way
