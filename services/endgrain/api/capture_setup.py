"""What a phone is told, so that it can work with no signal."""

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from endgrain.access.tokens import Token
from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.plots import DEFAULT_MARGIN_M, Polygons, as_polygons
from endgrain.custody.common.words import Role
from endgrain.db.custody_tables import deliveries, sites
from endgrain.queues.leaf_models import active_model_or_none
from endgrain.vision import aim, patch, quality

MOST_SITES, MOST_DELIVERIES = 10_000, 100


class Limits(BaseModel):
    """The server's own quality gates, and what their measures need."""

    smallest_width: int = quality.SMALLEST_WIDTH
    widths: tuple[int, int] = quality.WIDTHS
    least_sharpness: tuple[float, float] = quality.LEAST_SHARPNESS
    least_evenness: float = quality.LEAST_EVENNESS
    surely_still: float = quality.SURELY_STILL
    least_brightness: int = quality.LEAST_BRIGHTNESS
    most_tilt: int = quality.MOST_TILT
    most_cut_off: float = quality.MOST_CUT_OFF
    least_share: float = aim.LEAST_SHARE
    usual_aim: float = aim.USUAL_AIM
    most_off_centre: float = aim.MOST_OFF_CENTRE
    detail_scales: tuple[float, float, float] = quality.DETAIL_SCALES
    patch_per_face: float = patch.SIDE / (2 * patch.RADIUS)
    coarsest_position_m: float = DEFAULT_MARGIN_M


class Plot(BaseModel):
    name: str
    polygons: Polygons


class PhoneSetup(BaseModel):
    who: str
    organisation: str
    stages: list[Stage]
    """Those that it may take photos for. A buyer's inspector has `stump`, and a supplier's has none."""
    takes_leaves: bool = False
    """It is a forester's, and a leaf model is active."""
    limits: Limits = Limits()
    sites: list[Plot] = []
    deliveries: list[str] = []


def stages_of(token: Token) -> list[Stage]:
    offered = (Stage.FOREST, Stage.SAWMILL, Stage.YARD, Stage.STUMP)
    return [stage for stage in offered if stage in token.stages]


def setup_for(connection: Connection, token: Token) -> PhoneSetup:
    setup = PhoneSetup(who=token.name, organisation=token.organisation, stages=stages_of(token))
    if Stage.STUMP in setup.stages:
        setup.sites = _plots(connection, sites.c.plot.is_not(None))  # all that its organisation may see
        return setup
    if token.role is Role.FORESTER:
        setup.sites = _plots(connection, sites.c.organisation == token.organisation)
        setup.takes_leaves = active_model_or_none(connection) is not None
    if setup.stages:
        receiver = func.coalesce(deliveries.c.receiver, HOST)
        party = deliveries.c.organisation if token.role is Role.FORESTER else receiver
        latest = select(deliveries.c.name).where(party == token.organisation).order_by(deliveries.c.id.desc())
        setup.deliveries = list(connection.scalars(latest.limit(MOST_DELIVERIES)))
    return setup


def _plots(connection: Connection, which: ColumnElement[bool]) -> list[Plot]:
    rows = connection.execute(select(sites).where(which).order_by(sites.c.name).limit(MOST_SITES))
    return [Plot(name=row.name, polygons=as_polygons(row.plot, row.area_ha)) for row in rows]
