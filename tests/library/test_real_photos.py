import pytest
from safetensors.torch import load_file

from endgrain.cli.app import app
from endgrain.pair import compare_photos
from endgrain.vision import weights
from endgrain.vision.faces import find_faces
from endgrain.vision.networks.coders import Coders
from endgrain.vision.networks.describers import Describers
from endgrain.vision.networks.pith_net import PithNet


def test_weathered_oak_is_traced(command, shared_data, tmp_path):
    figures = command("evaluate", shared_data / "logs" / "oak", "--report", tmp_path, "--impostors", 40)
    [across] = [each for each in figures if each["from"] != each["to"]]
    assert (across["traced"]["value"], across["traced"]["of"]) == (1, 12)
    assert not any(each["wrong_links"] for each in figures)


def test_foliage_has_no_face_to_enrol(shared_data):
    photos = sorted((shared_data / "backgrounds").glob("*.jpg"))
    assert len(photos) > 20
    assert [path.name for path in photos if any(face.patch for face in find_faces(path.read_bytes()))] == []


def test_two_trees_of_one_stand_stay_apart_and_sections_of_one_are_new_cuts(shared_data):
    def compared(*paths):
        return compare_photos(*(path.read_bytes() for path in paths))

    assert compared(*shared_data.glob("logs/two-trees/*/*.jpg")).evidence.score < 3
    result = compared(*(shared_data / f"logs/discs/L03-{section}.jpg" for section in "bc"))
    assert (result.verdict, result.evidence.relation) == ("match", "new_cut")


def test_round_things_are_not_enrolled(shared_data):
    for name in ("lemon", "paper_towel", "strainer", "pizza"):
        assert not any(face.patch for face in find_faces((shared_data / f"not-wood/{name}.jpg").read_bytes()))


def test_retraining_gives_weights_that_load(shared_data, tmp_path):
    for network in ("matcher", "coders"):
        with pytest.raises(SystemExit, match="0"):
            app(["train", network, str(shared_data), "--out", str(tmp_path), "--faces=20", "--steps=20"])
    Describers().load_state_dict(load_file(tmp_path / weights.DESCRIBERS))
    PithNet().load_state_dict(load_file(tmp_path / weights.PITH))
    Coders().load_state_dict(load_file(tmp_path / weights.CODERS))
