"""What the faces of one photo say together."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import mean

from endgrain.basics.domain import COPY, Relation, Verdict
from endgrain.matching.search import Finding, Search

FEWEST_FACES = 3
COPIED_SHARE = 2 / 3
"""Where two photos share so many faces, they are one picture if this share of those are copies. Set by
reasoning: it is the smallest vote in which one face can be outvoted."""


def by_whole_photos(searches: Mapping[int, Search], photo_of: Mapping[int, int]) -> dict[int, Search]:
    """Where two photos share several faces, all of those are copies or none is.

    In a flat pile, a small face and its neighbours may look alike from two viewpoints. And a face of a copied
    pile may be too poor to show that it is a copy. No viewpoint flips a face, so a flipped copy stays one.
    """
    votes = defaultdict(list)
    for key, search in searches.items():
        for each in search.findings:
            if each.first == key and each.verdict is Verdict.MATCH:
                votes[photo_of[each.second]].append(each.evidence.is_copy)

    def decided(key: int, finding: Finding) -> Finding:
        cast = votes[photo_of[finding.second]]
        is_flipped_copy = finding.evidence.is_copy and finding.evidence.relation is Relation.MIRRORED
        if finding.first != key or len(cast) < FEWEST_FACES or is_flipped_copy:
            return finding
        measures = finding.evidence.measures | {COPY: int(mean(cast) >= COPIED_SHARE)}
        return replace(finding, evidence=replace(finding.evidence, measures=measures))

    return {
        key: replace(search, findings=[decided(key, each) for each in search.findings])
        for key, search in searches.items()
    }
