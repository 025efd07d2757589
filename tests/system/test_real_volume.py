"""A real bundle of poles, through the real steps."""

import pytest

from endgrain.access.organisations import Organisation, add_organisation
from endgrain.basics.domain import Stage
from endgrain.custody.approvals.plots import approve_sites
from endgrain.custody.common.records import Delivery, Lot, Site
from endgrain.custody.common.words import OriginGrade, Role
from endgrain.custody.linking.settling import writing
from endgrain.custody.registry.catalogue import save_deliveries, save_sites
from endgrain.custody.reports.accounts import accounting
from endgrain.custody.reports.statement import GapKind, statement
from endgrain.custody.reports.wood import Scope
from endgrain.db.actors import Actor
from endgrain.imaging.metadata import Capture
from harness import Bench
from trade import NORTH, plot


def test_an_honest_pile_is_attested_and_the_rest_is_named(bench, shared_data):
    database, folder = bench.backend.database, shared_data / "logs" / "bundle"
    with writing(database, "manager") as connection:
        add_organisation(connection, Organisation(name="Nordskog", receives=False))
    supplier = Bench(bench.backend.acting_as(Actor("forester", "Nordskog", role=Role.SUPPLIER)))
    note = Delivery(name="D-1", site="Ridge", log_count=95, lots=[Lot(species="pine", volume_m3=12)])
    with writing(supplier.backend.database, "forester") as connection:
        save_sites(connection, [Site(name="Ridge", plot=plot(NORTH), country="SE")])
        save_deliveries(connection, [note])
    with writing(database, "manager", "seen on the map") as connection:
        approve_sites(connection, ["Nordskog/Ridge"])
    supplier.send((folder / "near.jpg").read_bytes(), site="Ridge", device=Capture(None, *NORTH))
    bench.finish()
    bench.send((folder / "far.jpg").read_bytes(), Stage.SAWMILL, delivery="D-1")
    bench.finish()

    with accounting(database) as connection:
        stated = statement(connection, Scope())
    attested = stated.total.grades[OriginGrade.ATTESTED].volume_m3
    assert attested >= 10.5
    rest = (GapKind.UNSEEN, GapKind.NO_ORIGIN, GapKind.NOT_PROVEN)
    named = sum(gap.amount.volume_m3 for gap in stated.not_covered if gap.kind in rest)
    assert attested + named == pytest.approx(12)
