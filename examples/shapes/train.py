"""Made model.onnx and pictures/, and needs torch, onnx and Pillow. The campaign does not run it."""

from __future__ import annotations

import random
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import nn

CLASSES = ["circle", "square", "triangle"]
SIDE = 24
HERE = Path(__file__).parent


def draw(shape: str) -> Image.Image:
    large = Image.new("L", (4 * SIDE, 4 * SIDE), random.randint(0, 60))
    pen, ink = ImageDraw.Draw(large), random.randint(150, 255)
    x, y, radius = random.uniform(38, 58), random.uniform(38, 58), random.uniform(20, 34)
    if shape == "circle":
        pen.circle((x, y), 0.85 * radius, fill=ink)
    else:
        pen.regular_polygon((x, y, radius), 4 if shape == "square" else 3, random.uniform(-10, 10), fill=ink)
    return large.reduce(4)


def network() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(128, 24), nn.ReLU(), nn.Linear(24, len(CLASSES))),
    )


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    labels = torch.arange(3_000) % len(CLASSES)
    pictures = torch.tensor(np.stack([draw(CLASSES[label]) for label in labels]))[:, None] / 255
    model = network()
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(1_500):
        batch = torch.randint(len(labels), (32,))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(pictures[batch]), labels[batch]).backward()
        optimiser.step()
    names = {"input_names": ["picture"], "output_names": ["scores"], "dynamic_axes": {"picture": {0: "batch"}}}
    torch.onnx.export(model.eval(), (pictures[:1],), HERE / "model.onnx", dynamo=False, **names)
    for shape in CLASSES:
        (HERE / "pictures" / shape).mkdir(parents=True, exist_ok=True)
        for number in range(20):
            draw(shape).save(HERE / "pictures" / shape / f"{number:02}.png")


if __name__ == "__main__":
    main()
