import json
import sys

import models
import numpy as np
import pytest
from lab import FLIP, ONNX, SOURCES, failing, groups, same_label, warnings
from models import PICTURES, SIBLING

NUMBERS = {"file": "numbers.json"}
RIVALS = """import json, sys
def double(x): return 2 * x
def nearly(x): return 2 * x + (x >= 15)
def fragile(x): return 2 * x + 0 // (x != 3)
def picky(x):
    if x >= 15:
        raise ValueError(x)
    return 2 * x
if __name__ == "__main__":
    print(globals()[sys.argv[1]](json.load(sys.stdin)))
"""


def test_the_result_sums_up_how_the_sources_stood(lab):
    labels, moved = models.classes(), models.moved_by_flipping()
    labels[:6] = (labels[:6] + 1) % 4
    lab.save(labels=labels)
    lab.campaign(ONNX, {**SOURCES, "labels": "labels.npy"}, relations=FLIP)
    neural, correct = lab.run(1)["neural"], labels == models.classes()
    distortion = abs(np.int64(PICTURES) - PICTURES[..., ::-1]).max((1, 2, 3)) / PICTURES.max((1, 2, 3))
    expected = {
        "sources": len(PICTURES),
        "failing_sources": moved.sum(),
        "success_rate": moved.mean(),
        "accuracy": correct.mean(),
        "robust_accuracy": (correct & ~moved).mean(),
        "queries": len(PICTURES),
        "queries_per_failure": 1 / moved.mean(),
        "mean_distortion": distortion[moved].mean(),
    }
    assert {key: neural[key] for key in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("arguments", "factor", "mse"), [("", 5, None), (", factor=2, mse=0.02", 2, 0.02)])
def test_bounded_error_allows_a_multiple_of_the_mean_squared_error(lab, arguments, factor, mse):
    random = np.random.default_rng(0)
    rows, weight = np.float32(random.normal(size=(80, 3))), np.array([[1], [2], [0.75]])
    angles = (rows @ weight)[:, 0] + random.normal(0, 0.1, 80)
    lab.save(rows=rows, angles=angles)
    lab.save_model("steering.onnx", models.linear(weight))
    relations = {"mirror": {"followup": "x.tolist()[::-1]", "expect": f"bounded_error(fy, label{arguments})"}}
    lab.campaign({"onnx": "steering.onnx"}, {"file": "rows.npy", "labels": "angles.npy"}, relations=relations)
    before, after = (((it @ weight)[:, 0] - angles) ** 2 for it in (rows, rows[:, ::-1]))
    result = lab.run(1)
    assert failing(result) == list(np.flatnonzero(after > factor * (mse or before.mean())))
    lab.replay(result)


def test_nan_fails_only_its_own_group_unless_it_is_allowed(lab, engine):
    rows = np.ones((20, 3), np.float32)
    rows[[4, 11], 1] = -1
    lab.save(rows=rows)
    lab.save_model("root.onnx", models.one_node("Sqrt"))
    relations = {"same": {"followup": "x", "expect": "True"}}
    lab.campaign({"onnx": "root.onnx", "engine": engine}, {"file": "rows.npy"}, relations=relations)
    result = lab.run(1)
    assert (failing(result), [it["kind"] for it in result["findings"]], warnings(result)) == ([4, 11], ["nan"], [])
    assert lab.run(0, "--set=target.allow_nan=true")["groups"] == groups(held=20)


def test_another_model_disagrees_where_its_class_differs(lab, engine):
    lab.save_model("sibling.onnx", models.tiny(SIBLING))
    lab.campaign({**ONNX, "engine": engine, "against": ["sibling.onnx"]})
    result = lab.run(1)
    assert failing(result) == list(np.flatnonzero(models.classes() != models.classes(weights=SIBLING)))
    assert [finding["cause"] for finding in result["findings"]] == ["disagrees with sibling.onnx"]
    lab.replay(result)


