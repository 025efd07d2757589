"""One stored leaf model answers alike on processors with and without bfloat16."""

import numpy as np
import pytest

from endgrain.imaging.decode import decode
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.finder import look
from endgrain.leaves.format import pack, unpack
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import FOR_LEAVES, TWO_VIEWS, Recipe
from endgrain.vision import placement

BOUND = 0.05
"""As in docs/leaves.md."""

with_bfloat16 = pytest.mark.skipif(not placement.cpu_uses_bfloat16(), reason="bfloat16 is not in use")


def taught(backbone, folder, species):
    paths = [path for name in species for path in sorted((folder / name).iterdir())[:8]]
    return LeafModel.train(backbone, [read_specimen(folder, path, backbone.observe) for path in paths])


@with_bfloat16
@pytest.mark.parametrize("name", [TWO_VIEWS, FOR_LEAVES, "dinov2-mobilenet"])
def test_real_leaves_get_the_same_species_and_nearly_the_same_score(name, shared_data, monkeypatch):
    folder, species = shared_data / "leaves/phone", ["quercus_velutina", "ptelea_trifoliata"]
    stored = taught(backbone_for(Recipe(name)), folder, species).to_bytes()
    paths = [path for each in [*species, "cornus_florida"] for path in sorted((folder / each).iterdir())[-3:]]
    photos = [path.read_bytes() for path in [*paths, *sorted(shared_data.glob("leaves/field/*/*"))[::20]]]
    rounded = LeafModel.from_bytes(stored).classify(photos)
    monkeypatch.setenv("ENDGRAIN_PRECISION", "float32")
    exact = LeafModel.from_bytes(stored).classify(photos)
    assert [each.species for each in rounded] == [each.species for each in exact]
    assert {each.species for each in exact} == {*species, None}
    assert 0 < max(abs(one.score - other.score) for one, other in zip(rounded, exact, strict=True)) < BOUND


@with_bfloat16
def test_the_finder_marks_the_same_pixels(generated, monkeypatch):
    pixels = decode(generated[1].read_bytes()).pixels
    _, marks = look(pixels)
    monkeypatch.setenv("ENDGRAIN_PRECISION", "float32")
    assert np.array_equal(look(pixels)[1], marks)


@pytest.mark.parametrize("rounded", [False, True])
def test_a_model_is_asked_as_it_was_taught_even_if_its_file_does_not_say_how(rounded, generated):
    backbone, photos = backbone_for(Recipe("mobilenet")), [generated[1].read_bytes()]
    backbone.rounded = rounded
    model = taught(backbone, generated[0], ["sawleaf", "waveleaf"])
    manifest, arrays = unpack(model.to_bytes())
    del arrays["backbone.rounded"]
    for data in (model.to_bytes(), pack(manifest, arrays)):
        loaded = LeafModel.from_bytes(data)
        assert loaded.backbone.name == f"mobilenet, {'rounded' if rounded else 'exact'}"
        assert loaded.classify(photos)[0].score == model.classify(photos)[0].score
