import numpy as np
import pytest

from endgrain.leaves.examples import Examples
from endgrain.leaves.gates import blend
from endgrain.leaves.gates.residual import Residual

CENTRES = np.random.default_rng(0).normal(size=(4, 60))


def drawn(rng, species, count, spread=0.3):
    labels = np.repeat(species, count)
    return CENTRES[labels] + spread * rng.normal(size=(len(labels), 60)), labels


def examples_of(features, labels):
    return Examples(features, labels, np.arange(len(labels)), (30, 30))


def test_the_closed_form_equals_refitting_without_the_leaf_and_its_copy():
    rows, leaves = np.random.default_rng(0).normal(size=(12, 30)), np.r_[np.arange(9), 0, 3, 4]
    ridge = blend.RIDGE * rows.var(axis=0, ddof=1).sum()
    for row, misfit in enumerate(blend.Blend(rows, leaves).held_out):
        others = rows[leaves != leaves[row]]
        centred, asked = others - others.mean(axis=0), rows[row] - others.mean(axis=0)
        weights = np.linalg.solve(centred @ centred.T + ridge * np.eye(len(others)), centred @ asked)
        assert misfit == pytest.approx(np.log(((asked - weights @ centred) ** 2).sum()))


@pytest.mark.parametrize("species", [[0, 1], [0, 1, 2]])
def test_the_gate_names_its_species_and_refuses_a_stranger(species):
    rng = np.random.default_rng(1)
    gate = Residual(examples_of(*drawn(rng, species, 40)))
    features, labels = drawn(rng, species, 40)
    evidence = gate.evidence(features)
    assert np.array_equal(evidence.argmax(axis=1), labels)
    assert (evidence.max(axis=1) >= 0).mean() > 0.7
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
