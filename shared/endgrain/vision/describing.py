"""From patches to templates."""

from collections.abc import Sequence

import numpy as np

from endgrain.domain import Basis
from endgrain.vision.completion import completions
from endgrain.vision.describers import describe
from endgrain.vision.grain import grain_of
from endgrain.vision.keypoints import Keypoints, arcs, spots
from endgrain.vision.patch import SIDE, Patch
from endgrain.vision.pith import find_pith
from endgrain.vision.process import for_each_face
from endgrain.vision.rings import SPOKES, STEPS, unwrap
from endgrain.vision.surroundings import surroundings_of
from endgrain.vision.template import Completion, Features, Template
from endgrain.vision.texture import texture

RINGS_FROM = 150
"""Pixels across a face, below which too few rings show to prove a new cut."""


def make_templates(patches: Sequence[bytes]) -> list[bytes]:
    return for_each_face(lambda patch: make_template(Patch.from_bytes(patch, "L")).to_bytes(), patches)


def make_template(patch: Patch) -> Template:
    wood = texture(patch)
    has_rings = wood.across >= RINGS_FROM
    pith = find_pith(wood) if has_rings else np.full(2, SIDE / 2)
    polar = unwrap(wood, pith) if has_rings else np.zeros((SPOKES, STEPS), np.float32)
    features = {Basis.SURFACE: _described(Basis.SURFACE, spots(wood))}
    features[Basis.RINGS] = _described(Basis.RINGS, arcs(polar))
    wholes = tuple(
        Completion(_described(Basis.SURFACE, spots(texture(patch.reframed(affine)))), affine)
        for affine in completions(patch)
    )
    grain = grain_of(wood.levels[1], wood.plain)
    return Template(features, grain, polar, pith, patch.to_photo, *surroundings_of(patch), wholes)


def _described(basis: Basis, found: Keypoints) -> Features:
    return Features(found.places, found.levels, describe(basis, found.samples))
