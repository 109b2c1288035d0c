"""Published models on real digits."""

import json

import numpy as np
import onnxruntime
import pytest
from lab import covered, same_label

REFERENCE_NAMES = {
    "nc:0": "NC_t0",
    "nc:0.5": "NC_t0.5",
    "kmnc:10": "KMNC_k10",
    "kmnc:1000": "KMNC_k1000",
    "nbc": "NBC",
    "snac": "SNAC",
    "tknc:1": "TKNC_k1",
    "tknc:3": "TKNC_k3",
    "tknp:1": "TKNP_k1",
    "tknp:3": "TKNP_k3",
}
TRANSFORMS = same_label(
    rotate="image.rotate(x, uniform(-15, 15))",
    brighten="image.brightness(x, uniform(-20, 20))",
    blur="image.blur(x, uniform(0.3, 1.0))",
)


def write(lab, mnist, model, criteria, engine="onnxruntime", **tables):
    lab.campaign(
        {"onnx": mnist / f"{model}.onnx", "divide": 255, "engine": engine},
        {"file": mnist / "mnist_seeds_x.npy", "labels": mnist / "mnist_seeds_y.npy"},
        coverage={"profile": mnist / "mnist_profile_x.npy", "criteria": criteria},
        **tables,
    )


def classes(path, digits):
    """One at a time, which every model takes."""
    session = onnxruntime.InferenceSession(path)
    name = session.get_inputs()[0].name
    return np.array([session.run(None, {name: np.float32(digit[None]) / 255})[0].argmax() for digit in digits])


def test_coverage_has_the_counts_of_the_reference_with_one_worker_or_three(lab, mnist, engine):
    write(lab, mnist, "mnist-12", list(REFERENCE_NAMES), engine)
    result = lab.run(0, "--jobs=1")
    reference = json.loads((mnist / "coverage_reference.json").read_text())
    for criterion, name in REFERENCE_NAMES.items():
        ours, theirs = result["coverage"][criterion], reference["results"][name]
        slack = 5 if criterion == "kmnc:1000" else 0
        assert abs(ours["covered"] - theirs.get("covered", theirs.get("patterns"))) <= slack, criterion
        assert ours["total"] == theirs.get("total"), criterion
    layers = [(layer["name"], layer["neurons"]) for layer in result["neural"]["layers"]]
    assert layers == [(layer["tensor"], layer["neurons"]) for layer in reference["definitions"]["layers"]]
    assert result["neural"]["accuracy"] == reference["correct_seeds"] / 1000
    assert result["neural"]["batch"] > 1
    assert lab.run_on_workers(0, 3)["digest"] == result["digest"]


def test_fuzzing_finds_failures_that_replay_with_one_digest_for_one_worker_or_three(lab, mnist):
    fuzz = {"guide": "kmnc:1000", "groups": 3000}
    write(lab, mnist, "lenet5", ["kmnc:1000", "nbc"], relations=TRANSFORMS, fuzz=fuzz)
    result = lab.run(1, "--jobs=1")
    assert sum(result["groups"].values()) == 3000
    lab.replay(result)
    sources, followups = lab.export_pairs(result, np.load(mnist / "mnist_seeds_x.npy"))
    assert all(classes(mnist / "lenet5.onnx", sources) != classes(mnist / "lenet5.onnx", followups))
    spread = lab.run_on_workers(1, 3)
    assert (spread["digest"], spread["neural"]) == (result["digest"], result["neural"])


def test_count_repeats_a_fuzzing_run_that_time_ended(lab, mnist):
    write(lab, mnist, "lenet1", ["nbc"], relations=TRANSFORMS, fuzz={}, budget={"time": "2s"})
    cut = lab.run(1)
    assert cut["ended_by"] == "time"
    assert sum(cut["groups"].values()) == cut["count"]
    again = lab.run(1, "--no-cache", f"--count={cut['count']}", '--set=budget.time="1h"')
    assert (again["ended_by"], again["digest"]) == (None, cut["digest"])


@pytest.mark.parametrize("model", ["mnist-12", "lenet1", "lenet4", "lenet5", "mnist_lstm"])
def test_each_model_runs_unedited_in_batches(lab, mnist, model, engine):
    digits = np.load(mnist / "mnist_seeds_x.npy")[:40]
    lab.save(digits=digits, labels=classes(mnist / f"{model}.onnx", digits))
    target = {"onnx": mnist / f"{model}.onnx", "divide": 255, "engine": engine, "batch": 8}
    lab.campaign(target, {"file": "digits.npy", "labels": "labels.npy"}, coverage={"criteria": ["nc"]})
    result = lab.run(0)
    assert (result["neural"]["accuracy"], result["neural"]["batch"], result["warnings"]) == (1, 8, [])
    assert result["neural"]["engine"].startswith("onnxruntime") == (engine == "onnxruntime")


def test_only_the_profile_itself_covers_all_of_its_states_and_transitions(lab, mnist):
    criteria, digits = ["states:10", "transitions:10"], np.load(mnist / "mnist_profile_x.npy")[:100]
    lab.save(digits=digits)
    target = {"onnx": mnist / "mnist_lstm.onnx", "divide": 255}
    lab.campaign(target, {"file": "digits.npy"}, coverage={"profile": "digits.npy", "criteria": criteria})
    whole = lab.run(0)
    assert covered(whole, criteria) == {name: whole["coverage"][name]["total"] for name in criteria}
    assert 28 < whole["coverage"]["states:10"]["total"] <= 10**3
    # One digit is read in 28 steps.
    assert all(1 < count <= 28 for count in covered(lab.run(0, "--count=1"), criteria).values())


def test_a_warning_names_the_scaling_that_was_left_out(lab, mnist):
    sources = {"file": mnist / "mnist_seeds_x.npy", "labels": mnist / "mnist_seeds_y.npy"}
    lab.campaign({"onnx": mnist / "mnist_lstm.onnx"}, sources, coverage={"criteria": ["nc"]})
    [warning] = lab.run(0, "--count=100")["warnings"]
    assert "preprocessing" in warning and "divide = 255" in warning
