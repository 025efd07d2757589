import pytest

from endgrain.basics.domain import COPY, Basis, Evidence, Relation, Verdict
from endgrain.matching.piles import by_whole_photos
from endgrain.matching.search import Finding, Search


@pytest.mark.parametrize(
    ("seen", "decided"),
    [("1000", "0000"), ("1110", "1111"), ("10", "10")],
    ids=["a second photo", "a copy", "too few faces to tell"],
)
def test_the_faces_that_two_photos_share_are_all_copies_or_none(seen, decided):
    def finding(key, other, is_copy):
        return Finding(
            key, other, Evidence(20, Basis.SURFACE, Relation.SAME_CUT, {COPY: is_copy}), Verdict.MATCH
        )

    searches = {10 + n: Search([finding(10 + n, n, int(each))], 20, 9, {}) for n, each in enumerate(seen)}
    searches[20] = Search([finding(20, 9, 1)], 20, 9, {})
    found = by_whole_photos(searches, dict.fromkeys(range(9), 1) | {9: 2})
    assert "".join(str(int(each.findings[0].evidence.is_copy)) for each in found.values()) == decided + "1"


def test_the_other_faces_of_a_photo_do_not_clear_a_flipped_copy():
    def search(number):
        evidence = Evidence(20, Basis.RINGS, Relation.MIRRORED, {COPY: int(number == 0)})
        return Search([Finding(10 + number, number, evidence, Verdict.MATCH)], 20, 9, {})

    found = by_whole_photos({10 + number: search(number) for number in range(4)}, dict.fromkeys(range(4), 1))
    assert [each.findings[0].evidence.is_copy for each in found.values()] == [True, False, False, False]
