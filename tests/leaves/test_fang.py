import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates import GATES
from endgrain.leaves.gates.svdd import COST, GAMMA, WeightedSvdd, depth, fit_sphere
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import Recipe


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_weighted_svdd_agrees_with_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    points, asked = normalize(rng.normal(1, 1, (40, 6))), normalize(rng.normal(size=(20, 6)))
    weights = WeightedSvdd(Examples(points, np.arange(40) % 2, np.arange(40), (6,))).weights(points)
    kernel, bounds = rbf_kernel(points, gamma=GAMMA), COST * weights
    alpha = minimize(
        lambda a: a @ kernel @ a - a @ np.diag(kernel),
        weights,
        jac=lambda a: 2 * kernel @ a - np.diag(kernel),
        bounds=[(0, bound) for bound in bounds],
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 1000},
    ).x

    def squared_distances(others):
        return 1 - 2 * rbf_kernel(others, points, gamma=GAMMA) @ alpha + alpha @ kernel @ alpha

    on_the_sphere = (alpha > 1e-5) & (alpha < bounds - 1e-5)
    expected = squared_distances(points[on_the_sphere]).mean() - squared_distances(asked)
    assert (alpha > bounds - 1e-5).any(), "the weights must bind for this to test them"
    assert depth(fit_sphere(points, weights), asked) == pytest.approx(expected, abs=1e-4)


def test_a_leaf_in_a_dense_region_weighs_more():
    points = normalize(np.r_[np.ones((9, 3)), [[-1, 0, 0]]])
    weights = WeightedSvdd(Examples(points, np.arange(10) % 2, np.arange(10), (3,))).weights(points)
    assert weights[0] > 2 * weights[-1]


@pytest.mark.parametrize("name", ["svdd", "weighted-svdd"])
def test_the_sphere_names_its_species_and_refuses_a_stranger(name):
    rng, labels = np.random.default_rng(1), np.repeat(np.arange(4), 80)
    features = np.random.default_rng(0).normal(size=(4, 60))[labels] + 0.3 * rng.normal(size=(320, 60))
    taught, asked = (np.flatnonzero(labels < 3)[half::2] for half in (0, 1))
    gate = GATES[name](Examples(features[taught], labels[taught], np.arange(120), (60,)))
    evidence = gate.evidence(features[asked])
    assert np.array_equal(evidence.argmax(axis=1), labels[asked])
    assert (evidence.max(axis=1) >= 0).mean() > 0.2
    assert gate.evidence(features[labels == 3]).max() < 0


def test_the_papers_method_learns_and_survives_saving(generated):
    folder, backbone = generated[0], backbone_for(Recipe("resnet50-tuned", "weighted-svdd", 12, 1))
    leaves = [
        read_specimen(folder, path, backbone.observe) for path in sorted(folder.glob("*/0[0-7].jpg"))[:16]
    ]
    trained = LeafModel.train(backbone, leaves)
    loaded = LeafModel.from_bytes(trained.to_bytes())
    answers = [loaded.judge([leaf.observation]) for leaf in leaves]
    assert [answer.closest for answer in answers] == [leaf.species for leaf in leaves]
    assert answers[0] == trained.judge([leaves[0].observation])
