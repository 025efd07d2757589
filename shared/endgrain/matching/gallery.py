"""The faces seen so far, indexed in memory."""

from collections.abc import Callable, Sequence
from typing import Any

from endgrain.basics.domain import Basis
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import Index, KeyRange, Method, Rankings
from endgrain.matching.policy import Policy
from endgrain.matching.search import Search, Verifier


class Gallery:
    """Keys grow with each face added."""

    def __init__(self, method: Method[Any] = KEYPOINTS) -> None:
        self._method = method
        self.indexes: dict[Basis, Index[Any]] = {basis: method.index(basis) for basis in method.bases}
        self.size = 0

    def add(self, key: int, template: bytes) -> None:
        opened = self._method.open(template)
        for index in self.indexes.values():
            index.add(key, opened)
        self.size += 1

    def search(self, key: int, template: bytes, load: Callable[[int], bytes], policy: Policy) -> Search:
        """Compares a face with the likeliest of those with lower keys, whose templates `load` fetches."""
        query = self._method.open(template)
        rankings = rank([self], query, KeyRange(0, key))
        return Verifier(self._method, load, policy, self.size).search(key, query, rankings)


def rank(pieces: Sequence[Gallery], query: Any, scope: KeyRange) -> Rankings:
    """As if the pieces were one gallery."""
    return {
        basis: index.rank([piece.indexes[basis] for piece in pieces], query, scope)
        for basis, index in (pieces[0].indexes.items() if pieces else ())
    }
