"""Bare batched inference of ResNet-18 in torch. It prints the inputs a second.

Arguments: the size of a batch, the seconds to run, and the device. Inputs are already on it, and already scaled.
"""

from __future__ import annotations

import sys
import time

import timm
import torch


def main(size: int, seconds: float, device: str) -> None:
    torch.set_num_threads(1)
    # As in the product, where TF32 would change the coverage.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model, batch = timm.create_model("resnet18").eval().to(device), torch.rand(size, 3, 224, 224, device=device)
    with torch.inference_mode():
        model(batch).cpu()
        began, inputs = time.perf_counter(), 0
        while time.perf_counter() - began < seconds:
            inputs += len(model(batch).cpu())
    print(inputs / (time.perf_counter() - began))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3])
