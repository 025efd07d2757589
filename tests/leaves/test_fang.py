"""The method of Fang et al.: a fine-tuned ResNet-50, and a weighted SVDD."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import euclidean_distances

from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates import GATES
from endgrain.leaves.gates.svdd import Kernel, centre_of
from endgrain.leaves.model import LeafModel
from endgrain.leaves.protocol import draw_split, examine, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.vision import runtime
from endgrain.vision.pretrained import CLASSIC_RESNET, RESNET


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_weighted_centre_agrees_with_a_general_solver(seed):
    distances = euclidean_distances(np.random.default_rng(seed).normal(0, 0.3, (40, 6)), squared=True)
    kernel = np.exp(-0.5 * distances)
    weights = kernel.sum(axis=1) / kernel.sum()
    alpha = minimize(
        lambda a: a @ kernel @ a - a @ np.diag(kernel),
        weights,
        jac=lambda a: 2 * kernel @ a - np.diag(kernel),
        bounds=[(0, 7.5 * weight) for weight in weights],
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 1000},
    ).x
    assert (alpha > 7.5 * weights - 1e-5).any(), "the weights must bind for this to test them"
    weighted, even = (centre_of(distances, Kernel(0.5, 7.5), each) for each in (True, False))
    assert weighted == pytest.approx(alpha, abs=1e-3)
    assert even != pytest.approx(alpha, abs=1e-3)


@pytest.mark.parametrize("name", ["svdd", "weighted-svdd"])
@pytest.mark.parametrize(("species", "leaves"), [(2, 40), (3, 40), (5, 8)])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_sphere_takes_new_leaves_of_its_species_and_no_stranger(name, species, leaves, scale):
    rng = np.random.default_rng(1)
    centres = rng.normal(size=(species + 1, 60))

    def drawn(labels):
        return scale * (centres[labels] + 0.3 * rng.normal(size=(len(labels), 60)))

    taught, asked = (np.repeat(np.arange(species), count) for count in (leaves, 40))
    gate = GATES[name](Examples(drawn(taught), taught, np.arange(len(taught)), (60,)))
    evidence = gate.evidence(drawn(asked))
    assert np.array_equal(evidence.argmax(axis=1), asked)
    assert (evidence.max(axis=1) >= 0).mean() > 0.7
    assert gate.evidence(drawn([species] * 40)).max() < 0


def test_a_third_of_the_swedish_leaves_give_nearly_the_published_f1(shared_data):
    runtime.configure("cpu", 1)
    folder = shared_data / "leaves/swedish"
    paths = [path for own in sorted(folder.glob("*/")) for path in sorted(own.glob("*.jpg"))[::3]]
    split = draw_split([path.parent.name for path in paths], 10, seed=0)
    backbone = backbone_for(Recipe("resnet50-tuned", "weighted-svdd", epochs=6, tuned_blocks=1))
    leaves = [read_specimen(folder, path, backbone.observe) for path in paths]
    assert examine(train_on(split, backbone, leaves), split, leaves).figures()["f1"] > 0.8644 - 0.1


@pytest.mark.parametrize("published", [CLASSIC_RESNET, RESNET], ids=["today", "as 0.1.0 tuned it"])
def test_a_saved_model_reads_photos_with_the_weights_that_it_was_tuned_from(generated, published):
    folder, backbone = generated[0], backbone_for(Recipe("resnet50-tuned", "weighted-svdd", 12, 1))
    backbone.published = published
    paths = sorted(folder.glob("*/0[0-7].jpg"))[:16]
    leaves = [read_specimen(folder, path, backbone.observe) for path in paths]
    trained = LeafModel.train(backbone, leaves)
    loaded = LeafModel.from_bytes(trained.to_bytes())
    answers = [loaded.judge([leaf.observation]) for leaf in leaves]
    assert [answer.closest for answer in answers] == [leaf.species for leaf in leaves]
    assert loaded.classify([paths[0].read_bytes()]) == [trained.judge([leaves[0].observation])]
