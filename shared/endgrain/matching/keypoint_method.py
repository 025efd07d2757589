"""The default method: codes and sketches rank the gallery, and then the surface or the rings must agree."""

from functools import lru_cache

from endgrain.basics.domain import Basis
from endgrain.matching.calibration import SHIPPED, Calibration
from endgrain.matching.compare import Comparison
from endgrain.matching.method import Index, Method
from endgrain.vision.template import BASES, Template

STANDING_OUT = {Basis.SURFACE: 0.8, Basis.RINGS: 0.6}
"""The strength that about one pair of different logs in a thousand reaches."""
SURFACE_DEPTH, HIDDEN_DEPTH = 3, 15
"""Hard light may leave a true surface no more votes than chance, and one is soon verified. A face that may be
half hidden can rank its true partner below any that are distorted alike."""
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

    def index(self, basis: Basis) -> Index[Template]:
        from endgrain.matching.index import CodeIndex  # it takes half a second, and `compare` needs none

        return CodeIndex(basis)

    def stands_out(self, basis: Basis, strength: float) -> bool:
        return strength >= STANDING_OUT[basis]

    def depth(self, query: Template, basis: Basis) -> int:
        if basis is not Basis.SURFACE:
            return 1
        return HIDDEN_DEPTH if query.completions else SURFACE_DEPTH


KEYPOINTS = KeypointMethod()
