"""`yinyang_fusion.py GOAL N SEED ARGUMENTS…` runs yinyang's own loop on its own arguments, and prints what it got done.

It stops when it has `generated` N formulas, which it then does not solve; when it has made N solver `calls`; or at its
first `wrong` answer, or after N calls without one. `reading` is the CPU time of starting and of parsing seeds.
"""

import json
import random
import sys
import time
from pathlib import Path
from typing import Any

from yinyang.src.base.ArgumentParser import build_yinyang_parser
from yinyang.src.base.Driver import run_checks
from yinyang.src.core.Fuzzer import Fuzzer


class Enough(Exception):
    pass


def main() -> None:
    goal, most, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    del sys.argv[1:4]
    random.seed(seed)
    fuzzer = Fuzzer(run_checks(build_yinyang_parser(str(Path.cwd()), ""), "yinyang"), "yinyang")
    solve, read, generated, reading = fuzzer.test, fuzzer.process_seed, 0, time.process_time()

    def process_seed(path: str) -> Any:
        nonlocal reading
        reading -= time.process_time()
        seed = read(path)
        reading += time.process_time()
        return seed

    def test(formula: Any, iteration: int) -> bool:
        nonlocal generated
        generated += 1
        goes_on = bool(str(formula) if goal == "generated" else solve(formula, iteration))
        if generated == most or (goal == "wrong" and fuzzer.statistic.soundness):
            raise Enough
        return goes_on

    fuzzer.process_seed, fuzzer.test, fuzzer.terminate = process_seed, test, lambda: None
    try:
        while True:
            fuzzer.run()
    except Enough:
        checked, wrong = fuzzer.statistic.effective_calls, fuzzer.statistic.soundness
        print("\n" + json.dumps({"generated": generated, "checked": checked, "wrong": wrong, "reading": reading}))


if __name__ == "__main__":
    main()
