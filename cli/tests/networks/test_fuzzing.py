import json

import models
import numpy as np
import pytest
from lab import ONNX, PYTHON, SOURCES, array, failing, groups, same_label
from models import PICTURES

TRANSFORMS = same_label(noise="image.noise(x, uniform(0, 8))", shift="image.translate(x, uniform(-0.3, 0.3))")
STRATEGIES = [
    *({"select": select} for select in ["frontier", "uniform", "recent", "rare", "cluster"]),
    {"guide": "none"},
    {"guide": "kmnc:100"},
    {"guide": "novelty:0.5"},
    {"seeding": "diverse", "seeds": 20},
    {"seeding": "random", "seeds": 20},
]


def assert_classes_move(lab, result):
    sources, followups = lab.export_pairs(result)
    assert all(models.classes(sources) != models.classes(followups))
    return sources, followups


@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda it: "-".join(map(str, it.values())))
def test_each_strategy_finds_real_failures_whatever_the_cores(lab, strategy):
    coverage = {"profile": "profile.npy", "criteria": ["kmnc:100", "novelty:0.5"]}
    fuzz = {"groups": 300, "round": 32, **strategy}
    lab.campaign({**ONNX, "batch": 16}, relations=TRANSFORMS, coverage=coverage, fuzz=fuzz, budget={"shrink_steps": 10})
    result = lab.run(1)
    assert sum(result["groups"].values()) == 300
    assert len(failing(result)) <= result["neural"]["sources"] <= strategy.get("seeds", len(PICTURES))
    assert_classes_move(lab, result)
    assert lab.run(1, "--no-cache", "--jobs=1")["digest"] == result["digest"]


def test_diverse_seeding_takes_the_few_sources_that_are_unlike_the_rest(lab):
    odd = {7: 1, 19: 2, 33: 3}
    lab.save(alike=PICTURES[[odd.get(at, 0) for at in range(40)]])
    fuzz = {"groups": 200, "seeds": 4, "seeding": "diverse", "guide": "none"}
    lab.campaign(ONNX, {"file": "alike.npy"}, relations={"never": {"followup": "x", "expect": "False"}}, fuzz=fuzz)
    assert set(odd) < set(failing(lab.run(1)))


def test_a_chain_changes_few_pixels_or_each_only_a_little(lab):
    relations = same_label(noise="image.noise(x, uniform(0, 12))", spot="image.occlude(x, 1, fill=255)")
    lab.campaign(relations=relations, fuzz={"groups": 1000, "round": 64, "l0": 0.05, "linf": 0.1})
    result = lab.run(1)
    sources, followups = assert_classes_move(lab, result)
    change = abs(np.int64(followups) - sources).reshape(len(sources), -1)
    few, little = (change > 0).sum(1) < 0.05 * 64, change.max(1) < 0.1 * 255
    assert all(few | little)
    assert any(few & ~little) and any(little & ~few)
    assert 0 < result["neural"]["invalid_mutation_rate"] < 1


def test_a_step_that_always_breaks_the_bounds_is_skipped_without_a_call(lab):
    relations = same_label(glare="image.brightness(x, 55)", same="x")
    lab.campaign(relations=relations, fuzz={"groups": 100})
    result = lab.run(0)
    assert result["relations"][0]["skip_reasons"] == {"invalid mutation": 50}
    assert result["neural"]["queries"] == 50


def test_a_chain_is_judged_against_its_source_and_is_as_long_as_steps_at_most(lab):
    relations = {"brighter": {"followup": "image.brightness(x, 1)", "expect": "y[0][0][0] - x[0][0][0] < 3"}}
    lab.campaign(relations=relations, fuzz={"groups": 400, "round": 16, "seeds": 8, "guide": "none", "steps": 3})
    result = lab.run(1)
    sources, followups = lab.export_pairs(result)
    assert (followups == sources + 3).all()
    lab.replay(result)
    assert lab.run(0, "--set=fuzz.steps=2")["groups"] == groups(held=400)


def test_a_chain_has_one_affine_step_at_most(lab):
    dots = np.zeros((4, 1, 8, 8), np.uint8)
    dots[range(4), 0, range(4), 0] = 255
    lab.save(dots=dots)
    followups = {"shift": "image.translate(x, 1)", "again": "image.translate(x, 1)", "dim": "image.brightness(x, -1)"}
    relations = {name: {"followup": it, "expect": "argmax(y) - argmax(x) <= 1"} for name, it in followups.items()}
    lab.campaign(
        ONNX, {"file": "dots.npy"}, relations=relations, fuzz={"groups": 600, "round": 16, "guide": "none", "linf": 1}
    )
    assert lab.run(0)["groups"] == groups(held=600)
    assert lab.run(1, '--set=fuzz.affine=["dim"]')["groups"]["violated"] > 0


def test_a_transform_that_hides_in_an_affine_step_earns_a_warning(lab):
    relations = {"both": {"followup": "image.noise(image.rotate(x, 5), 1)", "expect": "True"}}
    lab.campaign(relations=relations, fuzz={"groups": 20})
    assert any("`image.noise` is not held to `l0` and `linf`" in it for it in lab.run(0)["warnings"])


def test_a_plain_function_can_be_fuzzed(lab):
    lab.campaign(PYTHON, relations=TRANSFORMS, fuzz={"groups": 400})
    result = lab.run(1)
    assert_classes_move(lab, result)
    lab.replay(result)


def test_chains_of_typos_find_what_no_single_typo_does(lab):
    lab.write("words.py", "def f(text):\n    return [0.5, sum(word == 'good' for word in text.split())]\n")
    texts = ["good good", "good and good", "good good film"]
    lab.write("texts.json", json.dumps(texts))
    lab.campaign(
        {"python": "words:f"}, {"file": "texts.json"}, relations=same_label(typo="words.typo(x)"), fuzz={"groups": 200}
    )
    result = lab.run(1)
    assert failing(result) == [0, 1, 2]
    assert all("good" not in line["input"].split() for line in lab.export(result))
    lab.replay(result)
    assert lab.run(0, "--set=fuzz.steps=1")["groups"] == groups(held=200)


def test_fuzzed_groups_kill_mutants(lab):
    mutants = {"operators": ["neuron_inversion"], "count": 3, "ratio": 0.3, "min_accuracy": 0}
    lab.campaign(relations=TRANSFORMS, fuzz={"groups": 400}, mutants=mutants)
    result = lab.run(1)
    assert sum(result["groups"].values()) == 400
    assert result["mutation"]["total"] == 3 and result["mutation"]["killed"] > 0
    assert lab.run(1, "--no-cache", "--jobs=1")["digest"] == result["digest"]


@pytest.mark.parametrize("target", [ONNX, PYTHON], ids=["onnx", "python"])
def test_deepsearch_finds_failures_within_epsilon_and_its_queries(lab, target):
    search = {"use": "neural.deepsearch", "epsilon": 10, "queries": 100}
    lab.campaign(target, {**SOURCES, "count": 12}, relations={"search": search})
    result = lab.run(1)
    sources, followups = assert_classes_move(lab, result)
    assert abs(np.int64(followups) - sources).max() <= 10
    [finding] = result["findings"]
    assert abs(np.int64(array(finding["followups"][0])) - array(finding["sources"][0])).max() <= 10
    # Each group also calls the target on the follow-up that it ends with.
    assert 12 < result["neural"]["queries"] <= 12 * 101
    lab.replay(result)
