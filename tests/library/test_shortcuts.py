"""What makes a search quick or small must not change what it finds."""

import weakref
from copy import copy
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.domain import Basis, Evidence, Relation
from endgrain.evaluation.enrolment import sample_of
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.keypoint_method import HIDDEN_DEPTH, KEYPOINTS, STANDING_OUT
from endgrain.matching.policy import MOST_EXPECTED, Policy
from endgrain.matching.search import Verifier
from endgrain.vision.template import BASES, Template


@pytest.fixture(scope="module")
def faces(trimmed_chain):
    folder, truth = trimmed_chain
    return [
        (log, Template.from_bytes(sample_of((folder / name).read_bytes(), name, log, "forest").template))
        for name, log in sorted(truth.items())[:9]
    ]


def test_a_search_frees_its_templates_without_the_garbage_collector(faces):
    verifier = Verifier(KEYPOINTS, lambda key: faces[key][1].to_bytes(), Policy(), len(faces))
    assert verifier.search(99, faces[0][1], {Basis.SURFACE: {0: 1.0}}).findings
    still_there = weakref.ref(verifier)
    del verifier
    assert still_there() is None


def test_haste_drops_most_pairs_of_different_logs_and_changes_no_other_score(faces):
    dropped = []
    for (ours, first), (theirs, second) in combinations(faces, 2):
        for basis in BASES:
            comparison = Comparison(first, second, SHIPPED)
            hasty, full = comparison.score(basis, hasty=True), Comparison(first, second, SHIPPED).score(basis)
            assert hasty == full or (hasty == 0 and full < 4)
            dropped += [basis not in comparison.agreements] if ours != theirs else []
            assert comparison.score(basis) == full
    assert np.mean(dropped) > 0.5


def verified(ranking, scores, hidden=False):
    """The keys that a search compares, in order, and those that it finds."""

    def compare(_, other, __):
        score = scores.get(other, 0.0)
        evidence = Evidence(score, Basis.SURFACE, Relation.SAME_CUT, {})
        return SimpleNamespace(agreements={}, score=lambda *_, **__: score, evidence=lambda: evidence)

    method = copy(KEYPOINTS)
    method.open, method.compare = int, compare
    policy, query = Policy(calibration=SimpleNamespace(best=lambda _: 0)), SimpleNamespace(completions=hidden)
    search = Verifier(method, lambda key: b"%d" % key, policy, 30).search(30, query, {Basis.SURFACE: ranking})
    return list(search.compared), [each.second for each in search.findings if each.first == 30]


WEAK, STRONG = (dict.fromkeys(range(1, 26), STANDING_OUT[Basis.SURFACE] * share) for share in (0.5, 2))


def test_a_near_miss_opens_the_whole_ranking():
    assert [verified(WEAK, {1: first, 20: 12.0})[1] for first in (1.0, 3.0)] == [[], [20]]


def test_a_search_stops_when_its_budget_of_misses_is_spent():
    assert verified(WEAK, {})[0] == verified(STRONG, {})[0] == [1, 2, 3]
    assert len(verified(WEAK, {}, hidden=True)[0]) == HIDDEN_DEPTH


def test_after_a_find_only_faces_that_stand_out_are_verified():
    views = dict.fromkeys([2, 3, 5, 6, 7], 12.0)
    assert verified(WEAK, views) == ([1, 2], [2])
    assert verified(STRONG, views) == (list(range(1, 9)), list(views))


@given(st.integers(MOST_EXPECTED + 1, 10**8), st.integers(1, MOST_EXPECTED), st.floats(4, 14))
def test_the_two_searches_together_keep_to_the_chance_of_one(size, declared, score):
    """A score's chance is 10 to its minus, so what links must be that rare over all the ends that it may."""
    evidence, method = Evidence(score, Basis.SURFACE, Relation.SAME_CUT, {}), copy(KEYPOINTS)
    compared = SimpleNamespace(agreements={}, score=lambda *_, **__: score, evidence=lambda: evidence)
    method.open, method.compare = int, lambda *_: compared
    policy = Policy(calibration=SimpleNamespace(best=lambda _: 0))
    verifier = Verifier(method, lambda key: b"%d" % key, policy, size, range(1, declared + 1))
    search = verifier.search(0, SimpleNamespace(completions=()), {Basis.SURFACE: {1: 9.0, size: 9.0}})
    linked = {each.second for each in search.findings if each.first == 0 and each.verdict == "match"}
    assert (1 in linked) == (score >= policy.threshold(2 * MOST_EXPECTED)), "however many are declared"
    for key, ends in ((1, declared), (size, size)):
        assert key not in linked or ends * 10**-score <= policy.wrong_link_chance / 2 * (1 + 1e-9)
