"""Reads a tuple a line, and answers each with the order's risk of fraud, from 0 to 1."""
import json
import math
import sys

with open("model.json") as file:
    model = json.load(file)


def score(order):
    if "total" not in order:
        return {"$error": "the order has no total"}
    evidence = model["bias"] + sum(weight * order.get(name, 0) for name, weight in model["weights"].items())
    return {"id": order["id"], "risk": round(0.5 + math.tanh(evidence / 2) / 2, 3)}


for line in sys.stdin:
    print(json.dumps(score(json.loads(line)["body"]), separators=(",", ":")), flush=True)
