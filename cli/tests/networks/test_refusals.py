"""Bad input ends with status 2, and a message that names the file and the mend."""

import models
import numpy as np
import onnxruntime
import pytest
import torch
from lab import FLIP, ONNX, SOURCES, TORCH, same_label
from models import PICTURES, PROFILE
from onnx import TensorProto
from PIL import Image

SAME = same_label(same="x")
NC = {"criteria": ["nc"]}


def assert_refused(lab, *words):
    message = lab.refusal()
    # The campaign's own lines are quoted with a bar, and hold the names of files in any case.
    said = "\n".join(line for line in message.splitlines() if not line.lstrip(" 0123456789").startswith("|"))
    assert [word for word in words if word not in said] == [], message
    assert "panicked" not in message


def test_a_wrong_shape_is_shown_beside_the_right_one(lab):
    lab.save(small=PICTURES[:, :, :7])
    lab.campaign(ONNX, {"file": "small.npy"}, relations=SAME)
    assert_refused(lab, "small.npy", "tiny.onnx", "[1, 7, 8]", "[1, 8, 8]", "save the sources in that shape")


def test_a_profile_of_the_wrong_shape_is_named(lab):
    lab.save(small=PROFILE[:, :, :7])
    lab.campaign(coverage={"profile": "small.npy", "criteria": ["nbc"]})
    assert_refused(lab, "small.npy", "[1, 7, 8]", "[1, 8, 8]")


def test_a_follow_up_of_the_wrong_shape_is_only_a_finding(lab):
    lab.campaign(relations=same_label(cut="x[0][1:]", same="x"))
    result = lab.run(1)
    assert [(finding["relation"], finding["kind"]) for finding in result["findings"]] == [("cut", "crash")]
    assert result["relations"][1]["held"] == len(PICTURES)


def test_the_layout_that_is_advised_mends_channels_in_the_wrong_place(lab):
    pictures = np.random.default_rng(0).integers(0, 256, (10, 5, 6, 3), np.uint8)
    lab.save(pictures=pictures)
    lab.save_model("same.onnx", models.linear(np.eye(90), [3, 5, 6]))
    lab.campaign({"onnx": "same.onnx"}, relations=SAME)
    assert_refused(lab, "pictures.npy", 'layout = "hwc"')
    expected = pictures.transpose(0, 3, 1, 2).reshape(10, -1)
    lab.expect_outputs(expected, {"onnx": "same.onnx"}, {**SOURCES, "layout": "hwc"})


def test_floats_for_a_model_of_integers_are_refused(lab):
    lab.save(rows=np.full((5, 3), 0.5, np.float32))
    lab.save_model("tokens.onnx", models.linear(np.eye(3), takes=TensorProto.INT64))
    lab.campaign({"onnx": "tokens.onnx"}, {"file": "rows.npy"}, relations=SAME)
    assert_refused(lab, "rows.npy", "float32", "save the sources as int64")


@pytest.mark.parametrize(
    ("engine", "operator", "mend"), [("embedded", "Shrink", "onnxruntime"), ("onnxruntime", "Unheard", "export")]
)
def test_an_unsupported_operator_is_named(lab, engine, operator, mend):
    lab.save(rows=np.ones((5, 3), np.float32))
    lab.save_model("odd.onnx", models.one_node(operator))
    lab.campaign({"onnx": "odd.onnx", "engine": engine}, {"file": "rows.npy"}, relations=SAME)
    assert_refused(lab, "odd.onnx", operator, mend)


@pytest.mark.parametrize(
    ("content", "mend"),
    [
        (b"", "export"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04 a checkpoint", "export"),
        (models.tiny().SerializeToString()[:4000], "export"),
    ],
    ids=["empty", "pointer", "zip", "cut"],
)
def test_a_file_that_is_no_onnx_model_is_named(lab, content, mend):
    (lab.work / "tiny.onnx").write_bytes(content)
    lab.campaign(relations=SAME)
    assert_refused(lab, "tiny.onnx", mend)


def test_a_missing_file_of_weights_is_named(lab, engine):
    lab.save_model("tiny.onnx", models.tiny(), save_as_external_data=True, location="tiny.bin", size_threshold=100)
    (lab.work / "tiny.bin").unlink()
    lab.campaign({**ONNX, "engine": engine}, relations=SAME)
    assert_refused(lab, "tiny.onnx", "tiny.bin", "include")


@pytest.mark.parametrize(
    ("size", "length", "mend"), [(8, 50, "save it again"), (9, None, "size = [8, 8]")], ids=["cut", "large"]
)
def test_a_picture_that_cannot_be_used_is_named(lab, size, length, mend):
    (lab.work / "photos").mkdir()
    Image.fromarray(PICTURES[0, 0]).save(lab.work / "photos/a.png")
    Image.fromarray(PICTURES[1, 0]).resize((size, size)).save(bad := lab.work / "photos/b.png")
    bad.write_bytes(bad.read_bytes()[:length])
    lab.campaign(ONNX, {"files": "photos"}, relations=SAME)
    assert_refused(lab, "b.png", mend)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"coverage": {"criteria": ["kmcn:10"]}}, ["kmcn", "kmnc"]),
        ({"coverage": {"criteria": ["kmnc:0"], "profile": "profile.npy"}}, ["kmnc"]),
        ({"coverage": {"criteria": ["nbc"]}}, ["nbc", "profile"]),
        ({"coverage": {"criteria": ["states"], "profile": "profile.npy"}}, ["states", "LSTM"]),
        ({"coverage": {**NC, "layers": ["hiden_relu"]}}, ["hiden_relu", "hidden_relu"]),
        ({"relations": {"search": {"use": "neural.dlfuzz"}}}, ["torch", "neural.deepsearch"]),
        ({"relations": FLIP, "fuzz": {"select": "recnt"}}, ["recent"]),
        ({"relations": FLIP, "mutants": {"operators": ["neuron_bloking"]}}, ["neuron_blocking"]),
        ({"target": {**ONNX, "output": "logits"}, "relations": FLIP}, ["logits", "last_sums"]),
    ],
    ids=["criterion", "sections", "profile", "states", "layer", "gradients", "select", "operator", "output"],
)
def test_a_mistake_in_the_campaign_is_pointed_at(lab, tables, words):
    lab.campaign(**tables)
    assert_refused(lab, "campaign.toml", *words)


def test_an_unknown_part_of_a_module_gets_a_suggestion(lab):
    lab.campaign(TORCH, coverage={**NC, "layers": ["hiden_relu"]})
    assert_refused(lab, "hiden_relu", "hidden_relu")


@pytest.mark.parametrize(
    "target",
    [{**ONNX, "engine": "embedded"}, {**ONNX, "engine": "onnxruntime"}, TORCH],
    ids=["embedded", "ort", "torch"],
)
def test_a_campaign_that_asks_for_a_gpu_never_falls_back(lab, target):
    if torch.cuda.is_available() or "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs engines that cannot use a GPU")
    lab.campaign(target, relations=SAME, resources={"gpus": 1, "memory": "2GiB"})
    result = lab.run_on_workers(2, 1, "--gpus=0")
    assert result["state"] == "invalid" and sum(result["groups"].values()) == 0
    assert "GPU" in result["error"]
