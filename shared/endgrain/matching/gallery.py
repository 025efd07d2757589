"""Searches the faces seen so far for one more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import faiss

from endgrain.domain import Basis, Evidence, Relation, Verdict
from endgrain.matching.compare import Agreements, Comparison
from endgrain.matching.grouping import Link
from endgrain.matching.index import VotingIndex
from endgrain.matching.policy import Policy
from endgrain.matching.template import Template

PATIENCE = 3
"""A shortlist is followed until this many of its faces have come to nothing."""
RIVALS = 6
"""How many of a face's matches are compared with each other, to learn whether they are one log."""


@dataclass(frozen=True)
class Finding:
    first: int
    second: int
    evidence: Evidence
    verdict: Verdict

    @property
    def link(self) -> Link:
        mirrored = self.evidence.relation is Relation.MIRRORED
        return Link(self.first, self.second, self.evidence.score, self.verdict, mirrored)


@dataclass(frozen=True)
class Search:
    findings: list[Finding]
    """Matches and reviews, best first. Those between two of the face's matches come last."""
    best_score: float
    gallery_size: int
    compared: dict[int, Agreements]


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

    def write(self, folder: Path) -> None:
        for basis, index in self._indexes.items():
            index.write(folder / basis)

    def read(self, folder: Path, keys: Collection[int]) -> None:
        """Takes the place of all that was added. `keys` are those that the written gallery held."""
        self._indexes = {basis: VotingIndex.read(basis, folder / basis) for basis in Basis}
        self._keys = set(keys)

    def search(self, key: int, template: bytes, policy: Policy, exclude: Collection[int] = ()) -> Search:
        """Compares a face with the likeliest of those with lower keys."""
        query, size = Template.from_bytes(template), len(self) - (key in self._keys)
        opened: dict[int, Template] = {}
        comparisons: dict[int, Comparison] = {}
        found: dict[int, Finding] = {}

        def judge(first: int, second: int, comparison: Comparison) -> Finding:
            evidence = comparison.evidence()
            return Finding(first, second, evidence, policy.verdict(evidence.score, size))

        for basis, index in self._indexes.items():
            misses = 0
            for other in index.shortlist(query, key, exclude):
                if other not in opened:
                    opened[other] = Template.from_bytes(self._load([other])[other])
                    comparisons[other] = Comparison(query, opened[other], policy.calibration)
                if other in found:
                    continue
                # Under heavy mud the rings may pick a face that only its surface can prove.
                score = max(comparisons[other].score(each) for each in (Basis.SURFACE, basis))
                if policy.verdict(score, size) is not Verdict.NO_MATCH:
                    found[other] = judge(key, other, comparisons[other])
                elif (misses := misses + 1) == PATIENCE:
                    break
        ranked = sorted(found.values(), key=lambda finding: -finding.evidence.score)
        matches = [finding.second for finding in ranked if finding.verdict is Verdict.MATCH][:RIVALS]
        among = [
            judge(a, b, Comparison(opened[a], opened[b], policy.calibration))
            for a, b in combinations(matches, 2)
        ]
        compared = {other: comparison.agreements for other, comparison in comparisons.items()}
        return Search(
            findings=[finding for finding in ranked + among if finding.verdict is not Verdict.NO_MATCH],
            best_score=round(max(map(policy.calibration.best, compared.values()), default=0.0), 2),
            gallery_size=size,
            compared=compared,
        )
