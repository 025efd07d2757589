"""From patches to templates."""

from collections.abc import Sequence

from endgrain.domain import Basis
from endgrain.vision.describers import describe
from endgrain.vision.keypoints import arcs, spots
from endgrain.vision.patch import Patch
from endgrain.vision.pith import find_pith
from endgrain.vision.rings import unwrap
from endgrain.vision.template import Features, Template
from endgrain.vision.texture import texture


def make_templates(patches: Sequence[bytes]) -> list[bytes]:
    return [make_template(Patch.from_bytes(patch, "L")).to_bytes() for patch in patches]


def make_template(patch: Patch) -> Template:
    wood = texture(patch)
    pith = find_pith(wood)
    polar = unwrap(wood, pith)
    features = {
        basis: Features(found.places, found.levels, describe(basis, found.samples))
        for basis, found in ((Basis.SURFACE, spots(wood)), (Basis.RINGS, arcs(polar)))
    }
    return Template(features, wood.levels[1] * wood.plain, polar, pith, patch.to_photo)
