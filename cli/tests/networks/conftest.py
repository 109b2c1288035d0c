"""Tests of campaigns on neural networks, against what numpy and torch compute by themselves.

They use the debug binary, and need pytest, numpy, pillow, onnx, onnxruntime and torch in the interpreter that runs
them. Those on MNIST also need `MORPHGRID_TEST_DATA`.
"""

import os
import sys
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "readers"))
pytest.register_assert_rewrite("lab", "sandbox")

from lab import Lab  # noqa: E402


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


@pytest.fixture(params=["embedded", "onnxruntime"])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def mnist():
    return Path(os.environ.get("MORPHGRID_TEST_DATA") or pytest.skip("needs MORPHGRID_TEST_DATA")).resolve() / "mnist"
