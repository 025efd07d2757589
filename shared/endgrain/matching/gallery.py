"""Searches the faces seen so far for one more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations

import faiss

from endgrain.domain import Basis, Evidence, Verdict
from endgrain.matching.compare import Comparison, compare
from endgrain.matching.index import VotingIndex
from endgrain.matching.policy import Policy
from endgrain.matching.template import Template

PATIENCE = {Basis.SURFACE: 2, Basis.RINGS: 3}
"""A shortlist is followed until this many of its faces have come to nothing."""
LONGEST_SHORTLIST = 16
RIVALS = 6
"""How many of a face's matches are compared with each other, to learn whether they are one log."""


@dataclass(frozen=True)
class Finding:
    first: int
    second: int
    evidence: Evidence
    verdict: Verdict


@dataclass(frozen=True)
class Search:
    findings: list[Finding]
    """Matches and reviews. Some are between two of the face's matches."""
    best_score: float
    gallery_size: int
    compared: dict[int, Comparison]


class Gallery:
    """An index in memory. `load` fetches templates by key; keys grow with each face added."""

    def __init__(self, load: Callable[[Sequence[int]], Mapping[int, bytes]]) -> None:
        faiss.omp_set_num_threads(1)  # one search is too small to share out
        self._load = load
        self._indexes = {basis: VotingIndex(basis) for basis in Basis}
        self._keys: set[int] = set()

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: int, template: bytes) -> None:
        if key not in self._keys:
            opened = Template.from_bytes(template)
            for index in self._indexes.values():
                index.add(key, opened)
            self._keys.add(key)

    def search(self, key: int, template: bytes, policy: Policy, exclude: Collection[int] = ()) -> Search:
        """Compares a face with the likeliest of those with lower keys."""
        query, size = Template.from_bytes(template), min(len(self), key)
        opened: dict[int, Template] = {}
        compared: dict[int, Comparison] = {}
        found: dict[int, Finding] = {}

        def judge(first: int, second: int, comparison: Comparison) -> Finding:
            evidence = comparison.evidence(policy.calibration)
            return Finding(first, second, evidence, policy.verdict(evidence.score, size))

        for basis, index in self._indexes.items():
            votes = {
                other: count
                for other, count in index.votes(query).items()
                if other < key and other not in exclude
            }
            misses = 0
            for other in nlargest(LONGEST_SHORTLIST, votes, key=votes.__getitem__):
                if other not in compared:
                    opened[other] = Template.from_bytes(self._load([other])[other])
                    compared[other] = compare(query, opened[other], policy.calibration)
                    found[other] = judge(key, other, compared[other])
                misses += found[other].verdict is Verdict.NO_MATCH
                if misses == PATIENCE[basis]:
                    break
        ranked = sorted(found.values(), key=lambda finding: -finding.evidence.score)
        matches = [finding.second for finding in ranked if finding.verdict is Verdict.MATCH][:RIVALS]
        among = [
            judge(a, b, compare(opened[a], opened[b], policy.calibration))
            for a, b in combinations(matches, 2)
        ]
        findings = [finding for finding in ranked + among if finding.verdict is not Verdict.NO_MATCH]
        return Search(findings, ranked[0].evidence.score if ranked else 0.0, size, compared)
