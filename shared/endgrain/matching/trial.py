"""Runs labelled faces through the matcher, as the system would, and keeps every comparison."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, islice
from typing import Any, Protocol

import numpy as np

from endgrain.basics.domain import Stage
from endgrain.matching.gallery import Gallery
from endgrain.matching.grouping import group
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.links import Member, Placement
from endgrain.matching.method import Agreements, Method
from endgrain.matching.policy import Policy

Pair = tuple[int, int]
"""Two samples' places in the list, the lower first."""
Tracker = Callable[[Sequence[int], str], Iterable[int]]
"""Passes the numbers through, and may show progress under the given title."""
KEPT_OPEN = 300
"""Templates that stay unpacked between comparisons. Set by hand, as memory against time."""
DRAWS_PER_PAIR = 10
"""Some draws are of one log, or a pair in the wrong order. Set by hand, to leave plenty."""


class Known(Protocol):
    @property
    def log(self) -> str: ...
    @property
    def stage(self) -> Stage: ...
    @property
    def template(self) -> bytes | None: ...


@dataclass
class Trial:
    samples: Sequence[Known]
    policy: Policy
    track: Tracker = lambda numbers, _: numbers
    method: Method[Any] = KEYPOINTS
    searched: dict[Pair, Agreements] = field(default_factory=dict)
    """The comparisons that searches made."""

    def search(self) -> dict[int, Placement]:
        """Enrols the samples in their order, and groups them into logs."""
        templates = {key: sample.template for key, sample in enumerate(self.samples) if sample.template}
        gallery, links = Gallery(self.method), []
        for key in self.track(list(templates), "Searching"):
            search = gallery.search(key, templates[key], templates.__getitem__, self.policy)
            gallery.add(key, templates[key])
            self.searched |= {(other, key): found for other, found in search.compared.items()}
            links += [finding.link for finding in search.findings]
        return group((Member(key, key, self.samples[key].stage, f"{key:09}") for key in templates), links)

    def compare(self, pairs: Sequence[Pair], title: str) -> dict[Pair, Agreements]:
        """Compares pairs in full. One with a missing template has no agreement."""
        opened = lru_cache(maxsize=KEPT_OPEN)(self.method.open)
        found, ordered = {}, sorted(pairs)
        for number in self.track(range(len(ordered)), title):
            first, second = (self.samples[key].template for key in ordered[number])
            if first and second:
                comparison = self.method.compare(opened(first), opened(second), self.policy.calibration)
                comparison.evidence()
                found[ordered[number]] = comparison.agreements
            else:
                found[ordered[number]] = dict.fromkeys(self.method.bases, 0.0)
        return found

    def is_genuine(self, pair: Pair) -> bool:
        return self.samples[pair[0]].log == self.samples[pair[1]].log

    def genuine_pairs(self) -> list[Pair]:
        by_log = defaultdict(list)
        for key, sample in enumerate(self.samples):
            by_log[sample.log].append(key)
        return [pair for keys in by_log.values() for pair in combinations(keys, 2)]

    def impostor_pairs(self, most: int, stages: tuple[Stage, Stage] | None = None) -> list[Pair]:
        """All pairs of usable faces of different logs, or a seeded draw of `most` of them."""
        usable = [(key, sample.stage) for key, sample in enumerate(self.samples) if sample.template]
        ours, theirs = (
            [key for key, stage in usable if not stages or stage is stages[side]] for side in (0, 1)
        )
        total, one_pool = len(ours) * len(theirs), ours == theirs
        draws = np.random.default_rng(0).choice(total, min(total, DRAWS_PER_PAIR * most), replace=False)
        drawn = ((ours[draw // len(theirs)], theirs[draw % len(theirs)]) for draw in draws.tolist())
        pairs = ((min(a, b), max(a, b)) for a, b in drawn if a < b or not one_pool)
        return list(islice((pair for pair in pairs if not self.is_genuine(pair)), most))
