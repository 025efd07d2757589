"""MobileNet as releases 0.1.0 and 0.2.0 ran it on a processor with bfloat16.

Rounding moves all its features one way, and further than two leaves of a species lie apart. So a model that
holds rounded features must be asked with rounded ones, on every processor.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from endgrain.basics.arrays import Array
from endgrain.leaves import weights
from endgrain.vision.pretrained import MOBILENET, pretrained


@cache
def rounded_mobilenet() -> Any:
    """It works in float32, and rounds its weights and what passes between its layers."""
    network = pretrained(MOBILENET).bfloat16().float()
    for layer in network.modules():
        layer.register_forward_pre_hook(lambda _, inputs: tuple(map(_rounded, inputs)))
        layer.register_forward_hook(lambda _, inputs, output: _rounded(output))
    return network


def _rounded(values: torch.Tensor) -> torch.Tensor:
    return values.bfloat16().float()


def rounding_signs(features: Array) -> Array:
    """For each row of MobileNet's features, about 1 if they are rounded and about -1 if they are not."""
    probe = load_file(weights.ROUNDING)
    return np.asarray(features @ probe["direction"] + probe["offset"])
