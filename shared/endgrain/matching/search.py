"""From the faces that the indexes rank highest to findings."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from operator import itemgetter
from typing import Any

from endgrain.basics.domain import Basis, Evidence, Verdict
from endgrain.matching.links import Link
from endgrain.matching.method import RANKED, Agreements, Compared, Method, Ranking, Rankings
from endgrain.matching.policy import Policy

PATIENCE = 3
"""A shortlist is followed until this many of its faces have come to nothing. Set by hand, as time against
missed logs."""
NEAR_MISS = 2
"""Real impostors reach this score once in 2,000 pairs. So the face is probably a poor view of the right log,
and the whole ranking is searched for a better one."""
RIVALS = 6
"""How many of a face's matches are compared with each other, to learn whether they are one log. Set by hand,
since the pairs grow with its square."""


@dataclass(frozen=True)
class Finding:
    first: int
    second: int
    evidence: Evidence
    verdict: Verdict

    @property
    def link(self) -> Link:
        evidence = self.evidence
        return Link(
            self.first, self.second, evidence.score, self.verdict, evidence.relation, evidence.is_copy
        )


@dataclass(frozen=True)
class Search:
    findings: list[Finding]
    """Matches and reviews, best first. Those between two of the face's matches come last."""
    best_score: float
    gallery_size: int
    compared: dict[int, Agreements]


def merged(pieces: Iterable[Rankings]) -> Rankings:
    """The rankings of a whole gallery, from those of its pieces."""
    whole: dict[Basis, Ranking] = {}
    for rankings in pieces:
        for basis, ranking in rankings.items():
            whole[basis] = whole.get(basis, {}) | ranking
    return {
        basis: dict(sorted(sorted(ranking.items()), key=itemgetter(1), reverse=True)[:RANKED])
        for basis, ranking in whole.items()
    }


class Verifier:
    """Verifies one face against others, whose templates `load` fetches by key. An empty one is left out."""

    def __init__(
        self, method: Method[Any], load: Callable[[int], bytes], policy: Policy, gallery_size: int
    ) -> None:
        self._method, self._policy, self._size = method, policy, gallery_size
        # Neither may refer to `self`: in a cycle, the templates would wait for the garbage collector.
        self._load = loaded = cache(load)
        self._opened = cache(lambda key: method.open(loaded(key)))
        self._comparisons: dict[int, Compared] = {}

    def search(self, key: int, query: Any, *rankings: Rankings) -> Search:
        """Each of the `rankings` gives a shortlist of its own."""
        found = [
            self._judge(key, other, self._comparisons[other]) for other in self._candidates(query, rankings)
        ]
        found.sort(key=lambda finding: -finding.evidence.score)
        matches = [finding.second for finding in found if finding.verdict is Verdict.MATCH][:RIVALS]
        found += [self._judge(a, b, self._compare(self._opened(a), b)) for a, b in combinations(matches, 2)]
        compared = {other: comparison.agreements for other, comparison in self._comparisons.items()}
        return Search(
            findings=[finding for finding in found if finding.verdict is not Verdict.NO_MATCH],
            best_score=round(max(map(self._policy.calibration.best, compared.values()), default=0.0), 2),
            gallery_size=self._size,
            compared=compared,
        )

    def copies(self, key: int, query: Any, others: Iterable[int]) -> list[Finding]:
        """Those of the `others` that are the query's own picture."""
        found = (self._judge(key, other, self._compare(query, other)) for other in filter(self._load, others))
        return [each for each in found if each.evidence.is_copy and each.verdict is not Verdict.NO_MATCH]

    def _candidates(self, query: Any, all_rankings: Iterable[Rankings]) -> list[int]:
        candidates: list[int] = []
        for basis, rankings in product(self._method.bases, all_rankings):
            candidates += self._follow(query, basis, rankings.get(basis, {}), candidates)
        return candidates

    def _follow(self, query: Any, basis: Basis, ranking: Ranking, known: Collection[int]) -> list[int]:
        """The further candidates in one ranking."""
        shortlist, depth = (
            self._method.shortlist(ranking),
            0 if known else self._method.least_depth(query, basis),
        )
        found, misses = [], 0
        for place, other in enumerate(key for key in ranking if key not in known):
            # Many views of one log fill a ranking, and then none of them stands out.
            is_likely = other in shortlist or (not misses and self._method.is_crowded(ranking, other))
            if place >= depth and (misses >= PATIENCE or not is_likely):
                break
            if not self._load(other):
                continue
            score = self._hasty_score(query, other, basis)
            if self._policy.verdict(score, self._size) is not Verdict.NO_MATCH:
                found.append(other)
                depth = place + 1 + PATIENCE if depth > PATIENCE else 0  # a log's other views lie near
            elif score >= NEAR_MISS and not (known or found):
                depth = len(ranking)
            else:
                misses += 1
        return found

    def _hasty_score(self, query: Any, other: int, picked_by: Basis) -> float:
        if other not in self._comparisons:
            self._comparisons[other] = self._compare(query, other)
        # Under heavy mud the rings may pick a face that only its surface can prove.
        first = self._comparisons[other].score(self._method.bases[0], hasty=True)
        if self._policy.verdict(first, self._size) is not Verdict.NO_MATCH:
            return first
        return max(first, self._comparisons[other].score(picked_by, hasty=True))

    def _compare(self, opened: Any, other: int) -> Compared:
        return self._method.compare(opened, self._opened(other), self._policy.calibration)

    def _judge(self, first: int, second: int, comparison: Compared) -> Finding:
        evidence = comparison.evidence()
        return Finding(first, second, evidence, self._policy.verdict(evidence.score, self._size))
