import io
import json
import os
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.leaves import format as model_format
from endgrain.leaves.backbones import BACKBONES, backbone_for
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import FOR_LEAVES, TWO_VIEWS, Recipe
from endgrain.leaves.scenery import Kind
from endgrain.vision.pretrained import MOBILENET, pretrained


def test_a_taught_species_is_named_and_another_is_refused(model, generated):
    known, unknown = model.classify([path.read_bytes() for path in generated[1:]])
    assert (known.species, known.reason, known.model) == ("sawleaf", None, model.version)
    assert [name.split("/")[0] for name in known.references] == ["sawleaf"] * 3
    assert unknown.species is None
    assert unknown.closest in model.species
    assert unknown.score < 0 <= known.score


def test_a_photo_without_a_leaf_is_unknown_and_an_unreadable_one_raises(model):
    Image.new("RGB", (300, 200), "skyblue").save(blank := io.BytesIO(), "PNG")
    [answer] = model.classify([blank.getvalue()])
    assert (answer.species, answer.closest, answer.has_leaf) == (None, None, False)
    assert "no leaf" in json.dumps(asdict(answer), allow_nan=False)
    with pytest.raises(UnreadablePhoto):
        model.classify([b"not a photo"])


def test_real_photos_of_other_things_are_unknown(model, shared_data):
    paths = [
        *sorted((shared_data / "backgrounds").glob("*.jpg"))[:3],
        shared_data / "logs/scenes/partial.jpg",
    ]
    assert [answer.species for answer in model.classify([path.read_bytes() for path in paths])] == [None] * 4


def test_a_model_from_release_0_1_0_gives_the_answers_that_it_gave_then_and_can_be_added_to(generated):
    kept = LeafModel.from_bytes((Path(__file__).parent / "kept_models/0.1.0.model").read_bytes())
    known, unknown = kept.classify([path.read_bytes() for path in generated[1:]])
    assert (known.species, unknown.species, known.model) == ("sawleaf", None, "3e96367047f4")
    assert [known.score, unknown.score] == pytest.approx([0.55, -2.53], abs=0.05)
    lance = sorted((generated[0] / "lanceleaf").iterdir())[:8]
    added = [read_specimen(generated[0], path, kept.backbone.observe) for path in lance]
    assert len(LeafModel.train(kept.backbone, kept.specimens() + added).species) == 3


def test_a_model_from_release_0_2_0_gives_the_answers_that_it_gave_then(generated):
    kept = LeafModel.from_bytes((Path(__file__).parent / "kept_models/0.2.0.model").read_bytes())
    known, unknown = kept.classify([path.read_bytes() for path in generated[1:]])
    assert (known.species, unknown.species, known.model) == ("sawleaf", None, "2832a8f2abc3")
    assert [known.score, unknown.score] == pytest.approx([1.46, -1.49], abs=0.05)


@pytest.mark.parametrize("gate", ["svdd", "weighted-svdd"])
def test_a_sphere_from_release_0_1_0_gives_the_scores_that_it_gave_then(gate):
    manifest, arrays = model_format.unpack((Path(__file__).parent / "kept_models/0.1.0.model").read_bytes())
    kept = LeafModel.from_bytes(model_format.pack(manifest | {"gate": gate}, arrays))
    for model in (kept, LeafModel.from_bytes(kept.to_bytes())):
        scores = model.evidence(arrays["features"][[0, 5, -1]]).max(axis=1)
        assert scores == pytest.approx([0, 0, -0.2818], abs=1e-3)


def test_real_phone_photos_are_named_from_the_ten_earliest(shared_data):
    """It fails if the shipped metric, the gate's weights and the portrait no longer fit each other."""
    folder, backbone = shared_data / "leaves/phone", backbone_for(Recipe())
    photos = [
        sorted((folder / name).iterdir())
        for name in ("quercus_velutina", "ptelea_trifoliata", "cornus_florida")
    ]
    taught = [read_specimen(folder, path, backbone.observe) for own in photos[:2] for path in own[:10]]
    answers = LeafModel.train(backbone, taught).classify(
        [path.read_bytes() for own in photos for path in own[-4:]]
    )
    named = [answer.species for answer in answers]
    assert min(named[:4].count("quercus_velutina"), named[4:8].count("ptelea_trifoliata")) >= 3
    assert named[8:] == [None] * 4


def test_real_field_photos_are_named_from_three_beside_species_that_were_taught_on_paper(
    specimens, shared_data
):
    folder, backbone = shared_data / "leaves/field", backbone_for(Recipe())
    holly, elder, hazel = (
        sorted((folder / name).iterdir())
        for name in ("ilex_aquifolium", "sambucus_nigra", "corylus_avellana")
    )
    taught = [read_specimen(folder, path, backbone.observe) for path in (*holly[:3], *elder[:3])]
    model = LeafModel.train(backbone, taught + specimens[:10])
    answers = model.classify([path.read_bytes() for path in (*holly[3:6], *hazel[:2])])
    assert [answer.species for answer in answers] == ["ilex_aquifolium"] * 3 + [None] * 2
    assert all(answer.has_leaf for answer in answers)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(Kind), min_size=6, max_size=20), st.sampled_from(Kind))
