"""The `shortest-path` campaign as a plain loop, which also runs each source once for both relations."""

import random
import sys
from typing import Any

from route import shortest


def trip(nodes: int) -> dict[str, Any]:
    randint, last = random.randint, nodes - 1
    chain = [[n, n + 1, randint(1, 9)] for n in range(last)]
    shortcuts = [[randint(0, last), randint(0, last), randint(1, 9)] for _ in range(nodes)]
    return {"edges": chain + shortcuts, "start": randint(0, last), "end": randint(0, last)}


def main(sources: int) -> None:
    random.seed(0)
    call: Any = shortest
    for _ in range(sources):
        x = trip(random.randint(2, 12))
        fx = call(**x)
        assert call(**x | {"start": x["end"], "end": x["start"]})["length"] == fx["length"]
        if len(fx["path"]) > 2:
            stop = random.choice(fx["path"][1:-1])
            assert call(**x | {"end": stop})["length"] + call(**x | {"start": stop})["length"] == fx["length"]
    print(2 * sources)


if __name__ == "__main__":
    main(int(sys.argv[1]))
