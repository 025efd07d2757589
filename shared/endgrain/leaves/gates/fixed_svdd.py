"""The SVDD of stored models of format 3. A gate is fitted on loading, so this keeps their answers."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, OneClassSVM

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import Gate, ranked_by

GAMMA = 0.5
COST = 7.5
WITHIN_SPECIES = 3.0
"""The median squared distance between two leaves of one species, once stretched."""


class FixedSvdd(Gate):
    """A linear SVM names the species.

    The paper gives the kernel's gamma and not its features' scale. Here they get unit length, and are then
    stretched until the kernel is about as wide as one species. A wider sphere also holds what lies between.
    """

    def __init__(self, examples: Examples) -> None:
        self._width, photos = sum(examples.parts), examples[examples.is_photo]
        points = normalize(photos.features[:, : self._width])
        self._stretch = _stretch(points, photos.labels)
        self._sphere = _fit_sphere(self._stretch * points, self.weights(self._stretch * points))
        self._namer = SVC(kernel="linear", C=100, decision_function_shape="ovr").fit(points, photos.labels)

    def weights(self, points: Array) -> Array:
        return np.full(len(points), 1 / len(points))

    def evidence(self, features: Array) -> Array:
        points = normalize(features[:, : self._width])
        votes = self._namer.decision_function(points)
        return ranked_by(
            np.c_[-votes, votes] if votes.ndim == 1 else votes, _depth(self._sphere, self._stretch * points)
        )


class WeightedFixedSvdd(FixedSvdd):
    def weights(self, points: Array) -> Array:
        """Each leaf's kernel density, scaled to sum to 1."""
        density = rbf_kernel(points, gamma=GAMMA).sum(axis=1)
        return np.asarray(density / density.sum())


def _stretch(points: Array, labels: Array) -> float:
    within = np.concatenate([pdist(points[labels == label], "sqeuclidean") for label in np.unique(labels)])
    return float(np.sqrt(WITHIN_SPECIES / (np.median(within) + 1e-9)))


def _fit_sphere(points: Array, weights: Array) -> OneClassSVM:
    """Minimises a'Ka under sum(a) = 1 and 0 <= a <= COST * weights, for weights that sum to 1.

    As K(x, x) = 1, that is SVDD's dual, and also a one-class SVM's with nu = 1 / COST.
    """
    machine = OneClassSVM(gamma=GAMMA, nu=1 / COST, tol=1e-6)
    return machine.fit(points, sample_weight=weights * len(weights))


def _depth(sphere: OneClassSVM, points: Array) -> Array:
    """The squared radius, less each point's squared distance from the centre."""
    return np.asarray(2 * sphere.decision_function(points) / sphere.dual_coef_.sum())