def test_any_mix_of_plain_photos_and_scenes_teaches_and_answers(model, specimens, kinds, asked):
    def as_kind(observation, kind):
        return np.r_[observation[:-1], kind].astype(np.float32)

    by_turns = [each for pair in zip(specimens[:10], specimens[10:20], strict=True) for each in pair]
    mixed = [
        replace(each, observation=as_kind(each.observation, kind))
        for each, kind in zip(by_turns, kinds, strict=False)
    ]
    taught = LeafModel.from_bytes(LeafModel.train(model.backbone, mixed).to_bytes())
    answer = taught.judge([as_kind(specimens[0].observation, asked)])
    assert np.isfinite(answer.score)
    assert answer.species in (specimens[0].species, None)


def test_two_spellings_are_one_species(model, specimens):
    shouted = [replace(each, species=f" {each.species.upper()}") for each in specimens[5:10]]
    assert LeafModel.train(model.backbone, specimens[:5] + shouted + specimens[10:]).version == model.version


def test_a_saved_model_answers_the_same(model, specimens):
    data = model.to_bytes()
    loaded, seen = LeafModel.from_bytes(data), [specimens[0].observation]
    assert loaded.judge(seen) == model.judge(seen)
    assert loaded.to_bytes() == data
    assert model_format.describe_model(data)["version"] == model.version


@settings(max_examples=30)
@given(st.floats(0, 1, exclude_max=True), st.booleans(), st.booleans())
def test_any_damage_is_a_clear_error(model, where, in_header, cut):
    data = bytearray(model.to_bytes())
    at = int(where * (300 if in_header else len(data)))
    data[at] ^= 1
    with pytest.raises(EndgrainError, match="leaf model"):
        LeafModel.from_bytes(bytes(data[:at] if cut else data))


@pytest.mark.parametrize("other", [2, model_format.FORMAT + 1])
def test_another_format_says_to_train_again(model, other):
    manifest, arrays = model_format.unpack(model.to_bytes())
    data = model_format.pack(manifest | {"format": other}, arrays)
    with pytest.raises(EndgrainError, match="leaf train"):
        LeafModel.from_bytes(data)


def test_adding_a_species_equals_training_on_all(model, specimens):
    smaller = LeafModel.from_bytes(LeafModel.train(model.backbone, specimens[:20]).to_bytes())
    assert smaller.version != model.version
    assert LeafModel.train(model.backbone, smaller.specimens() + specimens[20:]).version == model.version


def test_a_repeated_photo_counts_once_and_cannot_be_two_species(model, specimens):
    assert LeafModel.train(model.backbone, specimens * 2).version == model.version
    with pytest.raises(EndgrainError, match="waveleaf has 2"):
        LeafModel.train(model.backbone, specimens[:22] * 2)
    with pytest.raises(EndgrainError, match="one photo under two species"):
        LeafModel.train(model.backbone, [*specimens, replace(specimens[0], species="sawleaf")])


def test_the_report_shows_species_that_are_confused(model, specimens):
    rng = np.random.default_rng(0)
    noise = np.pad(rng.normal(0, 1e-3, len(specimens[0].observation) - 1), (0, 1))  # the last is the kind
    twins = [replace(each, species="twin", observation=each.observation + noise) for each in specimens[:10]]
    report = {each.species: each for each in LeafModel.train(model.backbone, specimens + twins).report}
    assert list(report["twin"].mistaken_for) == ["lanceleaf"]
    assert report["twin"].accepted < 0.5 < report["sawleaf"].accepted


@pytest.mark.parametrize("name", [name for name, kind in BACKBONES.items() if not kind.learns])
def test_a_backbone_gives_the_parts_that_it_declares(name, generated):
    backbone = backbone_for(Recipe(name))
    *parts, measures = np.split(backbone.observe(generated[1].read_bytes()), np.cumsum(backbone.parts))
    if name not in (FOR_LEAVES, TWO_VIEWS):  # whose metric sets the lengths
        assert [np.linalg.norm(part) for part in parts] == pytest.approx([1] * len(parts), abs=1e-4)
    assert len(measures) == 2 + (name == TWO_VIEWS)


LOADING_WEIGHTS = """
import os, sys
from endgrain.vision.pretrained import MOBILENET, pretrained
from endgrain.vision.networks.face_net import FaceNet
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.connect") and os._exit(3))
pretrained(MOBILENET), FaceNet(published=True)
"""


def test_downloaded_weights_load_without_a_connection(tmp_path):
    """In a new process with only the weights cached, since the hub's client remembers its last call."""
    pretrained(MOBILENET)
    places = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    assert subprocess.run([sys.executable, "-c", LOADING_WEIGHTS], env=os.environ | places).returncode == 0


def test_describing_a_model_and_listing_the_commands_need_no_torch():
    code = "import sys, endgrain.leaves.format, endgrain.cli.leaf; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
