"""The default method: keypoints vote for a shortlist, and then the surface or the rings must agree."""

from endgrain.domain import Basis
from endgrain.matching.calibration import SHIPPED, Calibration
from endgrain.matching.compare import Comparison
from endgrain.matching.index import VotingIndex
from endgrain.matching.method import Method
from endgrain.matching.template import BASES, Template


class KeypointMethod(Method[Template]):
    bases = BASES
    calibration = SHIPPED

    def open(self, template: bytes) -> Template:
        return Template.from_bytes(template)

    def compare(self, first: Template, second: Template, calibration: Calibration) -> Comparison:
        return Comparison(first, second, calibration)

    def index(self, basis: Basis) -> VotingIndex:
        return VotingIndex(basis)


KEYPOINTS = KeypointMethod()
