import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endgrain.leaves.confusion import confusion_counts
from endgrain.leaves.protocol import UNKNOWN, LeafSplit, TrialResult, draw_split

SPECIES = [f"{number:02}" for number in range(15) for _ in range(75)]


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([(5, 300, 75, 750), (10, 600, 150, 375)]))
def test_a_split_has_the_papers_sizes_and_trains_on_no_unknown(seed, case):
    split = draw_split(SPECIES, case[0], seed)
    known = split.labels[split.test] != UNKNOWN
    assert (len(split.known), len(split.train), known.sum(), (~known).sum()) == case
    assert sorted([*split.train, *split.test]) == list(range(len(SPECIES)))
    assert {SPECIES[row] for row in split.train} == set(split.known)


def test_fewer_training_leaves_keep_the_same_test():
    full, few = draw_split(SPECIES, 10, 0), draw_split(SPECIES, 10, 0, per_species=10)
    assert len(few.train) == 100
    assert np.array_equal(full.test, few.test)


def test_a_wrong_name_is_a_miss_and_a_false_claim():
    split = LeafSplit(["a", "b"], np.array([]), np.arange(6), np.array([0, 0, 1, 1, UNKNOWN, UNKNOWN]))
    outcome = TrialResult.of(split, np.array([[3, 0], [0, 3], [0, 3], [-2, -1], [1, 0], [-2, -3]]))
    expected = {"precision": 0.5, "recall": 0.5, "f1": 0.5, "accuracy": 0.5, "kappa": 0.25, "auroc": 7 / 8}
    assert outcome.figures() == pytest.approx(expected)
    taught, others = confusion_counts([outcome], list("aabbcc")).tolist()
    assert taught == [[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]
    assert others[2] == [1, 0, 0, 1]
