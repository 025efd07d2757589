"""Searches the faces seen so far for one more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from typing import Any

from endgrain.domain import Basis, Evidence, Verdict
from endgrain.matching.grouping import Link
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import Agreements, Compared, Index, Method
from endgrain.matching.policy import Policy

PATIENCE = 3
"""A shortlist is followed until this many of its faces have come to nothing."""
RIVALS = 6
"""How many of a face's matches are compared with each other, to learn whether they are one log."""
RECENT = 16
"""Templates that stay open, since a face is searched and added at about the same time."""


@dataclass(frozen=True)
class Finding:
    first: int
    second: int
    evidence: Evidence
    verdict: Verdict

    @property
    def link(self) -> Link:
        return Link(self.first, self.second, self.evidence.score, self.verdict, self.evidence.relation)


@dataclass(frozen=True)
class Search:
    findings: list[Finding]
    """Matches and reviews, best first. Those between two of the face's matches come last."""
    best_score: float
    gallery_size: int
    compared: dict[int, Agreements]


class Gallery:
    """`load` fetches templates by key; keys grow with each face added."""

    def __init__(
        self, load: Callable[[Sequence[int]], Mapping[int, bytes]], method: Method[Any] = KEYPOINTS
    ) -> None:
        self._load, self._method, self._open = load, method, lru_cache(RECENT)(method.open)
        self.indexes: dict[Basis, Index[Any]] = {basis: method.index(basis) for basis in method.bases}
        self.keys: set[int] = set()

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, key: int, template: bytes) -> None:
        if key not in self.keys:
            for index in self.indexes.values():
                index.add(key, self._open(template))
            self.keys.add(key)

    def search(self, key: int, template: bytes, policy: Policy, exclude: Collection[int] = ()) -> Search:
        """Compares a face with the likeliest of those with lower keys."""
        query, size = self._open(template), len(self) - (key in self.keys)
        opened = cache(lambda other: self._open(self._load([other])[other]))
        comparisons: dict[int, Compared] = {}

        def is_candidate(other: int, picked_by: Basis) -> bool:
            if other not in comparisons:
                comparisons[other] = self._method.compare(query, opened(other), policy.calibration)
            # Under heavy mud the rings may pick a face that only its surface can prove.
            score = max(comparisons[other].score(basis) for basis in (self._method.bases[0], picked_by))
            return policy.verdict(score, size) is not Verdict.NO_MATCH

        def judge(first: int, second: int, comparison: Compared) -> Finding:
            evidence = comparison.evidence()
            return Finding(first, second, evidence, policy.verdict(evidence.score, size))

        candidates = self._follow_shortlists(query, key, exclude, is_candidate)
        found = [judge(key, other, comparisons[other]) for other in candidates]
        found.sort(key=lambda finding: -finding.evidence.score)
        matches = [finding.second for finding in found if finding.verdict is Verdict.MATCH][:RIVALS]
        for first, second in combinations(matches, 2):
            found.append(
                judge(first, second, self._method.compare(opened(first), opened(second), policy.calibration))
            )
        compared = {other: comparison.agreements for other, comparison in comparisons.items()}
        return Search(
            findings=[finding for finding in found if finding.verdict is not Verdict.NO_MATCH],
            best_score=round(max(map(policy.calibration.best, compared.values()), default=0.0), 2),
            gallery_size=size,
            compared=compared,
        )

    def _follow_shortlists(
        self, query: Any, below: int, exclude: Collection[int], is_candidate: Callable[[int, Basis], bool]
    ) -> list[int]:
        candidates: list[int] = []
        for basis, index in self.indexes.items():
            misses = 0
            for other in index.shortlist(query, below, exclude):
                if other in candidates:
                    continue
                if is_candidate(other, basis):
                    candidates.append(other)
                elif (misses := misses + 1) == PATIENCE:
                    break
        return candidates
