"""Support vector data description: the smallest sphere, in an RBF kernel's space, that holds most leaves."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, OneClassSVM

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import Gate, ranked_by

GAMMAS = (0.25, 0.5, 1, 2)
COSTS = (5, 7.5, 15, 30)
"""Round the paper's 0.5 and 7.5. A sphere leaves out one leaf in its cost."""
FOLDS = 5
STRANGERS = 2.5
"""For each known leaf, in the search's F1, as in the paper's second case."""
NEAREST = 0.1
"""Of the way between two species. A leaf that is moved less is still of its own."""
DAMPING = 0.015
"""A direction counts for less once it holds this share of the variance. From seeds 100 to 104."""


class Space:
    """The scale of the features, which the paper leaves open.

    Tuning piles their variance into one direction a species, where an unknown species lies beside the
    nearest known one, so those directions are damped. Two leaves of one species are then a median of 1 apart.
    """

    def __init__(self, features: Array, labels: Array) -> None:
        self._mean = features.mean(axis=0, dtype=np.float64)
        _, spreads, self._axes = np.linalg.svd(features - self._mean, full_matrices=False)
        shares = spreads**2 / (np.square(spreads).sum() + 1e-12)
        self._lost = 1 - (1 + shares / DAMPING) ** -0.5
        self._points = self._placed(features)
        pairs = np.triu(labels[:, None] == labels, 1)
        self._unit = np.median(euclidean_distances(self._points, squared=True)[pairs]) + 1e-9

    def distances(self, features: Array) -> Array:
        """Squared, from each of these leaves to each of those that made the space."""
        return np.asarray(
            euclidean_distances(self._placed(features), self._points, squared=True) / self._unit
        )

    def _placed(self, features: Array) -> Array:
        centred = features - self._mean
        return np.asarray(normalize(centred - (centred @ self._axes.T * self._lost) @ self._axes))


class Kernel(NamedTuple):
    gamma: float
    cost: float


GRID = [Kernel(*each) for each in product(GAMMAS, COSTS)]


class Spheres:
    """The centre that some leaves give for each kernel of the grid."""

    def __init__(self, features: Array, labels: Array, weighted: bool) -> None:
        self._space = Space(features, labels)
        among = self._space.distances(features)
        self._centres = {kernel: centre_of(among, kernel, weighted) for kernel in GRID}

    def closeness(self, features: Array, kernels: Sequence[Kernel]) -> Array:
        """(kernels, leaves). The squared distance from a centre is a constant less twice this."""
        distances = self._space.distances(features)
        return np.stack([np.exp(-each.gamma * distances) @ self._centres[each] for each in kernels])


class Svdd(Gate):
    """The grid is searched by cross-validation, and a linear SVM names the species.

    The radius is measured on the held-out leaves. A training leaf is part of the centre, so with a kernel as
    narrow as one species it lies far deeper than a new leaf does. The radius holds only for the spheres that
    it was measured on, so a leaf is judged by the mean of those, and none is fitted to all the leaves.
    """

    weighted: ClassVar[bool] = False

    def __init__(self, examples: Examples) -> None:
        self._width, photos = sum(examples.parts), examples[examples.is_photo]
        features, labels = photos.features[:, : self._width], photos.labels
        folds = [labels.argsort(kind="stable").argsort() % FOLDS == fold for fold in range(FOLDS)]
        self._spheres = [Spheres(features[~held], labels[~held], self.weighted) for held in folds]
        known, strange = (
            np.hstack(
                [own.closeness(asked[held], GRID) for own, held in zip(self._spheres, folds, strict=True)]
            )
            for asked in (features, _strangers(features, labels))
        )
        _, self.kernel, self._edge = max(map(_tried, GRID, known, strange))
        self._namer = SVC(kernel="linear", C=100, decision_function_shape="ovr")
        self._namer.fit(normalize(features), labels)

    def evidence(self, features: Array) -> Array:
        features = features[:, : self._width]
        votes = self._namer.decision_function(normalize(features))
        [closeness] = np.mean([each.closeness(features, [self.kernel]) for each in self._spheres], axis=0)
        return ranked_by(np.c_[-votes, votes] if votes.ndim == 1 else votes, 2 * (closeness - self._edge))


class WeightedSvdd(Svdd):
    weighted = True


def centre_of(distances: Array, kernel: Kernel, weighted: bool) -> Array:
    """Each leaf's part a in it: they minimise a'Ka under sum(a) = 1 and 0 <= a <= cost * weight.

    As K(x, x) = 1, that is SVDD's dual, and also a one-class SVM's with nu = 1 / cost. The weights sum to 1,
    and are equal, or else in proportion to each leaf's kernel density.
    """
    similarities = np.exp(-kernel.gamma * distances)
    weights = similarities.sum(axis=1) if weighted else np.ones(len(distances))
    machine = OneClassSVM(kernel="precomputed", nu=1 / kernel.cost, tol=1e-6)
    machine.fit(similarities, sample_weight=weights / weights.mean())
    return np.bincount(machine.support_, machine.dual_coef_[0] / machine.dual_coef_.sum(), len(distances))


def _tried(kernel: Kernel, known: Array, strange: Array) -> tuple[float, Kernel, float]:
    """Its F1, and the closeness at which its sphere ends, from those of held-out leaves and strangers."""
    edge = float(np.quantile(known, 1 / kernel.cost))
    right, wrong = (known >= edge).mean(), STRANGERS * (strange >= edge).mean()
    return 2 * right / (1 + right + wrong), kernel, edge


def _strangers(features: Array, labels: Array) -> Array:
    """Training sees no unknown species, so each leaf stands in for one, moved part of the way to another."""
    rng = np.random.default_rng(0)
    species, own = np.unique(labels, return_inverse=True)
    means = np.stack([features[labels == label].mean(axis=0) for label in species])
    other = (own + rng.integers(1, len(species), len(own))) % len(species)
    return np.asarray(
        features + rng.uniform(NEAREST, 1 - NEAREST, (len(own), 1)) * (means[other] - means[own])
    )
