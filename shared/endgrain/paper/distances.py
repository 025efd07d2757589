"""Embeddings, compared by squared Euclidean distance. An embedder from 0.1.0 links by that alone."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import Self

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis, Evidence, Relation
from endgrain.matching.calibration import Calibration, Tail
from endgrain.matching.method import RANKED, Agreements, Index, KeyRange, Method, Ranking

WIDTH = 256
VALUE = np.dtype("<f4")
FAR = 100.0
"""Beyond the distances between logs, which a margin of 1 keeps to a few tens."""
UNCALIBRATED = Calibration(tails={Basis.EMBEDDING: Tail(start=1000, rarity=1, decade=1)}, pairs=1)
"""Ranks pairs, and links none."""


def as_template(embedding: Array) -> bytes:
    return embedding.astype(VALUE).tobytes()


def agreements(first: Array, second: Array) -> Agreements:
    """The chance of a near miss is a power of its distance, so the logarithm has an exponential tail."""
    return {Basis.EMBEDDING: float(np.log1p(FAR / (squared_distance(first, second) + 1e-6)))}


def squared_distance(first: Array, second: Array) -> float:
    return float(np.square(first - second).sum())


class Distance:
    def __init__(self, first: Array, second: Array, calibration: Calibration) -> None:
        self.agreements, self._distance = agreements(first, second), squared_distance(first, second)
        self._calibration = calibration

    def score(self, basis: Basis, hasty: bool = False) -> float:
        return self._calibration.score(basis, self.agreements[basis])

    def evidence(self) -> Evidence:
        score, measures = self.score(Basis.EMBEDDING), {"squared_distance": round(self._distance, 4)}
        return Evidence(round(score, 2), Basis.EMBEDDING, Relation.SAME_CUT, measures)


class ExactIndex(Index[Array]):
    def __init__(self) -> None:
        self._embeddings: dict[int, Array] = {}

    def add(self, key: int, template: Array) -> None:
        self._embeddings[key] = template

    @classmethod
    def rank(cls, pieces: Sequence[Self], template: Array, scope: KeyRange) -> Ranking:
        distances = (
            (squared_distance(template, other), key)
            for piece in pieces
            for key, other in piece._embeddings.items()
            if scope.holds(key)
        )
        return {key: -distance for distance, key in nsmallest(RANKED, distances)}


class DistanceMethod(Method[Array]):
    bases = (Basis.EMBEDDING,)
    embedding_width = WIDTH

    def __init__(self, calibration: Calibration = UNCALIBRATED) -> None:
        self.calibration = calibration

    def open(self, template: bytes) -> Array:
        return np.frombuffer(template, VALUE)

    def compare(self, first: Array, second: Array, calibration: Calibration) -> Distance:
        return Distance(first, second, calibration)

    def index(self, basis: Basis) -> ExactIndex:
        return ExactIndex()

    def embedding(self, template: bytes) -> list[float]:
        return list(self.open(template).tolist())
