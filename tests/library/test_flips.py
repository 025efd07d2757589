"""A flipped photo must not pass for a stump, even where the rings or the surroundings say nothing."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from endgrain.basics.domain import Basis, Relation, Stage
from endgrain.evaluation.enrolment import sample_of
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.simulate.chain import log_photos
from endgrain.simulate.edits import edited
from endgrain.vision.template import Features, Template


@pytest.fixture(scope="module")
def faces():
    """The mill has trimmed the log, so only its rings tie it to the others."""
    photos = dict(log_photos(26, 1, (Stage.FOREST, Stage.SAWMILL, Stage.STUMP), trimmed=True))
    flipped = edited(np.random.default_rng(0), photos[Stage.FOREST], ["turn", "scale", "mirror"])
    samples = {str(stage): sample_of(jpeg, stage, "log", stage) for stage, jpeg in photos.items()}
    return samples | {"flipped": sample_of(flipped, "flipped", "log", Stage.STUMP)}


def opened(sample):
    return Template.from_bytes(sample.template)


def without_rings(sample):
    """As when its pith is misplaced."""
    template = opened(sample)
    arcs = template.features[Basis.RINGS]
    few = Features(arcs.places[:1], arcs.levels[:1], arcs.descriptors[:1])
    return replace(
        sample, template=replace(template, features=template.features | {Basis.RINGS: few}).to_bytes()
    )


def is_joined(arrivals, first, second):
    placed = Trial(arrivals, Policy()).search()
    return placed[arrivals.index(first)].group == placed[arrivals.index(second)].group


def test_a_stump_has_a_surface_of_its_own_and_so_is_no_copy(faces):
    evidence = Comparison(opened(faces["forest"]), opened(faces["stump"]), SHIPPED).evidence()
    assert (evidence.basis, evidence.relation, evidence.is_copy) == (Basis.RINGS, Relation.MIRRORED, False)


def test_a_copy_is_known_when_its_source_matches_nothing_by_its_rings(faces):
    source, received, flipped = without_rings(faces["forest"]), faces["sawmill"], faces["flipped"]
    assert is_joined([received, flipped], received, flipped), "only its source can tell on it"
    for arrivals in permutations((source, received, flipped)):
        assert not is_joined(arrivals, received, flipped)


def test_a_copy_is_known_when_its_surroundings_are_another_photos(faces):
    elsewhere = opened(faces["sawmill"])
    pasted = replace(opened(faces["flipped"]), surroundings=elsewhere.surroundings, in_view=elsewhere.in_view)
    evidence = Comparison(opened(faces["forest"]), pasted, SHIPPED).evidence()
    assert (evidence.relation, evidence.is_copy) == (Relation.MIRRORED, True)


def test_the_index_finds_the_source_among_other_logs(faces, trimmed_chain):
    others = [sample_of(path, "", "", Stage.FOREST) for path in sorted(trimmed_chain[0].glob("*/*.jpg"))]
    templates, gallery = [each.template for each in (*others, without_rings(faces["forest"]))], Gallery()
    for key, template in enumerate(templates):
        gallery.add(key, template)
    [found] = gallery.search(
        len(templates), faces["flipped"].template, templates.__getitem__, Policy()
    ).findings
    assert (found.second, found.evidence.is_copy) == (len(others), True)
