from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.domain import Relation, Stage, Verdict
from endgrain.matching import grouping
from endgrain.matching.grouping import group
from endgrain.matching.links import Link, Member
from endgrain.matching.policy import COPIED, FACING, NOT_A_STUMP

FOREST, YARD, SAWMILL, DISC, STUMP = Stage


def face(number, stage, photo=None, site=None):
    return Member(number, number if photo is None else photo, stage, f"{number:03}", site)


def match(first, second, score=20):
    return Link(first, second, score, Verdict.MATCH)


def mirror(first, second, score=20):
    return Link(first, second, score, Verdict.MATCH, Relation.MIRRORED)


def verdicts(outcomes):
    return [outcomes[number].verdict for number in sorted(outcomes)]


def test_a_chain_of_links_is_one_log():
    outcomes = group([face(0, FOREST), face(1, SAWMILL), face(2, DISC)], [match(0, 1), match(1, 2)])
    assert {outcome.group for outcome in outcomes.values()} == {0}


def test_two_strong_candidates_mean_review_unless_they_are_one_log():
    members, links = [face(0, FOREST), face(1, FOREST), face(2, SAWMILL)], [match(0, 2), match(1, 2)]
    outcomes = group(members, links)
    assert verdicts(outcomes) == ["no_match", "no_match", "review"]
    assert outcomes[2].reason == grouping.RIVALS
    assert verdicts(group(members, [*links, match(0, 1)])) == ["match"] * 3


def test_a_doubtful_link_makes_one_review_of_the_later_face():
    outcomes = group([face(0, SAWMILL), face(1, FOREST)], [Link(0, 1, 6, Verdict.REVIEW)])
    assert verdicts(outcomes) == ["review", "no_match"]
    assert (outcomes[0].partner, outcomes[0].reason) == (1, grouping.DOUBTFUL)


def test_two_harvest_sites_wait_for_a_person_who_can_join_or_part_them():
    members = [face(0, FOREST, site="north"), face(1, FOREST, site="south")]
    assert group(members, [match(0, 1)])[1].reason == grouping.TWO_SITES
    assert verdicts(group(members, [match(0, 1)], confirmed=[(0, 1)])) == ["match"] * 2
    assert verdicts(group(members, [match(0, 1)], rejected=[(0, 1)])) == ["no_match"] * 2


def test_the_two_faces_of_one_saw_cut_stay_two_logs():
    members = [face(0, FOREST), face(1, FOREST), face(2, SAWMILL), face(3, DISC)]
    mirrored = [
        Link(*pair, 30, Verdict.MATCH, Relation.MIRRORED) for pair in ((0, 1), (1, 2), (0, 3), (2, 3))
    ]
    outcomes = group(members, [*mirrored, match(0, 2), match(1, 3)])
    assert verdicts(outcomes) == ["match", "no_match", "match", "review"]
    assert (outcomes[0].group != outcomes[1].group, outcomes[3].reason) == (True, FACING)
    assert verdicts(group([members[0], members[3]], [mirrored[2]])) == ["match"] * 2


def test_a_doubtful_link_between_rivals_does_not_make_them_one_log():
    members = [face(0, FOREST), face(1, FOREST), face(2, SAWMILL)]
    outcomes = group(members, [match(0, 2), match(1, 2, 7.1), Link(0, 1, 5, Verdict.REVIEW)])
    assert len({outcome.group for outcome in outcomes.values()}) == 3
    assert outcomes[2].reason == grouping.RIVALS


def test_no_disc_joins_a_face_to_its_mirror_image():
    members = [face(0, FOREST), face(1, SAWMILL), face(2, DISC), face(3, DISC)]
    mirrored = Link(0, 2, 30, Verdict.MATCH, Relation.MIRRORED)
    assert group(members[:3], [mirrored, match(1, 2)])[2].reason == FACING
    outcomes = group(members, [mirrored, match(2, 3), match(1, 3, 10)])
    assert (outcomes[1].verdict, outcomes[1].reason) == (Verdict.REVIEW, FACING)


@pytest.mark.parametrize(
    ("other", "objection_if_mirrored", "objection_if_not"),
    [
        (FOREST, None, NOT_A_STUMP),
        (YARD, None, NOT_A_STUMP),
        (SAWMILL, None, NOT_A_STUMP),
        (STUMP, FACING, None),
        (DISC, None, None),
    ],
)
@pytest.mark.parametrize("relation", Relation)
def test_a_stump_mirrors_its_log_but_not_itself(other, objection_if_mirrored, objection_if_not, relation):
    outcomes = group([face(0, other), face(1, STUMP)], [replace(match(0, 1), relation=relation)])
    objection = objection_if_mirrored if relation is Relation.MIRRORED else objection_if_not
    assert (outcomes[1].reason, outcomes[0].group == outcomes[1].group) == (objection, objection is None)


def test_a_stump_joins_the_end_that_it_mirrors_and_not_the_end_that_it_equals():
    members = [face(0, FOREST), face(1, SAWMILL), face(2, STUMP), face(3, STUMP)]
    whole = group(members, [match(0, 1), mirror(1, 2), match(2, 3), mirror(0, 3)])
    assert {each.group for each in whole.values()} == {0}
    through_disc = group([members[1], members[2], face(4, DISC)], [mirror(1, 4), mirror(2, 4, 10)])
    assert through_disc[1].group != through_disc[2].group


