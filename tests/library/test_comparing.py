import io

import numpy as np
import pytest
from PIL import Image

from endgrain.domain import Basis, Relation, Stage, Verdict
from endgrain.errors import EndgrainError
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.pair import compare_patches, compare_photos
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.chain import empty_scene, log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.negatives import HARD_NEGATIVES
from endgrain.simulate.tree import Tree
from endgrain.vision.describing import make_templates
from endgrain.vision.faces import largest_patch
from endgrain.vision.outline import Outline
from endgrain.vision.patch import Patch


@pytest.mark.parametrize(
    ("stage", "trimmed", "basis", "relation"),
    [
        (Stage.SAWMILL, False, Basis.SURFACE, Relation.SAME_CUT),
        (Stage.SAWMILL, True, Basis.RINGS, Relation.NEW_CUT),
        (Stage.DISC, True, Basis.RINGS, Relation.MIRRORED),
    ],
)
def test_one_log_matches_in_either_order_and_the_evidence_says_how(stage, trimmed, basis, relation):
    first, second = (jpeg for _, jpeg in log_photos(22, 1, (Stage.FOREST, stage), trimmed))
    result = compare_photos(first, second)
    assert (result.verdict, result.evidence.basis, result.evidence.relation) == (
        Verdict.MATCH,
        basis,
        relation,
    )
    assert compare_photos(second, first).evidence == result.evidence


@pytest.mark.parametrize("kind", HARD_NEGATIVES)
@pytest.mark.parametrize("seed", range(3))
def test_a_hard_negative_does_not_link(kind, seed):
    rng = np.random.default_rng([23, seed])
    pair = HARD_NEGATIVES[kind](rng, saw(rng, Tree(rng)), saw(rng, Tree(rng)))
    assert compare_photos(*pair).verdict is Verdict.NO_MATCH


def test_a_photo_saved_again_matches_and_is_known_not_to_have_moved():
    _, original = next(log_photos(22, 2, [Stage.FOREST]))
    smaller = to_jpeg(np.asarray(Image.open(io.BytesIO(original)).resize((800, 600))), quality=70)
    result = compare_photos(original, smaller)
    assert result.verdict is Verdict.MATCH
    assert result.evidence.measures["unmoved"] == 1


def test_blank_faces_have_nothing_in_common():
    circle = 400 + 300 * np.exp(1j * np.linspace(0, 6.2, 90)).view(float).reshape(-1, 2)
    blank = Patch.cut(np.full((800, 800, 3), 180, np.uint8), Outline(circle), (800, 800)).to_bytes()
    assert compare_patches(blank, blank).verdict is Verdict.NO_MATCH
    template = make_templates([blank])[0]
    gallery = Gallery()
    gallery.add(1, template)
    assert gallery.search(2, template, lambda _: template, Policy()).findings == []


def test_a_search_opens_few_templates_and_only_those_it_may(trimmed_chain):
    folder, truth = trimmed_chain
    names = sorted(truth)
    templates = make_templates([largest_patch((folder / name).read_bytes()) for name in names])
    opened = []
    gallery = Gallery()
    for key, template in enumerate(templates):
        gallery.add(key, template)
    last = len(names) - 1
    own = {key for key in range(last) if truth[names[key]] == truth[names[last]]}
    search = gallery.search(last, templates[last], lambda key: opened.append(key) or templates[key], Policy())
    assert {each.second for each in search.findings if each.first == last} == own
    assert len(opened) < last / 1.5
    assert max(map(len, templates)) <= 64_000
    assert gallery.search(0, templates[last], templates.__getitem__, Policy()).findings == []


def test_the_command_gives_a_verdict_and_a_picture(command, trimmed_chain, tmp_path):
    folder, truth = trimmed_chain
    disc, forest, _ = sorted(folder / name for name in truth if truth[name] == "log-0001")
    [result] = command("compare", forest, disc, "--picture", tmp_path / "evidence.png")
    assert (result["verdict"], result["relation"]) == ("match", "mirrored")
    assert result["score"] > result["threshold"]
    fixed, turned, _ = np.hsplit(np.asarray(Image.open(tmp_path / "evidence.png").convert("L"), float), 3)
    rings = [np.diff(panel[300:550, 250:520], axis=1).ravel() for panel in (fixed, turned)]
    assert np.corrcoef(*rings)[0, 1] > 0.05
    with pytest.raises(EndgrainError, match="overwrite"):
        command("compare", forest, disc, "--picture", disc)
    (tmp_path / "empty.jpg").write_bytes(empty_scene(1))
    [result] = command("compare", forest, tmp_path / "empty.jpg")
    assert (result["verdict"], result["score"]) == ("unusable", None)
