"""From the faces that the indexes rank highest to findings."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import Any

from endgrain.basics.domain import Basis, Evidence, Verdict
from endgrain.matching.links import Link
from endgrain.matching.method import Agreements, Compared, Method, Ranking, Rankings, likeliest_first
from endgrain.matching.policy import AS_EXPECTED, MOST_EXPECTED, SEARCHES, Policy

PATIENCE = 3
"""Faces that stand out in a ranking are verified until so many have come to nothing. Set by hand, as time
against missed logs."""
EXPECTED_DEPTH = 2
"""A ranking with expected ends is verified so many times as far down: the face is likely one of them."""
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
    is_expected: bool = False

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

    def size_for(self, finding: Finding) -> int:
        """The size of gallery whose threshold it was held to."""
        return _size_for(finding.is_expected, self.gallery_size)


def _size_for(is_expected: bool, gallery_size: int) -> int:
    return AS_EXPECTED if is_expected else gallery_size


def merged(pieces: Iterable[Rankings]) -> Rankings:
    """The rankings of a whole gallery, from those of its pieces."""
    whole: dict[Basis, Ranking] = {}
    for rankings in pieces:
        for basis, ranking in rankings.items():
            whole[basis] = whole.get(basis, {}) | ranking
    return {basis: likeliest_first(strengths) for basis, strengths in whole.items()}


class Verifier:
    """Verifies one face against others, whose templates `load` fetches by key. An empty one is left out."""

    def __init__(
        self,
        method: Method[Any],
        load: Callable[[int], bytes],
        policy: Policy,
        gallery_size: int,
        expected: Collection[int] = (),
    ) -> None:
        if len(expected) > MOST_EXPECTED:
            raise ValueError("More ends are expected than the threshold allows for.")
        self._method, self._policy, self._expected = method, policy, set(expected)
        self._size = SEARCHES * gallery_size if expected else gallery_size
        # Neither may refer to `self`: in a cycle, the templates would wait for the garbage collector.
        self._load = loaded = cache(load)
        self._opened = cache(lambda key: method.open(loaded(key)))
        self._comparisons: dict[int, Compared] = {}

    def search(self, key: int, query: Any, *all_rankings: Rankings) -> Search:
        """Those of the expected ends come first."""
        candidates: list[int] = []
        for rankings, basis in product(all_rankings, self._method.bases):
            self._follow(query, basis, rankings.get(basis, {}), candidates)
        found = [
            self._judge(key, other, self._comparisons[other], other in self._expected) for other in candidates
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

    def _follow(self, query: Any, basis: Basis, ranking: Ranking, found: list[int]) -> None:
        """Verifies down the ranking until its budget of misses is spent, and adds to what is `found`."""
        is_expected = not self._expected.isdisjoint(ranking)
        depth, misses = self._method.depth(query, basis) * (EXPECTED_DEPTH if is_expected else 1), 0
        for other, strength in ranking.items():
            budget = max(PATIENCE * self._method.stands_out(basis, strength), 0 if found else depth)
            if misses >= budget:
                break
            if other in found or not self._load(other):
                continue
            # Under heavy mud the rings may pick a face that only its surface can prove. Round a misplaced
            # pith it is the other way about, but rings cost more, so only the likeliest gets that try.
            bases = (self._method.bases[0], basis) if misses or found else self._method.bases
            score = self._hasty_score(query, other, bases)
            if self._verdict(score, other in self._expected) is not Verdict.NO_MATCH:
                found.append(other)
            elif score >= NEAR_MISS and not found:
                depth = len(ranking)
            else:
                misses += 1

    def _hasty_score(self, query: Any, other: int, bases: Iterable[Basis]) -> float:
        """The best on these bases, or the first that makes a finding."""
        if other not in self._comparisons:
            self._comparisons[other] = self._compare(query, other)
        best = 0.0
        for basis in dict.fromkeys(bases):
            if self._verdict(best, other in self._expected) is Verdict.NO_MATCH:
                best = max(best, self._comparisons[other].score(basis, hasty=True))
        return best

    def _compare(self, opened: Any, other: int) -> Compared:
        return self._method.compare(opened, self._opened(other), self._policy.calibration)

    def _judge(self, first: int, second: int, comparison: Compared, is_expected: bool = False) -> Finding:
        evidence = comparison.evidence()
        return Finding(first, second, evidence, self._verdict(evidence.score, is_expected), is_expected)

    def _verdict(self, score: float, is_expected: bool) -> Verdict:
        return self._policy.verdict(score, _size_for(is_expected, self._size))