def test_a_flipped_copy_is_no_stump_of_any_view_of_its_log():
    members = [face(0, FOREST), face(1, SAWMILL), face(2, STUMP)]
    outcomes = group(members, [match(0, 1), replace(mirror(0, 2), is_copy=True), mirror(1, 2, 30)])
    assert outcomes[2].verdict is Verdict.REVIEW
    assert outcomes[2].group not in (outcomes[0].group, outcomes[1].group)


def test_a_copy_links_to_no_view_of_the_log_until_a_person_decides():
    members = [face(0, FOREST), face(1, SAWMILL), face(2, SAWMILL)]
    links = [replace(match(0, 1, 60), is_copy=True), match(0, 2, 50), match(1, 2)]
    outcomes = group(members, links)
    assert verdicts(outcomes) == ["no_match", "review", "review"]
    assert (outcomes[1].reason, outcomes[2].reason) == (COPIED, grouping.RESTS_ON_COPY)
    assert verdicts(group(members, links, confirmed=[(0, 1)])) == ["match"] * 3
    assert verdicts(group(members, links, rejected=[(1, 0)]))[0] != "match"


def test_spare_views_follow_their_leader_unless_a_person_parts_them():
    members = [face(0, FOREST), face(1, SAWMILL), *(replace(face(n, SAWMILL), spare_of=1) for n in (2, 3))]
    links = [Link(0, 1, 6, Verdict.REVIEW), match(1, 2), match(1, 3)]
    assert verdicts(group(members, links)) == ["no_match", "review", "match", "match"]
    assert {each.group for each in group(members, links, confirmed=[(0, 1)]).values()} == {0}
    assert verdicts(group(members, links, rejected=[(0, 2), (3, 1)])) == [
        "no_match",
        "match",
        "match",
        "no_match",
    ]


@st.composite
def tangles(draw):
    count = draw(st.integers(2, 7))
    sites, photos = st.sampled_from([None, None, "north", "south"]), st.integers(0, 8)
    members = [
        face(number, draw(st.sampled_from(Stage)), draw(photos), draw(sites)) for number in range(count)
    ]
    pairs = st.sampled_from(list(combinations(range(count), 2)))
    grades = st.sampled_from([(6, Verdict.REVIEW), (9, Verdict.MATCH), (20, Verdict.MATCH)])
    links = [
        Link(
            *pair, *draw(grades), draw(st.sampled_from(Relation)), draw(st.sampled_from([False, False, True]))
        )
        for pair in draw(st.lists(pairs, max_size=12))
    ]
    return members, links, draw(st.lists(pairs, max_size=2))


@given(tangles(), st.randoms())
def test_the_order_of_arrival_changes_nothing(tangle, random):
    members, links, rejected = tangle
    turned = [replace(link, first=link.second, second=link.first) for link in links]
    shuffled = random.sample(members, len(members)), random.sample(turned, len(turned))
    assert group(*shuffled, rejected=rejected) == group(members, links, rejected=rejected)


@given(tangles())
def test_what_must_stay_apart_is_never_joined(tangle):
    members, links, rejected = tangle
    outcomes = group(members, links, rejected=rejected)
    for first, second in combinations(members, 2):
        if outcomes[first.id].group == outcomes[second.id].group:
            assert first.photo != second.photo
            assert len({first.site, second.site} - {None}) < 2
            assert (first.id, second.id) not in rejected
            is_copy = any(link.is_copy for link in links)
            assert is_copy or outcomes[first.id].verdict is outcomes[second.id].verdict is Verdict.MATCH
    for link in links:
        pair, stages = (link.first, link.second), {members[link.first].stage, members[link.second].stage}
        if link.is_copy and len(stages) > 1 and pair not in rejected:
            for copy in pair:
                assert {
                    each.stage for each in members if outcomes[each.id].group == outcomes[copy].group
                } == {members[copy].stage}


@st.composite
def saw_cuts(draw):
    """Faces of either side of one saw cut, whatever their stages say, and some of their true links."""
    count = draw(st.integers(2, 7))
    members = [face(number, draw(st.sampled_from(Stage))) for number in range(count)]
    sides = [draw(st.booleans()) for _ in members]
    pairs = draw(st.sets(st.sampled_from(list(combinations(range(count), 2)))))
    links = [
        (match if sides[a] == sides[b] else mirror)(a, b, draw(st.integers(8, 30))) for a, b in sorted(pairs)
    ]
    return members, sides, links


@given(saw_cuts())
def test_in_one_log_the_stumps_show_one_side_of_the_cut_and_the_ends_the_other(cut):
    members, sides, links = cut
    outcomes = group(members, links)
    for first, second in combinations((each for each in members if each.stage is not DISC), 2):
        if outcomes[first.id].group == outcomes[second.id].group:
            assert (sides[first.id] != sides[second.id]) == (
                (first.stage is STUMP) != (second.stage is STUMP)
            )


@given(st.lists(st.sampled_from(Stage), min_size=2, max_size=7), st.booleans())
def test_honest_photos_of_a_log_and_its_stump_are_one_log(stages, is_disc_mirrored):
    sides = [stage is STUMP or (stage is DISC and is_disc_mirrored) for stage in stages]
    links = [
        (match if sides[a] == sides[b] else mirror)(a, b) for a, b in combinations(range(len(stages)), 2)
    ]
    outcomes = group([face(number, stage) for number, stage in enumerate(stages)], links)
    assert len({each.group for each in outcomes.values()}) == 1
