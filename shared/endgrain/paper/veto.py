"""The paper's decision, with a veto: a pair that the embedding accepts must also pass the default's check.

The paper accepts at its equal error rate. That is a wrong link in every few dozen pairs, where a gallery
can afford one in ten million, and no distance that true pairs reach is so rare.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis, Evidence, Relation
from endgrain.matching.calibration import SHIPPED, Calibration, Tail
from endgrain.matching.compare import Comparison
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import Agreements, Index, KeyRange, Method, Ranking
from endgrain.paper.distances import WIDTH, ExactIndex, squared_distance
from endgrain.vision.template import BASES, Template

AS_IT_IS = Calibration(tails={Basis.EMBEDDING: Tail(start=1, rarity=1, decade=1)}, pairs=SHIPPED.pairs)
"""The agreement of an accepted pair is the check's score, which is calibrated already."""


class Checked:
    def __init__(self, first: Template, second: Template, accepts: float, calibration: Calibration) -> None:
        self._distance = squared_distance(_embedding_of(first), _embedding_of(second))
        self._check = Comparison(first, second, SHIPPED) if self._distance <= accepts else None
        self._calibration = calibration
        self.agreements: Agreements = {}

    def score(self, basis: Basis, hasty: bool = False) -> float:
        found = max(self._check.score(each, hasty) for each in BASES) if self._check else 0.0
        self.agreements[basis] = found
        return self._calibration.score(basis, found)

    def evidence(self) -> Evidence:
        found = self._check.evidence() if self._check else Evidence(0, Basis.EMBEDDING, Relation.SAME_CUT, {})
        self.agreements[Basis.EMBEDDING] = found.score
        score = round(self._calibration.best(self.agreements), 2)
        own = {f"{Basis.EMBEDDING}_agreement": found.score, "squared_distance": round(self._distance, 4)}
        return replace(found, score=score, measures={**found.measures, **own})


class NearestIndex(Index[Template]):
    def __init__(self) -> None:
        self._embeddings = ExactIndex()

    def add(self, key: int, template: Template) -> None:
        self._embeddings.add(key, _embedding_of(template))

    @classmethod
    def rank(cls, pieces: Sequence[Self], template: Template, scope: KeyRange) -> Ranking:
        return ExactIndex.rank([piece._embeddings for piece in pieces], _embedding_of(template), scope)


class VetoMethod(Method[Template]):
    bases = (Basis.EMBEDDING,)
    embedding_width = WIDTH
    calibration = AS_IT_IS

    def __init__(self, accepts: float) -> None:
        self._accepts = accepts

    def open(self, template: bytes) -> Template:
        return KEYPOINTS.open(template)

    def compare(self, first: Template, second: Template, calibration: Calibration) -> Checked:
        return Checked(first, second, self._accepts, calibration)

    def index(self, basis: Basis) -> NearestIndex:
        return NearestIndex()

    def embedding(self, template: bytes) -> list[float]:
        return list(_embedding_of(self.open(template)).tolist())


def _embedding_of(template: Template) -> Array:
    assert template.embedding is not None
    return template.embedding