def test_a_disputed_source_is_exported_in_place_of_its_follow_up(lab):
    lab.save_model("sibling.onnx", models.tiny(SIBLING))
    disputed = PICTURES[models.classes() != models.classes(weights=SIBLING)]
    lab.save(pictures=disputed)
    lab.campaign({**ONNX, "against": ["sibling.onnx"]}, relations={"flip": {"followup": "image.flip(x)"}})
    sources, exported = lab.export_pairs(lab.run(1), disputed)
    assert len(sources) == len(disputed) and (sources == exported).all()


def test_rows_of_a_table_have_a_distortion_and_export_as_an_array(lab):
    lab.save_model("rows.onnx", models.linear(np.eye(2)))
    lab.write("rows.csv", "a,b\n4,3\n8,1\n")
    lab.campaign(
        {"onnx": "rows.onnx"}, {"file": "rows.csv"}, relations=same_label(more="{'b': x['b'] + 2, 'a': x['a']}")
    )
    result = lab.run(1)
    assert result["neural"]["mean_distortion"] == 0.5
    lab.export(result)
    assert np.load(lab.exported / "x.npy").tolist() == [[4, 5]]


def test_a_quantised_copy_disagrees_where_rounding_decides(lab, engine):
    # In 8 bits the small weights vanish beside the large ones, which cancel out.
    lab.save_model("fine.onnx", models.linear(np.array([[100, 100], [0, 0.01], [0, 50]])))
    lab.save(rows=np.float32([[1, 1, 0], [1, 1, 1], [1, -1, 0], [0, 2, 0], [1, 1, -1]]))
    lab.campaign({"onnx": "fine.onnx", "engine": engine, "against": [{"quantize": "int8"}]}, {"file": "rows.npy"})
    assert failing(lab.run(1)) == [0, 3]
    assert lab.run(0, '--set=target.against=[{ quantize = "float16" }]')["findings"] == []


def test_a_network_agrees_with_the_other_engine_and_with_a_function(lab):
    against = [{"engine": "embedded"}, {"python": "plain:scores"}]
    lab.campaign({**ONNX, "against": against, "agree": "close(ours.tolist(), theirs.tolist(), abs_tol=1e-4)"})
    assert lab.run(0)["sources_alone"] == groups(held=len(PICTURES))


@pytest.fixture(params=["python", "command"])
def compare(lab, request):
    """Writes a campaign that holds `double` against a rival, on the numbers 0 to 19."""
    lab.write("rivals.py", RIVALS)
    lab.write("numbers.json", json.dumps(list(range(20))))

    def name(function):
        return f"rivals:{function}" if request.param == "python" else [sys.executable, "-S", "rivals.py", function]

    def write(rival, keys=(), **tables):
        lab.campaign({request.param: name("double"), "against": [name(rival)], **dict(keys)}, NUMBERS, **tables)

    return write


def test_a_rival_needs_no_relation(lab, compare):
    compare("nearly")
    result = lab.run(1)
    [finding] = result["findings"]
    assert result["sources_alone"] == groups(held=15, violated=5)
    assert (finding["relation"], finding["sources"]) == (None, [15])
    assert finding["cause"].startswith("disagrees with") and "nearly" in finding["cause"]
    lab.replay(result)


def test_a_rival_also_gets_the_follow_ups(lab, compare):
    compare("nearly", relations={"more": {"followup": "x + 3"}})
    assert lab.run(1)["groups"] == groups(held=12, violated=8)


def test_agree_says_what_is_near_enough(lab, compare):
    compare("nearly", {"agree": "theirs - ours == (1 if x > 15 else 0)"})
    assert lab.run(1)["sources_alone"] == groups(held=19, violated=1)


def test_a_rival_that_crashes_is_named(lab, compare):
    compare("fragile")
    result = lab.run(1)
    [finding] = result["findings"]
    assert result["sources_alone"] == groups(held=19, failed=1)
    assert (finding["kind"], finding["sources"]) == ("crash", [3])
    assert "fragile" in finding["cause"]


def test_a_rival_that_rejects_an_input_is_passed_over(lab):
    lab.write("rivals.py", RIVALS)
    lab.write("numbers.json", json.dumps(list(range(20))))
    lab.campaign(
        {"python": "rivals:nearly", "against": [{"python": "rivals:picky", "rejects": ["ValueError"]}]}, NUMBERS
    )
    assert lab.run(0)["sources_alone"] == groups(held=20)
