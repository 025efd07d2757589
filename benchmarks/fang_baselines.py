"""The methods that Fang et al. compare with. Each gives evidence as a gate does: known from 0 upwards.

A threshold is set to refuse 5% of the training leaves.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.special import softmax
from scipy.stats import weibull_min
from skimage.feature import hog, local_binary_pattern
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, OneClassSVM

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import ranked_by
from endgrain.leaves.gates.svdd import Svdd, WeightedSvdd

Method = Callable[[Array, Array, Array], Array]
"""From training features, their labels and test features to (test leaves, species) evidence."""

REFUSED = 0.05
TAIL = 20


def lbp_features(photo: bytes) -> Array:
    """Histograms of uniform patterns in a 4 x 4 grid."""
    codes = local_binary_pattern(_grey(photo), 8, 1, "nri_uniform").astype(int)
    cells = codes.reshape(4, 32, 4, 32).swapaxes(1, 2).reshape(16, -1)
    return np.sqrt(np.concatenate([np.bincount(cell, minlength=59) for cell in cells]))


def hog_features(photo: bytes) -> Array:
    return hog(_grey(photo), pixels_per_cell=(16, 16), cells_per_block=(2, 2))


def _grey(photo: bytes) -> Array:
    grey = cv2.cvtColor(decode(photo, 256).pixels, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (128, 128), interpolation=cv2.INTER_AREA)


def svdd(train: Array, labels: Array, test: Array, gate: type[Svdd] = Svdd) -> Array:
    return gate(Examples(train, labels, np.arange(len(train)), train.shape[1:])).evidence(test)


def weighted_svdd(train: Array, labels: Array, test: Array) -> Array:
    return svdd(train, labels, test, WeightedSvdd)


def one_class_svm(train: Array, labels: Array, test: Array) -> Array:
    """The kernel's width follows the data. With SVDD's width and cost, the two would be one method."""
    scores = OneClassSVM(nu=REFUSED).fit(normalize(train)).decision_function(normalize(test))
    namer = SVC(kernel="linear", C=100).fit(normalize(train), labels)
    return ranked_by(namer.decision_function(normalize(test)), scores)


def closed_set(train: Array, labels: Array, test: Array) -> Array:
    return softmax(test, axis=1)


def class_verification(train: Array, labels: Array, test: Array) -> Array:
    """Known when the two nearest neighbours are of one species."""
    distances = pairwise_distances(test, train)
    first, second = labels[distances.argsort(axis=1)[:, :2]].T
    return ranked_by(-_nearest_of_each(distances, labels), np.where(first == second, 1.0, -1.0))


def distance_ratio(train: Array, labels: Array, test: Array) -> Array:
    """The nearest neighbour's distance over that of the nearest of another species."""
    own = pairwise_distances(train) + np.diag(np.full(len(train), np.inf))
    seen, asked = (_nearest_of_each(each, labels) for each in (own, pairwise_distances(test, train)))
    return _thresholded(*(-each / np.sort(each, axis=1)[:, 1:2] for each in (seen, asked)))


def nearest_class_mean(train: Array, labels: Array, test: Array) -> Array:
    means = _class_means(train, labels)
    return _thresholded(-pairwise_distances(train, means), -pairwise_distances(test, means))


def openmax(train: Array, labels: Array, test: Array) -> Array:
    """Bendale and Boult (2016), with Euclidean distances and every rank revised."""
    means = _class_means(train, labels)
    distances = pairwise_distances(train, means)
    tails = [np.sort(distances[labels == label, label])[-TAIL:] for label in range(len(means))]
    shapes, _, scales = np.array([weibull_min.fit(tail, floc=0) for tail in tails]).T

    def chances(logits: Array) -> Array:
        outlying = weibull_min.cdf(pairwise_distances(logits, means), shapes, scale=scales)
        ranks = (-logits).argsort(axis=1).argsort(axis=1)
        moved = logits * outlying * (1 - ranks / len(means))
        return softmax(np.c_[logits - moved, moved.sum(axis=1)], axis=1)

    seen, asked = chances(train), chances(test)
    return np.minimum(_thresholded(seen[:, :-1], asked[:, :-1]), asked[:, :-1] - asked[:, -1:])


def _class_means(features: Array, labels: Array) -> Array:
    return np.stack([features[labels == label].mean(axis=0) for label in np.unique(labels)])


def _nearest_of_each(distances: Array, labels: Array) -> Array:
    return np.stack([distances[:, labels == label].min(axis=1) for label in np.unique(labels)], axis=1)


def _thresholded(seen: Array, asked: Array) -> Array:
    return asked - np.quantile(seen.max(axis=1), REFUSED)


ON_HAND_MADE_FEATURES: dict[str, Method] = {
    "OC-SVM": one_class_svm,
    "SVDD": svdd,
    "weighted SVDD": weighted_svdd,
}
ON_CLASS_LAYER: dict[str, Method] = {
    "Closed-set ResNet-50": closed_set,
    "Nearest neighbour, class verification": class_verification,
    "Nearest neighbour, distance ratio": distance_ratio,
    "Nearest class mean": nearest_class_mean,
    "OpenMax": openmax,
}
