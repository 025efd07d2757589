"""The default gate. A cut-out and its whole picture each have their say, as far as they can be trusted."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import Gate
from endgrain.leaves.gates.scenes import SceneGate
from endgrain.leaves.gates.strangers import ResidualAmongStrangers
from endgrain.leaves.metric import large_metric, shipped_metric
from endgrain.leaves.scenery import SCENE_WIDTH, Kind, shipped_scenery

FEWEST_PLAIN, FEWEST_CUT = 2, 8
"""A species' cut-outs count once it has so many photos on a plain surface, or so many that were cut at all.
In foliage the finder often marks only part of a leaf."""
NO_EVIDENCE = -5.0


class CutoutGate(ResidualAmongStrangers):
    """`benchmarks/leaves_gate.py` fits its numbers."""

    weights: ClassVar = {
        "misfit": -5.1,
        "vote": 8.6,
        "room": 5.9,
        "looseness": 2.2,
        "variety": 6.6,
        "plenty": -1.7,
        "constant": -13.9,
    }
    caution: ClassVar = 0.6

    @staticmethod
    def strangers() -> Array:
        return np.hstack([shipped_metric().strangers, large_metric().strangers])


class TwoViewGate(Gate):
    def __init__(self, examples: Examples) -> None:
        leaves, scenes, own_kinds = split_views(examples.features)
        kinds, species = own_kinds[examples.originals], range(examples.labels.max() + 1)
        photos = [examples.is_photo & (examples.labels == label) for label in species]
        plain, cut = (
            np.array([(own & kind).sum() for own in photos])
            for kind in (kinds == Kind.PLAIN, kinds != Kind.UNCUT)
        )
        self.with_cutouts = np.flatnonzero((plain >= FEWEST_PLAIN) | (cut >= FEWEST_CUT))
        rows = np.isin(examples.labels, self.with_cutouts) & (own_kinds != Kind.UNCUT)
        rows &= (kinds == Kind.PLAIN) | ((kinds == Kind.SCENE) & (cut >= FEWEST_CUT)[examples.labels])
        labels = np.searchsorted(self.with_cutouts, examples.labels)
        cutouts = replace(examples, features=leaves, labels=labels, parts=examples.parts[:-1])[rows]
        self.cutouts = CutoutGate(cutouts) if rows.any() else None
        in_scenes = [own & (kinds != Kind.PLAIN) for own in photos]
        by_species = [
            scenes[some if some.any() else own] for some, own in zip(in_scenes, photos, strict=True)
        ]
        self._scenes = SceneGate(by_species, shipped_scenery().strangers)
        self._scene_share = np.sum(in_scenes, axis=1) / np.sum(photos, axis=1)

    def evidence(self, features: Array) -> Array:
        leaves, scenes, kinds = split_views(features)
        by_scene = self._scenes.evidence(scenes)
        by_cutout = np.full_like(by_scene, NO_EVIDENCE)
        if self.cutouts and (is_cut := kinds != Kind.UNCUT).any():
            by_cutout[np.ix_(is_cut, self.with_cutouts)] = self.cutouts.evidence(leaves[is_cut])
        # All portraits are alike to the gate for scenes, so a plain photo is judged by its cut-out alone.
        is_plain = (kinds == Kind.PLAIN)[:, None]
        has_cutouts = np.isin(np.arange(by_scene.shape[1]), self.with_cutouts)
        # A species that was taught in scenes has poorer cut-outs, which then have half the say.
        tempered = by_cutout + self._scene_share / 2 * (by_scene - by_cutout)
        return np.where(is_plain & has_cutouts, by_cutout, np.maximum(tempered, by_scene))


def split_views(features: Array) -> tuple[Array, Array, Array]:
    """The cut-outs with their softness, the whole pictures, and the kinds."""
    leaves, scenes, softness, kinds = np.split(features, [-SCENE_WIDTH - 3, -3, -1], axis=1)
    return np.c_[leaves, softness], scenes, kinds[:, 0]
