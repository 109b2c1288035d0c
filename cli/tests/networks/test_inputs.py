"""Inputs and outputs that are not one tensor: rows, lists, dicts and classes."""

import json

import models
import numpy as np
from lab import array, groups, same_label, warnings
from models import node
from onnx import TensorProto

SAME = {"onnx": "same.onnx"}
ROWS = np.float32([[1, 2, 3], [6, 5, 4], [7, 9, 8]])


def write_lines(lab, cases):
    lab.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))
    return {"file": "cases.jsonl"}


def with_outputs(lab, name):
    """The model gives its input negated as `features`, and then its input as `name`."""
    nodes = [node("Neg", ["x"], ["features"]), node("Identity", ["x"], [name])]
    lab.save_model("same.onnx", models.model(nodes, {"x": ["N", 3]}, {"features": ["N", 3], name: ["N", 3]}))
    lab.save(rows=ROWS, labels=ROWS.argmax(1))
    relations = {"doubled": {"followup": "[2 * it for it in x]", "expect": "True"}}
    lab.campaign(SAME, {"file": "rows.npy", "labels": "labels.npy"}, relations=relations)
    return lab.run(0)


def test_a_row_is_read_by_the_names_of_its_columns(lab):
    lab.save_model("same.onnx", models.one_node("Identity"))
    rows = [{"c": 1, "a": 2, "b": 3}, {"a": 5, "b": 4, "c": 6}, {"b": 8, "c": 7, "a": 9}]
    lab.expect_outputs(ROWS, SAME, write_lines(lab, rows))


def test_a_column_of_labels_is_no_feature(lab):
    lab.save_model("same.onnx", models.one_node("Identity"))
    lab.write("rows.csv", "a,label,b,c\n1,2,2,3\n6,0,5,4\n7,1,9,8\n")
    lab.expect_outputs(ROWS, SAME, {"file": "rows.csv"})


def test_a_module_gets_named_inputs_by_name_in_any_order(lab):
    swapped = {"swapped": {"followup": "{'b': x['b'], 'a': x['a']}", "expect": "close(fy, fx)"}}
    generate = "{'a': tensor([uniform(1, 2), 0.0]), 'b': tensor([uniform(3, 4), 0.0])}"
    lab.campaign({"torch": "modules:Difference"}, {"generate": generate, "count": 20}, relations=swapped)
    assert lab.run(0)["groups"] == groups(held=20)


def test_lists_of_integers_stay_so_for_a_module_that_takes_tokens(lab):
    sources = write_lines(lab, [[0, 0, 3], [1, 2, 2]])
    lab.expect_outputs([[2, 0, 0, 1], [0, 1, 2, 0]], {"torch": "modules:Tokens"}, sources)


def test_of_several_outputs_the_logits_are_the_scores(lab):
    assert with_outputs(lab, "logits")["neural"]["accuracy"] == 1


def test_outputs_that_leave_the_scores_in_doubt_earn_a_warning(lab):
    assert any("set `output`" in warning for warning in warnings(with_outputs(lab, "other")))


def test_a_model_may_give_a_class_instead_of_scores(lab):
    model = models.model([node("ArgMax", ["x"], ["y"], axis=1)], {"x": ["N", 3]}, {"y": ["N", 1]})
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    lab.save_model("same.onnx", model)
    lab.save(rows=ROWS)
    lab.campaign(
        SAME, {"file": "rows.npy"}, relations=same_label(doubled="[2 * it for it in x]", negated="[-it for it in x]")
    )
    assert lab.run(1)["groups"] == groups(held=3, violated=3)


def test_the_bounds_of_a_chain_hold_for_lists(lab):
    lab.save_model("same.onnx", models.one_node("Identity"))
    sources = write_lines(lab, [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]])
    lab.campaign(SAME, sources, relations=same_label(far="[it + 0.5 for it in x]", same="x"), fuzz={"groups": 20})
    assert lab.run(0)["relations"][0]["skip_reasons"] == {"invalid mutation": 10}


def test_without_bounds_a_step_may_change_the_shape(lab):
    lab.save_model("same.onnx", models.one_node("Identity", width="W"))
    lab.save(rows=ROWS)
    relations = {"shorter": {"followup": "tensor([x[0], x[1]])", "expect": "False"}}
    lab.campaign(SAME, {"file": "rows.npy"}, relations=relations, fuzz={"groups": 6, "linf": 1})
    [finding] = lab.run(1)["findings"]
    assert array(finding["followups"][0]).shape == (2,)


def test_a_source_that_was_never_tried_is_not_counted_as_robust(lab):
    lab.campaign(relations=same_label(same="x"), fuzz={"groups": 5})
    assert 0 < lab.run(0)["neural"]["sources"] <= 5
