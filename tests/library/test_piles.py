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
