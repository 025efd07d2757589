"""Answering the line from the expected ends alone. The whole gallery is searched afterwards."""

from collections.abc import Sequence

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.linking.spares import may_be_spare
from endgrain.db.database import AnyRow
from endgrain.matcher.searcher import Searcher
from endgrain.matching.search import Search

LARGE_GALLERY = 50_000
"""In a smaller one, a whole search adds less time than a second turn would take."""


def early_searches(searcher: Searcher, own: Sequence[AnyRow]) -> dict[int, Search]:
    """By position, if each of a photo's faces is plainly an expected end. Otherwise there are none."""
    if not own or any(row.position is None or row.found_from for row in own):
        return {}
    scope, stage = searcher.scope(own[0].position, own[0].all_ages), Stage(own[0].stage)
    if scope.size < LARGE_GALLERY or not (expected := searcher.expected(own[0], scope)).ends:
        return {}
    searches = {}
    for position in (row.position for row in own):
        template = searcher.stored.load(position)
        searches[position] = searcher.search(position, template, scope, stage, expected, whole=False)
        if not _is_plain(searcher, position, searches[position], stage):
            return {}
    return searches


def _is_plain(searcher: Searcher, position: int, search: Search, stage: Stage) -> bool:
    """A log that has been here before may be shown in an old picture, which only a whole search finds."""
    own = [each for each in search.findings if each.first == position]
    found = {each.second for each in own}
    return (
        any(each.is_expected for each in own)
        and all(each.verdict is Verdict.MATCH and not each.evidence.is_copy for each in own)
        and not may_be_spare([each.evidence for each in own if not each.is_expected])
        and found.issuperset(searcher.stored.seen_at(stage, found))
    )
