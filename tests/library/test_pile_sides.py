"""Telling a pile's other side from another pile, on simulated outlines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endgrain.basics.domain import SMALLEST_PILE
from endgrain.loads.sides import opposite_ends
from endgrain.simulate.sides import Side, both_sides, other_side, photographed


def mixed_pile(rng, count=80):
    return both_sides(rng, rng.uniform(160, 360, count), 370 * np.sqrt(count))


@pytest.mark.parametrize("kept", [1, 0.7])
def test_a_piles_two_sides_are_paired_so_that_each_log_counts_once(kept):
    rng = np.random.default_rng(1)
    front, back = mixed_pile(rng)
    first, second = photographed(rng, front), photographed(rng, back, kept)
    pairs = opposite_ends(first.polygons, second.polygons)
    assert len(pairs) == pytest.approx(len(set(first.logs) & set(second.logs)), abs=2)
    assert np.mean([first.logs[one] == second.logs[other] for one, other in pairs]) > 0.9


def test_the_same_side_seen_again_is_not_the_other_side():
    rng = np.random.default_rng(2)
    front, _ = mixed_pile(rng)
    first, second = photographed(rng, front).polygons, photographed(rng, front).polygons
    assert opposite_ends(first, second) == opposite_ends(first, first) == []


def test_a_symmetric_pile_seen_again_is_not_its_other_side():
    rng = np.random.default_rng(3)
    half, _ = mixed_pile(rng, 40)
    whole = Side(np.r_[half.centres, half.centres * (-1, 1)], np.tile(half.diameters, 2))
    assert opposite_ends(photographed(rng, whole).polygons, photographed(rng, whole).polygons) == []


@pytest.mark.parametrize("step", [0, 1, 2])
def test_equal_poles_in_a_grid_tell_nothing_even_if_the_outline_is_lopsided(step):
    rng = np.random.default_rng(4)
    centres = [(100 * n + 50 * (row % 2), -87 * row) for row in range(6) for n in range(14 - step * row)]
    bunks = [Side(np.array(centres) * (flip, 1.0), np.full(len(centres), 95.0)) for flip in (1, -1)]
    assert opposite_ends(*(photographed(rng, each).polygons for each in bunks)) == []


def test_too_few_faces_or_faces_in_one_spot_tell_nothing():
    rng = np.random.default_rng(5)
    first, second = (photographed(rng, side).polygons for side in mixed_pile(rng))
    for few in ([], first[: SMALLEST_PILE - 1], [first[0]] * 10, [[[5, 5]] * 3] * 10):
        assert opposite_ends(few, second) == opposite_ends(few, few) == []


def test_outlines_with_no_area_are_passed_over_and_keep_their_numbers():
    rng = np.random.default_rng(6)
    first, second = (photographed(rng, side).polygons for side in mixed_pile(rng))
    assert (pairs := opposite_ends(first, second))
    shifted = opposite_ends([[], [[0, 0], [5, 5], [9, 9]], *first], second)
    assert shifted == [(one + 2, other) for one, other in pairs]


def test_the_simulated_other_side_is_a_mirror_image_of_tapered_logs():
    rng = np.random.default_rng(7)
    front, back = mixed_pile(rng)
    for behind in (back, other_side(rng, front)):
        tapers = np.exp(abs(np.log(behind.diameters / front.diameters)))
        assert 1.1 <= tapers.min() < tapers.max() <= 1.35
        assert 10 < np.median(np.linalg.norm(behind.centres * (-1, 1) - front.centres, axis=1)) < 80


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(SMALLEST_PILE, 90), st.integers(0, 100))
def test_pairs_are_symmetric_and_single_and_never_join_twin_bunks(seed, count, spread):
    rng = np.random.default_rng(seed)
    diameters, width = rng.uniform(260 - spread, 260 + spread, count), 370 * np.sqrt(count)
    sides = [*both_sides(rng, diameters, width), both_sides(rng, rng.permutation(diameters), width)[1]]
    front, back, twin = (photographed(rng, side).polygons for side in sides)
    pairs = opposite_ends(front, back)
    assert pairs == sorted((one, other) for other, one in opposite_ends(back, front))
    assert len(pairs) == len({one for one, _ in pairs}) == len({other for _, other in pairs})
    assert opposite_ends(front, twin) == []
