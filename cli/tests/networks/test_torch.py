import json

import models
import modules
import numpy as np
import pytest
import reference
import torch
from lab import FLIP, SOURCES, TORCH, Lab, array, covered, failing, same_label
from models import PICTURES, PROFILE, SIBLING

EPSILON = 12
SEARCHES = {
    "deepxplore": {"use": "neural.deepxplore"},
    "light": {"use": "neural.deepxplore", "constraint": "light"},
    "occlusion": {"use": "neural.deepxplore", "constraint": "occlusion"},
    "blackout": {"use": "neural.deepxplore", "constraint": "blackout"},
    "dlfuzz": {"use": "neural.dlfuzz"},
    "frequent": {"use": "neural.dlfuzz", "strategy": "frequent"},
    "threshold": {"use": "neural.dlfuzz", "strategy": "threshold"},
    "adapt": {"use": "neural.adapt"},
}


def test_a_module_gives_the_outputs_and_coverage_that_its_weights_give_in_onnx(lab):
    expected = reference.coverage(models.layers(), models.layers(PROFILE))
    result = lab.expect_outputs(models.scores(), TORCH, coverage={"profile": "profile.npy", "criteria": list(expected)})
    assert covered(result, expected) == expected
    assert [layer["name"] for layer in result["neural"]["layers"]] == [
        "conv_relu",
        "hidden_relu",
        "square_relu",
        "output",
    ]
    assert result["neural"]["batch"] > 1


def test_layers_with_plain_activations_and_scores_among_other_outputs_are_found(lab):
    lab.campaign({**TORCH, "torch": "modules:Functional"}, relations=FLIP, coverage={"criteria": ["nc:0"]})
    result = lab.run(1)
    layers = {layer["name"]: layer["neurons"] for layer in result["neural"]["layers"]}
    assert layers == {"conv": 4, "hidden": 12, "square": 12, "output": 4}
    assert all(line["label"] == models.classes()[line["source"]] for line in lab.export(result))


def test_a_module_takes_strings(lab):
    texts = ["a good film", "a dull film", "not bad", "good", "so long and so good"]
    lab.write("texts.json", json.dumps(texts))
    relations = same_label(shout="words.case(x, 'upper')")
    lab.campaign({"torch": "modules:Sentiment"}, {"file": "texts.json"}, relations=relations)
    assert failing(lab.run(1)) == [at for at, text in enumerate(texts) if "good" in text]


def test_an_lstm_has_neurons_and_states(lab):
    with torch.no_grad():
        states, scores = (it.numpy() for it in modules.Recurrent().layers(torch.tensor(PICTURES) / 255))
    coverage = {"profile": "pictures.npy", "criteria": ["nc:0", "states:3", "transitions:3"]}
    result = lab.expect_outputs(scores, {"torch": "modules:Recurrent", "divide": 255}, coverage=coverage)
    on = (np.hstack([states.mean(1), scores]) > 0).any(0)
    assert result["coverage"]["nc:0"] == {"covered": on.sum(), "total": len(on)}
    for criterion in ["states:3", "transitions:3"]:
        assert result["coverage"][criterion]["covered"] == result["coverage"][criterion]["total"] > 2


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """All searches in one campaign, since torch is slow to start."""
    with Lab(tmp_path_factory.mktemp("searched")) as lab:
        lab.campaign(TORCH, relations={name: {**keys, "epsilon": EPSILON} for name, keys in SEARCHES.items()})
        lab.result = lab.run(1, "--jobs=1")
        lab.findings = {finding["relation"]: finding for finding in lab.result["findings"]}
        yield lab


def pairs(finding):
    examples = [finding, *finding["examples"]]
    return (np.int64([array(example[side][0]) for example in examples]) for side in ["sources", "followups"])


@pytest.mark.parametrize("search", SEARCHES)
def test_each_gradient_search_moves_the_class_within_epsilon(searched, search):
    sources, followups = pairs(searched.findings[search])
    assert abs(followups - sources).max() <= EPSILON
    assert all(models.classes(sources) != models.classes(followups))


def test_deepxplore_keeps_to_its_constraints(searched):
    changes = {name: np.subtract(*pairs(searched.findings[name])) for name in ["light", "occlusion", "blackout"]}
    assert all(len(np.unique(change)) == 1 for change in changes["light"])
    assert all((change != 0).mean() < 0.5 for change in changes["occlusion"])
    assert (changes["blackout"] >= 0).all()


def test_gradients_find_more_than_random_signs_do(searched):
    signs = np.random.default_rng(0).choice([-EPSILON, EPSILON], PICTURES.shape)
    by_chance = (models.classes(PICTURES + signs) != models.classes()).sum()
    violated = {relation["name"]: relation["violated"] for relation in searched.result["relations"]}
    assert min(violated["deepxplore"], violated["dlfuzz"], violated["adapt"]) > 2 * by_chance


@pytest.mark.parametrize("search", ["deepxplore", "dlfuzz", "adapt"])
def test_the_finding_of_a_gradient_search_replays(searched, search):
    searched.morphgrid(1, "replay", ".", searched.findings[search]["id"])


def test_deepxplore_finds_inputs_on_which_two_modules_differ(lab):
    np.savez(lab.work / "sibling.npz", **SIBLING)
    agreed = PICTURES[models.classes() == models.classes(weights=SIBLING)][:16]
    lab.save(pictures=agreed)
    relations = {"search": {"use": "neural.deepxplore", "epsilon": EPSILON}}
    lab.campaign({**TORCH, "against": ["modules:sibling"]}, SOURCES, relations=relations, budget={"shrink_steps": 0})
    sources, followups = lab.export_pairs(lab.run(1, "--jobs=1"), agreed)
    assert abs(np.int64(followups) - sources).max() <= EPSILON
    ours, theirs, before = models.classes(followups), models.classes(followups, SIBLING), models.classes(sources)
    assert all((ours != before) | (ours != theirs))
    assert any((ours != before) & (theirs == before))


def test_the_template_runs(lab):
    lab.morphgrid(0, "init", "torch", "template")
    assert "passed · 1,000 groups" in lab.morphgrid(0, "run", "template")
