import models
import numpy as np
import reference
from lab import FLIP, ONNX, covered, groups
from models import PICTURES, PROFILE

USUAL = models.layers(PROFILE)


def test_each_criterion_counts_what_its_definition_says(lab, engine):
    expected = reference.coverage(models.layers(), USUAL)
    lab.campaign({**ONNX, "engine": engine}, coverage={"profile": "profile.npy", "criteria": list(expected)})
    result = lab.run(0)
    assert covered(result, expected) == expected
    assert result["sources_alone"] == groups(held=len(PICTURES))


def test_follow_ups_count_as_well_as_sources(lab):
    expected = reference.coverage(models.layers(np.vstack([PICTURES, PICTURES[..., ::-1]])), USUAL)
    lab.campaign(relations=FLIP, coverage={"profile": "profile.npy", "criteria": list(expected)})
    assert covered(lab.run(1), expected) == expected


def test_layers_choose_the_neurons(lab, engine):
    expected = reference.coverage(models.layers()[1:2], USUAL[1:2])
    coverage = {"profile": "profile.npy", "criteria": list(expected), "layers": ["hidden_relu"]}
    lab.campaign({**ONNX, "engine": engine}, coverage=coverage)
    result = lab.run(0)
    assert covered(result, expected) == expected
    assert result["neural"]["layers"] == [{"name": "hidden_relu", "neurons": 12}]


def test_copies_of_one_picture_are_one_place_and_one_surprise(lab):
    criteria = ["novelty:0.1", "lsa:100", "dsa:100"]
    lab.save(copies=PICTURES[[0] * 20])
    lab.campaign(coverage={"profile": "profile.npy", "criteria": criteria})
    assert all(10 < count <= len(PICTURES) for count in covered(lab.run(0), criteria).values())
    assert covered(lab.run(0, '--set=sources.file="copies.npy"'), criteria) == dict.fromkeys(criteria, 1)
