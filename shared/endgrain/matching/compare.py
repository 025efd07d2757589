"""Compares two faces, whether they are one cut, a new cut or mirror images."""

from endgrain.basics.domain import COPY, Basis, Evidence, Relation
from endgrain.matching.calibration import Calibration
from endgrain.matching.copies import is_copy
from endgrain.matching.flips import fit_flipped_copy, flipped
from endgrain.matching.method import Agreements
from endgrain.matching.rings import RingFit, fit_rings
from endgrain.matching.surface import SurfaceFit, fit_surface
from endgrain.vision.template import Template

CERTAIN = 15
"""A surface score beyond any threshold, which makes the rings' opinion needless. Set by hand."""
SHARED_SURFACE = 10
"""Rings agree on one cut too, so a surface score of this much names the relation whichever scores higher. Set
by hand."""
WORTH_A_LOOK = 3
"""No copy scores below this. Set by hand, under the score for review, so that other pairs skip the check."""
HOPELESS_LEAD = {Basis.SURFACE: 0.2, Basis.RINGS: 0.7}
"""Most pairs of different logs stay below these. True pairs that reach review lead by far more. Set by hand,
to save time."""


class Comparison:
    """Each basis is examined once, and only when asked for."""

    def __init__(self, first: Template, second: Template, calibration: Calibration) -> None:
        # The fits are not quite symmetric. A fixed order makes the score the same whichever face came first.
        self.swapped = first.grain.tobytes() > second.grain.tobytes()
        self.first, self.second = (second, first) if self.swapped else (first, second)
        self.surface: SurfaceFit | None = None
        self.rings: RingFit | None = None
        self.agreements: Agreements = {}
        self._calibration, self._is_flipped_copy = calibration, False

    def score(self, basis: Basis, hasty: bool = False) -> float:
        if basis not in self.agreements:
            fit: SurfaceFit | RingFit | None
            least_lead = HOPELESS_LEAD[basis] if hasty else 0
            if basis is Basis.SURFACE:
                fit = self.surface = self._fit_surface(least_lead)
            else:
                fit = self.rings = fit_rings(self.first, self.second, least_lead)
            if hasty and fit is None:
                return 0
            self.agreements[basis] = fit.agreement if fit else 0.0
        return self._calibration.score(basis, self.agreements[basis])

    def evidence(self) -> Evidence:
        surface = self.score(Basis.SURFACE)
        by_rings = surface < CERTAIN and self.score(Basis.RINGS) > surface
        basis, relation = Basis.RINGS if by_rings else Basis.SURFACE, Relation.SAME_CUT
        if self._is_flipped_copy:
            relation = Relation.MIRRORED
        elif by_rings and self.rings and surface < SHARED_SURFACE:
            relation = Relation.MIRRORED if self.rings.mirrored else Relation.NEW_CUT
        measures = {f"{each}_agreement": agreement for each, agreement in self.agreements.items()}
        if self.surface:
            measures["keypoints"] = self.surface.inliers
            measures["surface_correlation"] = self.surface.correlation
            measures["unmoved"] = int(self.surface.unmoved)
        if self.rings:
            measures["ring_correlation"] = self.rings.correlation
        measures[COPY] = int(self.score(basis) >= WORTH_A_LOOK and self._is_copy(relation))
        rounded = {name: round(value, 3) for name, value in measures.items()}
        return Evidence(round(self.score(basis), 2), basis, relation, rounded)

    def _fit_surface(self, least_lead: float) -> SurfaceFit | None:
        def score_of(fit: SurfaceFit | None) -> float:
            return self._calibration.score(Basis.SURFACE, fit.agreement) if fit else 0

        plain = fit_surface(self.first, self.second, least_lead)
        if score_of(plain) >= SHARED_SURFACE:
            return plain
        copy = fit_flipped_copy(flipped(self.first), self.second, HOPELESS_LEAD[Basis.SURFACE])
        self._is_flipped_copy = score_of(copy) >= max(score_of(plain), WORTH_A_LOOK)
        return copy if self._is_flipped_copy else plain

    def _is_copy(self, relation: Relation) -> bool:
        if relation is Relation.MIRRORED:  # the rings agree, so now every spot is worth a try
            return self._is_flipped_copy or bool(fit_flipped_copy(self.first.mirrored_surface(), self.second))
        return self.surface is not None and is_copy(self.first, self.second, self.surface.homography)
