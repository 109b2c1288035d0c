"""Counts the violations that the bandit finds in an image classifier, beside uniform choice at the same budget."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tools import REPOSITORY, Tools

CAMPAIGN = """
[target]
onnx = "{data}/lenet5.onnx"
divide = 255

[sources]
file = "{data}/mnist_seeds_x.npy"

[select]
strategy = "bandit"

[budget]
shrink_steps = 0
"""
FOLLOWUPS = {
    "rotate": "image.rotate(x, uniform(-45, 45))",
    "move": "image.translate(x, uniform(-4, 4), uniform(-4, 4))",
    "shear": "image.shear(x, uniform(-0.6, 0.6))",
    "zoom": "image.scale(x, uniform(0.6, 1.4))",
    "brighten": "image.brightness(x, uniform(-60, 60))",
    "blur": "image.blur(x, uniform(0.3, 2))",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, nargs="+", default=[2_000, 10_000])
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    arguments = parser.parse_args()
    data = Path(os.environ.get("MORPHGRID_TEST_DATA", ""), "mnist").resolve()
    if not data.is_dir():
        raise SystemExit("this needs the MNIST models and pictures in $MORPHGRID_TEST_DATA/mnist")
    work = REPOSITORY / "target/bench/selection"
    tools = Tools(arguments.binaries / "morphgrid", arguments.binaries / "morphgrid-bare", work)
    relation = '[relations.{}]\nfollowup = "{}"\nexpect = "same_label(fy, fx)"\n'
    text = CAMPAIGN.format(data=data) + "".join(relation.format(*pair) for pair in FOLLOWUPS.items())
    campaign = tools.write("own/campaign.toml", text)
    for groups in arguments.groups:
        found = {}
        for strategy in ("uniform", "bandit"):
            settings = f'select.strategy="{strategy}"', f"sources.count={groups}"
            found[strategy] = [
                tools.run(campaign, *settings, f"seed={seed}")[0]["groups"]["violated"] for seed in range(5)
            ]
        uniform, bandit = sum(found["uniform"]), sum(found["bandit"])
        print(
            f"{groups:,} groups: {found}; uniform violates {uniform / 5 / groups:.1%}, "
            f"and the bandit {bandit / uniform:.1f} times as many"
        )


if __name__ == "__main__":
    main()
