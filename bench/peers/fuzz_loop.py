"""The LeNet-5 campaign as one would write it with numpy, Pillow and ONNX Runtime. It prints the inputs that it ran.

Arguments: the folder with the MNIST files, and how many inputs to run.
"""

from __future__ import annotations

import os
import random
import sys
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from PIL import Image, ImageFilter

BATCH = 64
SECTIONS = 1000


def session_with_neurons(path: str) -> Any:
    model = onnx.load(path)
    for node in [node for node in model.graph.node if node.op_type == "Relu"]:
        name = node.output[0]
        if name.startswith("conv"):
            model.graph.node.append(onnx.helper.make_node("GlobalAveragePool", [name], [name := f"{name}_mean"]))
        model.graph.output.append(onnx.ValueInfoProto(name=name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(session: Any, pictures: Any) -> tuple[Any, Any]:
    outputs = session.run(None, {"input": pictures.reshape(-1, 1, 28, 28).astype(np.float32) / 255})
    return outputs[0].argmax(1), np.concatenate([output.reshape(len(pictures), -1) for output in outputs], 1)


def step(picture: Any, reference: Any, is_turned: bool) -> tuple[Any, Any, bool]:
    """Tries until the follow-up is within DeepHunter's bounds."""
    for _ in range(8):
        kind, moved = random.randrange(1 if is_turned else 0, 3), reference
        if kind == 0:
            angle = random.uniform(-15, 15)
            made = np.asarray(Image.fromarray(picture).rotate(angle, Image.BILINEAR))
            moved = (
                made if picture is reference else np.asarray(Image.fromarray(reference).rotate(angle, Image.BILINEAR))
            )
        elif kind == 1:
            made = np.clip(picture + np.float32(random.uniform(-20, 20)), 0, 255).astype(np.uint8)
        else:
            made = np.asarray(Image.fromarray(picture).filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.0))))
        gaps = np.abs(made.astype(np.int16) - moved)
        if gaps.max() < 0.2 * 255 or np.count_nonzero(gaps) < 0.02 * gaps.size:
            return made, moved, is_turned or kind == 0
    return picture, reference, is_turned


def main(folder: str, count: int) -> None:
    session, seeds = session_with_neurons(f"{folder}/lenet5.onnx"), np.load(f"{folder}/mnist_seeds_x.npy")[:, 0]
    usual = run(session, np.load(f"{folder}/mnist_profile_x.npy"))[1]
    low, high, classes = usual.min(0), usual.max(0), run(session, seeds)[0]
    covered, corners = np.zeros((len(low), SECTIONS), bool), np.zeros((2, len(low)), bool)
    queue, failing = [(source, seed, seed, False) for source, seed in enumerate(seeds)], set()
    for _ in range(count // BATCH):
        batch = [(entry[0], *step(*entry[1:])) for entry in random.choices(queue, k=BATCH)]
        answers, neurons = run(session, np.stack([entry[1] for entry in batch]))
        sections = np.clip((neurons - low) / np.maximum(high - low, 1e-9) * SECTIONS, 0, SECTIONS - 1).astype(int)
        inside, columns = (neurons >= low) & (neurons <= high), np.broadcast_to(np.arange(len(low)), sections.shape)
        are_new = (inside & ~covered[columns, sections]).any(1)
        covered[columns[inside], sections[inside]] = True
        corners |= [(neurons < low).any(0), (neurons > high).any(0)]
        for entry, answer, is_new in zip(batch, answers, are_new):
            if answer != classes[entry[0]]:
                failing.add(entry[0])
            elif is_new:
                queue.append(entry)
    print(count // BATCH * BATCH)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
