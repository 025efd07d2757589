"""Whether a position lies in a site's plot."""

from typing import Any

from endgrain.basics.domain import HOST
from endgrain.custody.common.plots import DEFAULT_MARGIN_M, LARGEST_POINT_PLOT_HA, metres_outside
from endgrain.custody.linking.sightings import Position
from endgrain.db.rows import SiteRow


def is_approved(site: SiteRow | None) -> bool:
    """Whether it has a plot that the host has entered or accepted."""
    return bool(site and site.plot and (site.organisation == HOST or site.approved_by))


def holds(site: SiteRow, position: Position) -> bool:
    """Without the site's margin, which only keeps an honest photo from being flagged."""
    whole: dict[str, Any] = {"plot": site.plot, "area_ha": site.area_ha}
    return any(
        metres_outside(
            each["plot"], min(each["area_ha"] or LARGEST_POINT_PLOT_HA, LARGEST_POINT_PLOT_HA), *position
        )
        == 0
        for each in site.parcels or [whole]
    )


def metres_beyond_margin(site: SiteRow, position: Position) -> float | None:
    """How far outside the site's plot it is, if that is more than the site allows."""
    metres = metres_outside(site.plot, site.area_ha, *position) if site.plot else 0
    return metres if metres > (DEFAULT_MARGIN_M if site.margin_m is None else site.margin_m) else None
