"""Small ONNX models, among them the tiny classifier, which puts grey pictures of 8 by 8 into four classes."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from reference import LAYERS, forward

node = helper.make_node


def draw_pictures(count, seed):
    """Blocks of 2 by 2 under some noise, with room for brightening and darkening."""
    random = np.random.default_rng(seed)
    blocks = random.integers(50, 180, (count, 1, 4, 4)).repeat(2, 2).repeat(2, 3)
    return np.uint8(blocks + random.integers(0, 20, blocks.shape))


PICTURES, PROFILE = draw_pictures(60, 1), draw_pictures(100, 2)


def draw_weights():
    """Each layer's sums are centred and scaled, so that every neuron is on at times and every class wins."""
    random, weights = np.random.default_rng(0), {}
    for layer, shape in zip(LAYERS, [(4, 1, 3, 3), (12, 144), (12, 12), (4, 12)]):
        weights[f"{layer}.weight"] = np.float32(random.normal(size=shape))
        weights[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    for at, layer in enumerate(LAYERS):
        outputs = forward(weights, PROFILE / 255, lambda it, _, sums, after, own=layer: sums if it == own else after)
        sums = outputs[at].swapaxes(0, 1).reshape(outputs[at].shape[1], -1)
        weights[f"{layer}.weight"] /= np.float32(sums.std(1).mean())
        weights[f"{layer}.bias"] -= np.float32(sums.mean(1) / sums.std(1).mean())
    return weights


WEIGHTS = draw_weights()
# The same network, but for a liking for class 0.
SIBLING = {**WEIGHTS, "last.bias": WEIGHTS["last.bias"] + np.float32([0.6, 0, 0, 0])}


def layers(pictures=PICTURES, weights=WEIGHTS, **options):
    return forward(weights, pictures / 255, **options)


def scores(pictures=PICTURES, weights=WEIGHTS, **options):
    return layers(pictures, weights, **options)[-1]


def classes(pictures=PICTURES, weights=WEIGHTS, **options):
    return scores(pictures, weights, **options).argmax(1)


def moved_by_flipping(**options):
    return classes(**options) != classes(PICTURES[..., ::-1], **options)


def model(nodes, inputs, outputs, constants=None, takes=TensorProto.FLOAT):
    """`inputs` and `outputs` give the shape for each name."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, takes, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in outputs.items()],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def tiny(weights=WEIGHTS, batch="N"):
    """A fixed `batch` is also written into a constant shape, as exporters do."""
    nodes, last = [], "x"
    for layer in LAYERS:
        inputs = [last, f"{layer}.weight", f"{layer}.bias"]
        if layer == "conv":
            nodes.append(node("Conv", inputs, ["conv_sums"], layer, kernel_shape=[3, 3]))
        else:
            nodes.append(node("Gemm", inputs, [f"{layer}_sums"], layer, transB=1))
        if layer != "last":
            nodes.append(node("Relu", [f"{layer}_sums"], [last := f"{layer}_relu"]))
        if layer == "conv":
            nodes.append(node("Reshape", [last, "flat_shape"], [last := "flat"]))
    constants = {**weights, "flat_shape": np.int64([-1 if batch == "N" else batch, 144])}
    return model(nodes, {"x": [batch, 1, 8, 8]}, {"last_sums": [batch, 4]}, constants)


def linear(weight, shape=None, takes=TensorProto.FLOAT):
    """The flattened input times `weight`."""
    nodes = [
        node("Cast", ["x"], ["floats"], to=TensorProto.FLOAT),
        node("Flatten", ["floats"], ["flat"]),
        node("MatMul", ["flat", "weight"], ["y"]),
    ]
    inputs = {"x": ["N", *(shape or [len(weight)])]}
    return model(nodes, inputs, {"y": ["N", weight.shape[1]]}, {"weight": np.float32(weight)}, takes)


def one_node(operator, width=3, **attributes):
    return model([node(operator, ["x"], ["y"], **attributes)], {"x": ["N", width]}, {"y": ["N", width]})
