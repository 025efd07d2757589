"""Compares two faces, whether they are one cut, a new cut or mirror images."""

from collections.abc import Collection
from dataclasses import dataclass

from endgrain.domain import Basis, Evidence, Relation
from endgrain.matching.calibration import Calibration
from endgrain.matching.rings import RingFit, fit_rings
from endgrain.matching.surface import SurfaceFit, fit_surface
from endgrain.matching.template import Template

CERTAIN = 30
"""A surface score beyond any threshold, which makes the rings' opinion needless."""


@dataclass(frozen=True)
class Comparison:
    surface: SurfaceFit | None
    rings: RingFit | None

    @property
    def agreements(self) -> dict[Basis, float]:
        fits = {Basis.SURFACE: self.surface, Basis.RINGS: self.rings}
        return {basis: fit.agreement if fit else 0.0 for basis, fit in fits.items()}

    def evidence(self, calibration: Calibration) -> Evidence:
        scores = {basis: calibration.score(basis, agreement) for basis, agreement in self.agreements.items()}
        measures = {f"{basis}_agreement": agreement for basis, agreement in self.agreements.items()}
        if self.surface:
            measures["keypoints"] = self.surface.inliers
            measures["surface_correlation"] = self.surface.correlation
            measures["unmoved"] = int(self.surface.unmoved)
        if self.rings:
            measures["ring_correlation"] = self.rings.correlation
        basis = max(scores, key=lambda basis: scores[basis])
        # Rings agree on one cut too, so any real sign of a shared surface names the relation.
        if self.rings is None or basis is Basis.SURFACE or scores[Basis.SURFACE] >= 5:
            relation = Relation.SAME_CUT
        else:
            relation = Relation.MIRRORED if self.rings.mirrored else Relation.NEW_CUT
        rounded = {name: round(value, 3) for name, value in measures.items()}
        return Evidence(round(scores[basis], 2), basis, relation, rounded)


def compare(
    first: Template, second: Template, calibration: Calibration, bases: Collection[Basis] = tuple(Basis)
) -> Comparison:
    first, second = in_order(first, second)
    surface = fit_surface(first, second) if Basis.SURFACE in bases else None
    settled = surface is not None and calibration.score(Basis.SURFACE, surface.agreement) >= CERTAIN
    return Comparison(surface, fit_rings(first, second) if Basis.RINGS in bases and not settled else None)


def in_order(first: Template, second: Template) -> tuple[Template, Template]:
    """The fits are not quite symmetric. A fixed order makes a pair's score the same whichever came first."""
    return (first, second) if first.polar.tobytes() <= second.polar.tobytes() else (second, first)
