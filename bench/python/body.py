"""Answers each tuple with its body. It runs in a jsonl bolt, and in a plain pipe."""
import json
import sys

for line in sys.stdin:
    sys.stdout.write(json.dumps(json.loads(line)["body"], separators=(",", ":")) + "\n")
    sys.stdout.flush()
