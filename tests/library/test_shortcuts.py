"""What makes a search quick or small must not change what it finds."""

import random
import weakref
from copy import copy
from itertools import combinations
from types import SimpleNamespace

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.domain import Basis, Evidence, Relation
from endgrain.evaluation.enrolment import sample_of
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.index import VotingIndex
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import RANKED, KeyRange
from endgrain.matching.neighbours import WORDS, nearest_lists
from endgrain.matching.policy import Policy
from endgrain.matching.search import Verifier
from endgrain.vision.template import BASES, Template


@pytest.fixture(scope="module")
def faces(trimmed_chain):
    folder, truth = trimmed_chain
    return [
        (log, Template.from_bytes(sample_of((folder / name).read_bytes(), name, log, "forest").template))
        for name, log in sorted(truth.items())[:9]
    ]


@given(st.integers(0, 1000), st.integers(0, 30), st.integers(1, 20))
def test_the_lists_to_read_are_as_near_as_those_that_faiss_picks(seed, count, probes):
    rng = np.random.default_rng(seed)
    codebook, vectors = rng.normal(size=WORDS * 8).astype("f4"), rng.normal(size=(count, 8)).astype("f4")
    vectors[:1, :4] = codebook[:4]  # a distance of nothing may come out below it
    quantiser = faiss.MultiIndexQuantizer(8, 2, 8)
    faiss.copy_array_to_vector(codebook, quantiser.pq.centroids)
    lists, _ = nearest_lists(codebook, vectors, probes)
    for vector, own, wanted in zip(vectors, lists, quantiser.search(vectors, probes)[0], strict=True):
        distances = [np.square(quantiser.reconstruct(int(each)) - vector).sum() for each in own]
        assert distances == pytest.approx(wanted, abs=1e-3)
        assert len(set(own)) == probes


@pytest.mark.parametrize("basis", BASES)
def test_a_repacked_or_mapped_index_ranks_and_grows_as_before(faces, basis, tmp_path):
    plain, packed = VotingIndex(basis), VotingIndex(basis)
    for key, (_, template) in enumerate(faces * 4):
        plain.add(key, template)
        packed.add(key, template)
        if key in (0, 20, 30):
            if key != 20:
                packed.neighbours.write(tmp_path / str(key))
                packed.neighbours.map(tmp_path / str(key))
            packed.repack(room=key % 20 / 100)
    packed.neighbours.write(tmp_path / "full")
    packed.neighbours.map(tmp_path / "full")
    for _, template in faces:
        assert packed.rank(template, KeyRange(0, 99)) == plain.rank(template, KeyRange(0, 99)) != {}


@pytest.mark.parametrize("basis", [Basis.SURFACE, Basis.RINGS])
def test_faces_outside_a_searchs_scope_change_nothing(faces, basis):
    chance = random.Random(1)
    for _ in range(3):
        scope = KeyRange(1, 2 * len(faces) - 1, tuple(sorted(chance.sample(range(1, 2 * len(faces) - 1), 4))))
        full, bare = VotingIndex(basis), VotingIndex(basis)
        for key, (_, template) in enumerate(faces * 2):
            for index in (full, bare) if scope.holds(key) else (full,):
                index.add(key, template)
        query, all_of_it = chance.choice(faces)[1], KeyRange(0, 99)
        assert full.rank(query, scope) == bare.rank(query, all_of_it) != {}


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


def test_faces_close_behind_the_first_are_verified():
    ranking = dict(enumerate([10, 9, *[5] * (RANKED - 2)]))
    assert KEYPOINTS.shortlist(ranking) == [0, 1]
    assert KEYPOINTS.shortlist(ranking | {0: 50, 1: 20}) == [0, 1]


def test_a_near_miss_opens_the_whole_ranking():
    def search(first_score):
        scores = {1: first_score, 20: 12.0}

        def compare(_, other, __):
            score = scores.get(other, 0.0)
            evidence = Evidence(score, Basis.SURFACE, Relation.SAME_CUT, {})
            return SimpleNamespace(agreements={}, score=lambda *_, **__: score, evidence=lambda: evidence)

        method = copy(KEYPOINTS)
        method.open, method.compare = int, compare
        ranking = {1: 30.0} | dict.fromkeys(range(2, 26), 4.0)
        policy = Policy(calibration=SimpleNamespace(best=lambda _: 0))
        found = Verifier(method, lambda key: b"%d" % key, policy, 30).search(
            30, SimpleNamespace(completions=()), {Basis.SURFACE: ranking}
        )
        return [each.second for each in found.findings]

    assert (search(1.0), search(3.0)) == ([], [20])
