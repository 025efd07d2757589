"""An objection to a plot: what was found, and the sentence that follows from it."""

from pydantic import BaseModel, Field, computed_field

from endgrain.basics.text import _
from endgrain.custody.common.plots import Geometry
from endgrain.custody.land.words import LayerKind, ObjectionKind


class Objection(BaseModel):
    kind: ObjectionKind
    hectares: float = Field(description="How much of the plot it concerns")
    share: float = Field(description="The same, as a part of the plot from 0 to 1")
    geometry: Geometry | None = Field(None, description="That ground as simplified GeoJSON, for a map")
    site: str | None = Field(None, description="For `overlap`: the other site")
    same_owner: bool | None = Field(None, description="For `overlap`: one organisation owns both")
    layer: str | None = None
    layer_kind: LayerKind | None = None
    is_partial: bool = Field(False, description="For `layer`: there was too much to measure it all")
    country: str | None = Field(None, description="For `outside_country`: the one that is stated")
    found_in: list[str] = Field([], description="The countries where that ground lies. Empty at sea")
    limit_ha: float | None = Field(None, description="For `very_large`")
    across_km: float | None = Field(None, description="For `far_flung`")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        """In the reader's language."""
        percent = "<1" if self.share < 0.01 else f"{100 * self.share:.0f}"
        area = f"{self.hectares:,.{2 if self.hectares < 1 else 1}f}"
        part = _("%(area)s ha (%(percent)s%%)") % {"area": area, "percent": percent}
        return self._sentence() % {
            "part": _("at least %(part)s") % {"part": part} if self.is_partial else part,
            "area": area,
            "limit": f"{self.limit_ha or 0:,.0f}",
            "across": f"{self.across_km or 0:,.0f}",
            "site": self.site,
            "layer": self.layer,
            "country": self.country,
            "found_in": ", ".join(self.found_in),
        }

    def _sentence(self) -> str:
        match self.kind:
            case ObjectionKind.VERY_LARGE:
                return _("It covers %(area)s ha, where a single harvest is taken to be at most %(limit)s ha.")
            case ObjectionKind.FAR_FLUNG:
                return _("It is %(across)s km across. A part of it may be too small to see on the map.")
            case ObjectionKind.OUTSIDE_COUNTRY if self.found_in:
                return _("It is said to lie in %(country)s, but has %(part)s in %(found_in)s.")
            case ObjectionKind.OUTSIDE_COUNTRY:
                return _("It is said to lie in %(country)s, but has %(part)s at sea.")
            case ObjectionKind.NO_COUNTRY if self.found_in:
                return _("It names no country for %(part)s. The map puts that in %(found_in)s.")
            case ObjectionKind.NO_COUNTRY:
                return _("It names no country for %(part)s. The map shows no land there.")
            case ObjectionKind.OVERLAP if self.same_owner:
                return _("It shares %(part)s with %(site)s, which has the same owner.")
            case ObjectionKind.OVERLAP:
                return _("It shares %(part)s with %(site)s, which has another owner.")
            case ObjectionKind.LAYER if self.layer_kind is LayerKind.PROTECTED:
                return _("It has %(part)s in the protected areas of %(layer)s.")
            case ObjectionKind.LAYER:
                return _("It has %(part)s of forest loss according to %(layer)s.")
