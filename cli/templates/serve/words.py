"""A `serve` target, which could be in any language: one JSON value a line in, one reply a line out."""

import json
import sys
from collections import Counter


def main() -> None:
    for line in sys.stdin:
        text = json.loads(line)
        reply = {"ok": Counter(text.lower().split())} if isinstance(text, str) else {"error": "not a string"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
