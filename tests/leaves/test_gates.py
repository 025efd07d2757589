import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from endgrain.leaves.examples import Examples
from endgrain.leaves.gates import GATES, blend
from endgrain.leaves.gates.residual import Residual
from endgrain.leaves.gates.svdd import COST, GAMMA, WeightedSvdd, depth, fit_sphere

CENTRES = np.random.default_rng(0).normal(size=(4, 60))


def drawn(rng, species, count, spread=0.3):
    labels = np.repeat(species, count)
    return CENTRES[labels] + spread * rng.normal(size=(len(labels), 60)), labels


def examples_of(features, labels):
    return Examples(features, labels, np.arange(len(labels)), (30, 30))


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


def test_the_closed_form_equals_refitting_without_the_leaf_and_its_copy():
    rows, leaves = np.random.default_rng(0).normal(size=(12, 30)), np.r_[np.arange(9), 0, 3, 4]
    ridge = blend.RIDGE * rows.var(axis=0, ddof=1).sum()
    for row, misfit in enumerate(blend.Blend(rows, leaves).held_out):
        others = rows[leaves != leaves[row]]
        centred, asked = others - others.mean(axis=0), rows[row] - others.mean(axis=0)
        weights = np.linalg.solve(centred @ centred.T + ridge * np.eye(len(others)), centred @ asked)
        assert misfit == pytest.approx(np.log(((asked - weights @ centred) ** 2).sum()))


@pytest.mark.parametrize("name", GATES)
@pytest.mark.parametrize("species", [[0, 1], [0, 1, 2]])
def test_every_gate_names_its_species_and_refuses_a_stranger(name, species):
    rng = np.random.default_rng(1)
    gate = GATES[name](examples_of(*drawn(rng, species, 40)))
    features, labels = drawn(rng, species, 40)
    evidence = gate.evidence(features)
    assert np.array_equal(evidence.argmax(axis=1), labels)
    # A kernel narrow enough to refuse what lies between species also refuses many of their own.
    assert (evidence.max(axis=1) >= 0).mean() > (0.7 if name == "residual" else 0.2)
    assert gate.evidence(drawn(rng, [3], 40)[0]).max() < 0


def test_softness_excuses_a_known_leaf_but_never_a_stranger():
    rng = np.random.default_rng(2)
    sharp, labels = drawn(rng, [0, 1], 20)
    soft = sharp + 0.4 * rng.normal(size=sharp.shape)
    features = np.c_[np.r_[sharp, soft], np.repeat([0, 1], 40)]
    gate = Residual(Examples(features, np.tile(labels, 2), np.tile(np.arange(40), 2), (30, 30)))

    def accepted(species, softness):
        asked = np.c_[drawn(rng, species, 40, spread=0.5)[0], np.full(40, softness)]
        return (gate.evidence(asked).max(axis=1) >= 0).mean()

    assert accepted([0], 1) > accepted([0], 0) + 0.5
    assert accepted([3], 100) == 0
