"""The default method: keypoints vote for a shortlist, and then the surface or the rings must agree."""

from functools import lru_cache

from endgrain.domain import Basis
from endgrain.matching.calibration import SHIPPED, Calibration
from endgrain.matching.compare import Comparison
from endgrain.matching.index import VotingIndex
from endgrain.matching.method import RANKED, Method, Ranking
from endgrain.vision.template import BASES, Template

STANDING_OUT = 2.5
"""Times the votes of the last face in a full ranking."""

# A face is opened to be searched for, and soon again to be added.
_opened = lru_cache(32)(Template.from_bytes)


class KeypointMethod(Method[Template]):
    bases = BASES
    calibration = SHIPPED

    def open(self, template: bytes) -> Template:
        return _opened(template)

    def compare(self, first: Template, second: Template, calibration: Calibration) -> Comparison:
        return Comparison(first, second, calibration)

    def index(self, basis: Basis) -> VotingIndex:
        return VotingIndex(basis)

    def shortlist(self, ranking: Ranking) -> list[int]:
        """The face with the most votes, then any others that stand out from the crowd."""
        crowd = min(ranking.values()) if len(ranking) == RANKED else 0
        return [
            key
            for place, (key, votes) in enumerate(ranking.items())
            if not place or votes > STANDING_OUT * crowd
        ]


KEYPOINTS = KeypointMethod()
