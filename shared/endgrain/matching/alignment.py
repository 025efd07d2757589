"""Lines two views of one cut up by their spots."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.votes import best_turns, likenesses, weight
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.template import Features, Template

FEWEST_INLIERS = 6
"""Spots that must fit one mapping. Set by hand, and low, since the grain gives the proof."""
TURNS, RIVAL_LEAD = 2, 0.2
"""A second turn is tried if it has this share of the first's lead, because one label on both faces may
outvote the wood. Set by hand."""
PLAUSIBLE = 0.35
"""Radii that a spot may lie from where the turn alone would put it. Set by hand, for perspective."""
ROUGH_TOLERANCE, MOST_DRAWS = 0.035, 1000
"""Of the first, affine fit: radii that a spot may miss by, and the samples that it may try. Set by hand."""
TOLERANCES = (0.05, 0.04, 0.03, 0.02)
"""In radii, for each round of the fit. Set by hand, from loose to tight."""
MOST_STRETCH = 1.7
"""Both faces are squared up, so a mapping that stretches or shrinks more is false. Set by hand."""
STIFFNESS = np.diag([1e-9] * 6 + [1e-3] * 2)
"""How firmly each of a homography's terms is held to 0, which matters only for perspective. Set by hand."""
TO_PATCH = np.array([[RADIUS, 0, SIDE / 2], [0, RADIUS, SIDE / 2], [0, 0, 1]])


class Alignment(NamedTuple):
    homography: Array
    """From the first face to the second, in radii from their centres."""
    inliers: int


def alignments(first: Template, second: Template, least_lead: float = 0) -> Iterator[Alignment]:
    for (ours, into_ours), (theirs, into_theirs) in product(_frames(first), _frames(second)):
        for homography, inliers in _by_spots(ours, theirs, least_lead):
            yield Alignment(np.linalg.inv(into_theirs) @ homography @ into_ours, inliers)


def in_pixels(homography: Array, shrink: int) -> Array:
    """For OpenCV, between patches that are reduced by this factor."""
    to_pixels = np.array([[1 / shrink, 0, -0.5], [0, 1 / shrink, -0.5], [0, 0, 1]]) @ TO_PATCH
    return np.asarray(to_pixels @ homography @ np.linalg.inv(to_pixels))


def moved(picture: Array, homography: Array) -> Array:
    """One of the second face's square pictures, where the first face has it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        picture, in_pixels(homography, SIDE // len(picture)), picture.shape, flags=flags
    )


def _frames(template: Template) -> Iterator[tuple[Features, Array]]:
    yield template.features[Basis.SURFACE], np.eye(3)
    for whole in template.completions:
        yield whole.spots, np.linalg.inv(TO_PATCH) @ np.r_[whole.affine, [[0, 0, 1]]] @ TO_PATCH


def _by_spots(first: Features, second: Features, least_lead: float) -> Iterator[Alignment]:
    if min(len(first.places), len(second.places)) < FEWEST_INLIERS:
        return
    likeness = likenesses(first.vectors(Basis.SURFACE), second.vectors(Basis.SURFACE))
    nearest = likeness.argmax(axis=1)
    ours, theirs = first.places, second.places[nearest]
    weights = weight(likeness[np.arange(len(ours)), nearest])
    (most, _), *_ = turns = best_turns(ours, theirs, weights, TURNS)
    for lead, turn in turns if most >= least_lead else ():
        plausible = np.flatnonzero((np.abs(theirs - turn * ours) < PLAUSIBLE) & (weights > 0))
        plausible = plausible[np.argsort(-weights[plausible], kind="stable")]
        if lead > RIVAL_LEAD * most and (found := _fit(ours[plausible], theirs[plausible])):
            yield found


def _fit(ours: Array, theirs: Array) -> Alignment | None:
    """The likeliest pairs come first."""
    if len(ours) < FEWEST_INLIERS:
        return None
    source, target = (points.view(np.float32).reshape(-1, 2) for points in (ours, theirs))
    affine, inliers = cv2.estimateAffine2D(source, target, None, cv2.USAC_PROSAC, ROUGH_TOLERANCE, MOST_DRAWS)
    if affine is None or inliers.sum() < FEWEST_INLIERS:
        return None
    kept = inliers[:, 0] > 0
    for tolerance in TOLERANCES:
        homography = least_squares(source[kept], target[kept])
        kept = (
            np.linalg.norm(cv2.perspectiveTransform(source[None], homography)[0] - target, axis=1) < tolerance
        )
        if kept.sum() < FEWEST_INLIERS:
            return None
    widest, narrowest = np.linalg.svd(homography[:2, :2], compute_uv=False)
    is_possible = np.linalg.det(homography) > 0 and max(widest, 1 / narrowest) < MOST_STRETCH
    return Alignment(least_squares(source[kept], target[kept]), int(kept.sum())) if is_possible else None


def least_squares(source: Array, target: Array) -> Array:
    """A homography, held towards no perspective where the points say little about it."""
    rows = np.zeros((2, len(source), 8))
    rows[0, :, 0:2] = rows[1, :, 3:5] = source
    rows[0, :, 2] = rows[1, :, 5] = 1
    rows[:, :, 6:] = -source * target.T[..., None]
    design = rows.reshape(-1, 8)
    solved = np.linalg.solve(design.T @ design + STIFFNESS, design.T @ target.T.ravel())
    return np.append(solved, 1).reshape(3, 3)
