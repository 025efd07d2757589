"""From patches to templates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.vision.completion import completions
from endgrain.vision.describers import describe
from endgrain.vision.grain import grain_of
from endgrain.vision.keypoints import Keypoints, arcs, spots
from endgrain.vision.patch import SIDE, Patch
from endgrain.vision.pith import find_piths
from endgrain.vision.process import for_each_face
from endgrain.vision.rings import SPOKES, STEPS, unwrap
from endgrain.vision.surroundings import surroundings_of
from endgrain.vision.template import Completion, Template
from endgrain.vision.texture import Texture, texture

RINGS_FROM = 150
"""Pixels across a face, below which too few rings show to prove a new cut. Set by hand."""
AT_ONCE = 24
"""Faces. Each holds about 8 MB until its template is made. Set by hand, as memory against speed."""


def make_templates(patches: Sequence[bytes]) -> list[bytes]:
    made = []
    for first in range(0, len(patches), AT_ONCE):
        opened = for_each_face(lambda patch: Patch.from_bytes(patch, "L"), patches[first : first + AT_ONCE])
        made += for_each_face(Template.to_bytes, templates_of(opened))
    return made


def templates_of(patches: Sequence[Patch]) -> list[Template]:
    """Step by step for all the faces, so that each network gets them in one batch."""
    woods = for_each_face(texture, patches)
    piths = iter(find_piths([wood for wood in woods if wood.across >= RINGS_FROM]))
    centres = [next(piths) if wood.across >= RINGS_FROM else None for wood in woods]
    drafts = for_each_face(lambda each: _draft(*each), list(zip(patches, woods, centres, strict=True)))
    surfaces = iter(describe(Basis.SURFACE, [found for draft in drafts for found in draft.spots]))
    rings = describe(Basis.RINGS, [draft.arcs for draft in drafts])
    return [
        replace(
            draft.template,
            features={Basis.SURFACE: next(surfaces), Basis.RINGS: own_rings},
            completions=tuple(Completion(next(surfaces), affine) for affine in draft.wholes),
        )
        for draft, own_rings in zip(drafts, rings, strict=True)
    ]


class _Draft(NamedTuple):
    template: Template
    """Without its keypoints."""
    wholes: list[Array]
    spots: list[Keypoints]
    """Of the face as it is, and then of each guess at its whole."""
    arcs: Keypoints


def _draft(patch: Patch, wood: Texture, pith: Array | None) -> _Draft:
    polar = np.zeros((SPOKES, STEPS), np.float32) if pith is None else unwrap(wood, pith)
    centre, wholes = np.full(2, SIDE / 2) if pith is None else pith, completions(patch)
    grain = grain_of(wood.levels[1], wood.plain)
    found = [spots(wood), *(spots(texture(patch.reframed(affine))) for affine in wholes)]
    return _Draft(
        Template({}, grain, polar, centre, patch.to_photo, *surroundings_of(patch)),
        wholes,
        found,
        arcs(polar),
    )
