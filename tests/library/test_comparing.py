import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from endgrain.basics.domain import Basis, Relation, Stage, Verdict
from endgrain.basics.errors import EndgrainError
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import COPIED, FACING, Policy
from endgrain.pair import compare_patches, compare_photos
from endgrain.simulate.backdrops import bench, conveyor, forest_floor
from endgrain.simulate.camera import photograph, to_jpeg
from endgrain.simulate.chain import FRAME, empty_scene, log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.edits import EDITS, edited
from endgrain.simulate.negatives import HARD_NEGATIVES
from endgrain.simulate.tree import Stand, Tree
from endgrain.vision.describing import make_templates
from endgrain.vision.faces import largest_patch
from endgrain.vision.outline import Outline
from endgrain.vision.patch import Patch
from endgrain.vision.rings import SPOKES, STEPS
from endgrain.vision.template import Template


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
    result = compare_photos(first, second, stages=(Stage.FOREST, stage))
    assert (result.verdict, result.evidence.basis, result.evidence.relation) == (
        Verdict.MATCH,
        basis,
        relation,
    )
    assert not result.evidence.is_copy
    between_logs = compare_photos(second, first)
    assert between_logs.evidence == result.evidence
    assert between_logs.reason == (FACING if stage is Stage.DISC else None)


@pytest.mark.parametrize("kind", HARD_NEGATIVES)
@pytest.mark.parametrize("seed", range(3))
def test_a_hard_negative_does_not_link(kind, seed):
    rng = np.random.default_rng([23, seed])
    pair = HARD_NEGATIVES[kind](rng, saw(rng, Tree(rng)), saw(rng, Tree(rng)))
    assert compare_photos(*pair).verdict is Verdict.NO_MATCH


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_matches_only_within_its_stage(edit):
    _, original = next(log_photos(22, 2, [Stage.FOREST]))
    copy = edited(np.random.default_rng(list(EDITS).index(edit)), original, [edit])
    result = compare_photos(original, copy, stages=(Stage.FOREST, Stage.DISC))
    assert (result.verdict, result.reason) == (Verdict.REVIEW, COPIED)
    assert Policy().judge(result.evidence, 1, (Stage.DISC, Stage.DISC)) == (Verdict.MATCH, None)


def test_a_face_in_the_same_place_of_another_scene_is_no_copy():
    rng = np.random.default_rng(24)
    cut = saw(rng, Tree(rng))
    photos = [
        photograph(np.random.default_rng(1), cut, ground(rng, FRAME)) for ground in (forest_floor, conveyor)
    ]
    result = compare_photos(*photos)
    assert (result.verdict, result.evidence.measures["unmoved"]) == (Verdict.MATCH, 1)


@pytest.mark.parametrize("trouble", ["far", "hidden"])
def test_a_small_or_half_hidden_face_is_found_whichever_came_first(trouble, trimmed_chain):
    (_, forest), (_, mill) = log_photos(25, 1, [Stage.FOREST, Stage.SAWMILL])
    image = Image.open(io.BytesIO(mill))
    if trouble == "far":
        image = image.reduce(5)
    else:
        image.paste((60, 50, 40), (0, 0, round(0.48 * image.width), image.height))
    others = [path.read_bytes() for path in sorted(trimmed_chain[0].glob("forest/*"))[:2]]
    *others, whole, poor = make_templates(
        [largest_patch(each) for each in (*others, forest, to_jpeg(np.asarray(image)))]
    )
    for known, query in ((whole, poor), (poor, whole)):
        gallery, templates = Gallery(), [*others, known]
        for key, template in enumerate(templates):
            gallery.add(key, template)
        [found] = gallery.search(3, query, templates.__getitem__, Policy()).findings
        assert (found.second, found.verdict) == (2, Verdict.MATCH)
    assert found.evidence.score < compare_photos(forest, mill).evidence.score


def test_planed_discs_of_one_stand_seldom_score_2_and_never_reach_review():
    rng = np.random.default_rng(26)
    stand = Stand.random(rng, individuality=0.08, age=18)
    photos = [
        photograph(rng, saw(rng, Tree(rng, stand), planed=True), bench(rng, FRAME), 5) for _ in range(24)
    ]
    templates = [
        Template.from_bytes(each) for each in make_templates([largest_patch(each) for each in photos])
    ]
    scores = [Comparison(*pair, SHIPPED).evidence().score for pair in combinations(templates, 2)]
    assert sum(score >= 2 for score in scores) <= 3 * len(scores) / 100
    assert Policy().verdict(max(scores), 1) is Verdict.NO_MATCH


def test_a_band_across_the_pith_cannot_prove_a_new_cut(trimmed_chain):
    patches = [largest_patch(path.read_bytes()) for path in sorted(trimmed_chain[0].glob("forest/*"))[:2]]
    ours, other = map(Template.from_bytes, make_templates(patches))
    spokes, steps = np.indices(ours.polar.shape)
    in_band = np.abs(np.sin(2 * np.pi * spokes / SPOKES)) * steps / STEPS < 0.17
    painted_alike = replace(
        ours, polar=np.where(in_band, ours.polar, other.polar), to_photo=-ours.to_photo + 900
    )
    assert Comparison(ours, painted_alike, SHIPPED).score(Basis.RINGS) < 5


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
