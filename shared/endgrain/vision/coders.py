"""From a template to its codes."""

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.vision import weights
from endgrain.vision.codes import coder_inputs
from endgrain.vision.inference import Network
from endgrain.vision.template import BASES, Template

_NETWORKS = {basis: Network.shipped(f"{basis}_coder", weights.CODERS) for basis in BASES}


def codes_of(template: Template, basis: Basis) -> Array:
    """(sets, waves, 2, WIDTH)"""
    return np.concatenate(_NETWORKS[basis]([each[None] for each in coder_inputs(template, basis)]))
