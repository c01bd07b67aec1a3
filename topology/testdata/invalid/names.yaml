name: my topology
integrations:
  a.b: {type: broker, url: x}
spouts:
  my-lines: {type: lines}
  twin: {type: lines}
  x1234567890123456789012345678901234567890123456789012345678901234: {type: lines}
bolts:
  twin: {type: log, inputs: [my-lines]}
  route:
    type: filter
    inputs: [twin]
    routes: [{stream: error}, {stream: a b}, {stream: ok-1}, {stream: ok-1}]

# Messages:
# 1:1: the name "my topology" is not valid; a name is 1 to 64 ASCII letters, digits, _ and -, and does not start with -
# 3:3: integration "a.b" has a name that is not valid; a name is 1 to 64 ASCII letters, digits, _ and -, and does not start with -
# 5:3: spout "my-lines" needs a reference of 1 to 64 ASCII letters, digits and _, such as "my_lines"; a title can be any text
# 7:3: spout "x1234567890123456789012345678901234567890123456789012345678901234" needs a reference of 1 to 64 ASCII letters, digits and _; a title can be any text
# 9:3: bolt "twin" has the same reference as a spout; each spout and bolt needs its own
# 10:3: bolt "route" declares the stream "error", which is reserved for its failures; choose another name
# 10:3: bolt "route" declares the stream "a b"; a stream's name is 1 to 64 ASCII letters, digits, _ and -, and does not start with -
# 10:3: bolt "route" declares the stream "ok-1" twice
