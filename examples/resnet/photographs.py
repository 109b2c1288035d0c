"""Square crops of the photographs that come with scikit-image."""

from __future__ import annotations

from random import Random
from typing import Any

import numpy as np
from PIL import Image
from skimage import data

PHOTOGRAPHS = [Image.fromarray(load()) for load in (data.chelsea, data.coffee, data.rocket, data.astronaut)]


def crop(rng: Random) -> Any:
    photograph = rng.choice(PHOTOGRAPHS)
    side = rng.uniform(0.7, 1.0) * min(photograph.size)
    left, top = (rng.uniform(0, whole - side) for whole in photograph.size)
    return np.asarray(photograph.resize((224, 224), box=(left, top, left + side, top + side))).transpose(2, 0, 1)
