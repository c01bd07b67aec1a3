description: Nothing yet

# Messages:
# 1:1: unknown key "description"; the keys are "name", "vars", "integrations", "spouts" and "bolts"
# 1:1: the topology needs a name
# 1:1: the topology needs at least one spout or bolt
