"""Knows a flipped copy of a photo by its surface.

Mirror images are otherwise known by their rings. Those may fail between a photo and its own flipped copy,
where the pith is misplaced, and still hold between the copy and another photo of the end. The copy would then
pass for that end's stump.
"""

from dataclasses import replace

import numpy as np

from endgrain.basics.domain import Basis
from endgrain.matching.copies import SAME_FACE, is_copy, sameness
from endgrain.matching.surface import SurfaceFit, fit_surface
from endgrain.matching.votes import strongest
from endgrain.vision.template import Features, Template

FLIPPED_SHARE = 0.15
"""Of a face's spots, strongest first. A copy keeps nearly all, so few find it. Set by hand, to save time."""
FLIP = np.diag([1, -1, 1])


def flipped(template: Template) -> Template:
    """Its surface as a flipped photo would show it, with only the strongest spots."""
    whole = template.mirrored_surface()
    completions = tuple(replace(each, spots=_thinned(each.spots)) for each in whole.completions)
    spots = _thinned(whole.features[Basis.SURFACE])
    return replace(whole, features={Basis.SURFACE: spots}, completions=completions)


def fit_flipped_copy(mirrored: Template, other: Template, least_lead: float = 0) -> SurfaceFit | None:
    """From the face that was `mirrored` to the other, with the flip. None unless one is a flipped picture.

    The two sides of a saw cut each have a surface of their own. So here the face alone is enough, whatever a
    blank or edited background says.
    """
    if (fit := fit_surface(mirrored, other, least_lead)) is None:
        return None
    pair = mirrored, other, fit.homography
    if sameness(*pair).face <= SAME_FACE and not is_copy(*pair):
        return None
    return replace(fit, homography=fit.homography @ FLIP, places=fit.places.conj())


def _thinned(spots: Features) -> Features:
    kept = strongest(spots.levels, FLIPPED_SHARE)
    return Features(spots.places[kept], spots.levels[kept], spots.descriptors[kept])
