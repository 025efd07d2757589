"""The default method: keypoints vote for a shortlist, and then the surface or the rings must agree."""

from functools import lru_cache

from endgrain.basics.domain import Basis
from endgrain.matching.calibration import SHIPPED, Calibration
from endgrain.matching.compare import Comparison
from endgrain.matching.index import VotingIndex
from endgrain.matching.method import RANKED, Method, Ranking
from endgrain.vision.template import BASES, Template

STANDING_OUT = 2.5
"""A face stands out with so many times the votes of the last in a full ranking. Set by hand."""
CLOSE_BEHIND = 0.85
"""Times the votes of the first. Chance may put a few faces before a true one that has few votes."""
SURFACE_DEPTH = 3
"""Hard light may leave a true surface no more votes than chance, and one is soon compared."""
HIDDEN_DEPTH = 15
"""The steeply tilted oak's partner has ranked 14th. Each costs a try for every guess at the whole face. These
depths, and `CLOSE_BEHIND`, were set with the misses of the tests in docs/accuracy.md in view."""
KEPT_OPEN = 32
"""A face is opened to be searched for, and soon again to be added. Set by hand, as memory against time."""

_opened = lru_cache(KEPT_OPEN)(Template.from_bytes)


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
        """The face with the most votes, and any others that are close behind or stand out from the crowd."""
        crowd = min(ranking.values()) if len(ranking) == RANKED else 0
        close = CLOSE_BEHIND * max(ranking.values(), default=0)
        least = min(STANDING_OUT * crowd, close)
        return [key for place, (key, votes) in enumerate(ranking.items()) if not place or votes > least]

    def is_crowded(self, ranking: Ranking, key: int) -> bool:
        return ranking[key] * STANDING_OUT > max(ranking.values())

    def least_depth(self, query: Template, basis: Basis) -> int:
        """A face that may be half hidden can rank its true partner below any that are distorted alike."""
        if basis is not Basis.SURFACE:
            return 1
        return HIDDEN_DEPTH if query.completions else SURFACE_DEPTH


KEYPOINTS = KeypointMethod()
