import json

import models
import numpy as np
import pytest
from lab import FLIP, ONNX, TORCH, failing, groups, warnings
from models import model, node

ROWS = np.float32(np.random.default_rng(0).normal(size=(20, 3)))


def test_a_model_fixed_to_a_batch_of_one_is_lifted(lab, engine):
    lab.save_model("tiny.onnx", models.tiny(batch=1))
    result = lab.expect_outputs(models.scores(), {**ONNX, "engine": engine, "batch": 16})
    assert (result["neural"]["batch"], warnings(result)) == (16, [])


def test_a_model_fixed_to_a_batch_of_four_takes_any_number_of_sources(lab, engine):
    lab.save_model("tiny.onnx", models.tiny(batch=4))
    lab.save(pictures=models.PICTURES[:7])
    result = lab.expect_outputs(models.scores()[:7], {**ONNX, "engine": engine})
    assert (result["neural"]["batch"], warnings(result)) == (4, [])


@pytest.mark.parametrize("runner", ["embedded", "onnxruntime", "torch"])
def test_a_batch_too_large_for_the_pipe_gives_the_same_outputs(lab, runner):
    target = TORCH if runner == "torch" else {**ONNX, "engine": runner}
    assert models.PICTURES[0].nbytes * 4096 >= 256 << 10
    result = lab.expect_outputs(models.scores(), {**target, "batch": 4096})
    assert (result["neural"]["batch"], warnings(result)) == (4096, [])


def unliftable():
    nodes = [node("Reshape", ["x", "flat"], ["row"]), node("Unsqueeze", ["row", "axes"], ["y"])]
    return model(nodes, {"x": [1, 3]}, {"y": [1, 3]}, {"flat": np.int64([3]), "axes": np.int64([0])})


def over_its_batch(reduction):
    """Alone, or among copies of itself, an input is doubled."""
    nodes = [node(reduction, ["x"], ["all"], axes=[0]), node("Add", ["x", "all"], ["y"])]
    return model(nodes, {"x": ["N", 3]}, {"y": ["N", 3]})


@pytest.mark.parametrize(
    ("network", "factor"), [(unliftable(), 1), (over_its_batch("ReduceMax"), 2)], ids=["fixed", "dependent"]
)
def test_a_model_that_batches_would_spoil_runs_one_input_at_a_time_with_a_warning(lab, engine, network, factor):
    lab.save_model("odd.onnx", network)
    lab.save(rows=ROWS)
    result = lab.expect_outputs(ROWS * factor, {"onnx": "odd.onnx", "engine": engine}, {"file": "rows.npy"})
    [warning] = warnings(result)
    assert "odd.onnx" in warning and "one input at a time" in warning
    assert result["neural"]["batch"] == 1


@pytest.mark.parametrize("location", ["tiny.onnx.data", "tiny.onnx_data"])
def test_weights_in_a_file_of_their_own_travel_with_the_model(lab, engine, location):
    # Outside the campaign's folder, nothing travels by itself.
    (lab.root / "zoo").mkdir()
    lab.save_model("../zoo/tiny.onnx", models.tiny(), save_as_external_data=True, location=location, size_threshold=100)
    lab.expect_outputs(models.scores(), {**ONNX, "onnx": "../zoo/tiny.onnx", "engine": engine})


def test_several_inputs_and_outputs_go_by_name(lab, engine):
    nodes = [node("Add", ["a", "b"], ["total"]), node("Sub", ["a", "b"], ["gap"])]
    shape = ["N", 2]
    lab.save_model("two.onnx", model(nodes, {"a": shape, "b": shape}, {"total": shape, "gap": shape}))
    lab.write("cases.json", json.dumps([{"b": [n, 0.5], "a": [3, -n]} for n in range(10)]))
    total, gap = (f"[a {sign} b for a, b in zip(x['a'], x['b'])]" for sign in "+-")
    for keys, expect in [
        ({}, f"fx['total'].tolist() == {total} and fx['gap'].tolist() == {gap} and same(fy['total'], fx['total'])"),
        ({"output": "gap"}, f"fx.tolist() == {gap}"),
    ]:
        relations = {"swap": {"followup": "{'a': x['b'], 'b': x['a']}", "expect": expect}}
        lab.campaign({"onnx": "two.onnx", "engine": engine, **keys}, {"file": "cases.json"}, relations=relations)
        assert lab.run(0)["groups"] == groups(held=10)


@pytest.mark.parametrize("batch", [1, 7, 256])
def test_every_size_of_batch_fails_on_the_same_sources(lab, batch):
    lab.campaign({**ONNX, "batch": batch}, relations=FLIP)
    assert failing(lab.run(1)) == list(np.flatnonzero(models.moved_by_flipping()))


def test_mean_and_std_apply_to_each_channel_after_divide(lab, engine):
    pictures = np.random.default_rng(0).integers(0, 256, (10, 3, 5, 6), np.uint8)
    mean, std = np.array([0.1, 0.5, 0.9]), np.array([0.2, 1, 3])
    lab.save(pictures=pictures)
    lab.save_model("same.onnx", models.linear(np.eye(90), [3, 5, 6]))
    target = {"onnx": "same.onnx", "engine": engine, "divide": 255, "mean": mean.tolist(), "std": std.tolist()}
    lab.expect_outputs(((pictures / 255 - mean[:, None, None]) / std[:, None, None]).reshape(10, -1), target)
