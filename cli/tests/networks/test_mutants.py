import json
import re

import models
import numpy as np
import pytest
from lab import FLIP, ONNX, TORCH

OPERATORS = {
    "weight_fuzzing",
    "weight_shuffling",
    "neuron_blocking",
    "neuron_inversion",
    "neuron_switching",
    "layer_removal",
    "activation_removal",
}


def change_of(mutant):
    """What a mutant says that it does, for `reference.forward`. Nothing for those that draw weights."""
    operator, (layer, what) = mutant["operator"], re.match(r"in (\w+), (.*)", mutant["diff"]).groups()
    neurons = [int(number) for number in re.findall(r"\d+", re.sub(r" of \d+.*", "", what))]

    def change(name, before, sums, after):
        if name != layer:
            return after
        if operator == "layer_removal":
            return np.maximum(before, 0)
        if operator == "activation_removal":
            return sums
        after = after.copy()
        if operator == "neuron_blocking":
            after[:, neurons] = 0
        elif operator == "neuron_inversion":
            after[:, neurons] = -sums[:, neurons] if name == "last" else np.maximum(-sums[:, neurons], 0)
        else:
            after[:, neurons] = after[:, np.reshape(neurons, (-1, 2))[:, ::-1].ravel()]
        return after

    return None if operator.startswith("weight") else change


def assert_each_is_what_it_says(result, min_accuracy):
    """Under `matrix`, the number of killing groups tells one change from another."""
    mutants, held = result["mutation"]["mutants"], ~models.moved_by_flipping()
    assert {mutant["operator"] for mutant in mutants} == OPERATORS
    for mutant in mutants:
        if change := change_of(mutant):
            kills = (held & models.moved_by_flipping(change=change)).sum()
            if (models.classes(change=change) == models.classes()).mean() < min_accuracy:
                assert mutant["status"] == "invalid", mutant
            else:
                assert mutant["status"] == ("killed" if kills else "survived"), mutant
                assert (mutant["kills"] or {}).get("flip", 0) == kills, mutant


def test_onnx_mutants_do_what_they_say_and_are_invalid_once_accuracy_collapses(lab, engine):
    mutants = {"count": 3, "min_accuracy": 0.61, "matrix": True}
    lab.campaign({**ONNX, "engine": engine, "batch": 64}, relations=FLIP, mutants=mutants)
    result = lab.run(1)
    assert_each_is_what_it_says(result, 0.61)
    mutation = result["mutation"]
    assert mutation["killed"] > 0 and mutation["invalid"] > 0
    assert mutation["score"] == pytest.approx(mutation["killed"] / (mutation["total"] - mutation["invalid"]))
    assert lab.run(1, "--no-cache", "--jobs=1")["digest"] == result["digest"]


def test_torch_mutants_do_what_they_say(lab):
    lab.campaign(TORCH, relations=FLIP, mutants={"count": 1, "ratio": 0.25, "min_accuracy": 0, "matrix": True})
    result = lab.run(1)
    assert_each_is_what_it_says(result, 0)
    assert result["mutation"]["invalid"] == 0


def test_torch_mutants_that_draw_weights_give_one_digest_and_can_collapse(lab):
    mutants = {"operators": ["weight_fuzzing", "weight_shuffling"], "count": 1, "ratio": 1}
    lab.campaign(TORCH, relations=FLIP, mutants=mutants)
    first, second = lab.run(1), lab.run(1, "--no-cache", "--jobs=1")
    assert first["mutation"]["invalid"] == 2
    # `why` holds the accuracy that is left, which other weights would change.
    assert (first["digest"], first["mutation"]) == (second["digest"], second["mutation"])


def test_a_relation_that_notices_nothing_lets_every_mutant_survive(lab):
    relations = {"blind": {"followup": "x", "expect": "same(fy, fx)"}}
    lab.campaign(relations=relations, mutants={"count": 1, "min_accuracy": 0, "min_score": 0.5})
    mutation = lab.run(1)["mutation"]
    assert (mutation["survived"], mutation["score"]) == (len(OPERATORS), 0)
    assert all(mutant["change"] for mutant in mutation["mutants"])


def test_the_report_files_hold_the_mutants_and_the_coverage(lab):
    lab.campaign(relations=FLIP, mutants={"count": 1, "min_accuracy": 0}, coverage={"criteria": ["tknc:2"]})
    result = lab.run(1, "--out", "../out")
    assert json.loads(lab.read("../out/result.json")) == result
    files = json.loads(lab.read("../out/mutation.json"))["files"].values()
    assert {it["id"] for file in files for it in file["mutants"]} == {it["id"] for it in result["mutation"]["mutants"]}
    assert "tknc:2" in lab.read("../out/report.txt") and "tknc:2" in lab.read("../out/summary.md")
    assert result["findings"][0]["id"] in lab.read("../out/report.html")
    assert "<failure" in lab.read("../out/junit.xml")
