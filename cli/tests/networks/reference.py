"""The tiny classifier and the coverage criteria, in numpy alone and in 64 bits."""

from itertools import combinations

import numpy as np

LAYERS = ("conv", "hidden", "square", "last")


def forward(weights, x, change=lambda layer, before, sums, after: after):
    """Every layer's output. `change` may replace one, given its input, its sums and their activation."""
    outputs = []
    for layer in LAYERS:
        weight, bias = np.float64(weights[f"{layer}.weight"]), weights[f"{layer}.bias"]
        if layer == "conv":
            windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
            sums = np.einsum("nchwij,ocij->nohw", windows, weight) + bias[:, None, None]
        else:
            sums = x.reshape(len(x), -1) @ weight.T + bias
        x = change(layer, x, sums, sums if layer == "last" else np.maximum(sums, 0))
        outputs.append(x)
    return outputs


def coverage(outputs, profile):
    """What each criterion covers, given the outputs of the layers for the sources and for the profile."""
    layers, usual = ([it.reshape(*it.shape[:2], -1).mean(2) for it in each] for each in (outputs, profile))
    values, low, high = np.hstack(layers), np.hstack(usual).min(0), np.hstack(usual).max(0)
    inside = zip(*np.nonzero((low <= values) & (values <= high) & (low < high)))
    sections = {(n, min(int((values[i, n] - low[n]) / (high[n] - low[n]) * 10), 9)) for i, n in inside}
    tops = [np.sort(np.argsort(-layer, 1, kind="stable")[:, :2]) for layer in layers]
    pairs = (pair for layer in layers for pair in combinations(layer.T > 0.25, 2))
    return {
        "nc:0.5": (values > 0.5).any(0).sum(),
        "kmnc:10": len(sections),
        "nbc": (values > high).any(0).sum() + (values < low).any(0).sum(),
        "snac": (values > high).any(0).sum(),
        "tknc:2": sum(len(np.unique(top)) for top in tops),
        "tknp:2": len(np.unique(np.hstack(tops), axis=0)),
        "pairs:0.25": sum(len(set(zip(*pair))) for pair in pairs),
    }
