"""Routes for totals of logs and volume, and for species."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from endgrain.api.as_jobs import as_job
from endgrain.api.downloads import download, file_name, scope_words, telling_closed
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.turns import REPORTING
from endgrain.custody.answers.spot_checks import AllChecks, all_checks
from endgrain.custody.closing.live import LiveTotals, live_totals
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.species import list_species
from endgrain.custody.common.words import Grouping, Right, SheetFormat
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry.catalogue import Saved, save_species
from endgrain.custody.reports.accounts import accounting
from endgrain.custody.reports.allowances import Allowance, allowances
from endgrain.custody.reports.months import MonthsQuery, SupplierMonths, supplier_months
from endgrain.custody.reports.sheets import write_allowances, write_totals
from endgrain.custody.reports.suppliers import supplier_names
from endgrain.custody.reports.totals import totals
from endgrain.custody.reports.wood import Scope

readers, managers = (guarded(right, tags=["Reports"]) for right in (Right.READ, Right.MANAGE))


class TotalsQuery(Scope):
    by: Grouping = Grouping.DELIVERY


@readers.get("/totals", dependencies=[REPORTING])
def totals_by(backend: Servers, query: Annotated[TotalsQuery, Query()]) -> LiveTotals:
    """Logs and volume by delivery, supplier, site, species or period, split by the grade of their origin."""
    with accounting(backend.database) as connection:
        return live_totals(connection, totals(connection, query.by, query), query)


@readers.get("/totals.{form}", response_class=StreamingResponse)
@as_job()
def totals_sheet(
    backend: Servers, form: SheetFormat, query: Annotated[TotalsQuery, Query()]
) -> StreamingResponse:
    """The same as CSV or XLSX."""
    found = totals_by(backend, query)
    name = file_name(f"totals-by-{query.by}.{form}", *scope_words(query))
    file = download(lambda out: write_totals(out, form, found), name, form.media_type)
    return telling_closed(file, found.closed)


@readers.get("/allowances", dependencies=[REPORTING])
def site_allowances(backend: Servers) -> list[Allowance]:
    """The volume received from each site, against its permit and its harvester's total."""
    with accounting(backend.database) as connection:
        return allowances(connection)


@readers.get("/allowances.{form}", response_class=StreamingResponse)
@as_job()
def allowances_sheet(backend: Servers, form: SheetFormat) -> StreamingResponse:
    """The same as CSV or XLSX."""
    found = site_allowances(backend)
    return download(
        lambda out: write_allowances(out, form, found), file_name(f"allowances.{form}"), form.media_type
    )


@readers.get("/suppliers")
def suppliers(backend: Servers) -> list[str]:
    """The suppliers' names, each in one spelling."""
    with reading(backend.database) as connection:
        return supplier_names(connection)


@readers.get("/supplier", dependencies=[REPORTING])
def months_of_supplier(backend: Servers, query: Annotated[MonthsQuery, Query()]) -> SupplierMonths:
    """A supplier's months: volume by grade, open flags, spot checks, and how many photos could be used."""
    with accounting(backend.database) as connection:
        return supplier_months(connection, query)


@readers.get("/spot-checks")
def spot_checks(backend: Servers) -> AllChecks:
    """For each supplier and site, how many stumps were checked and what they showed."""
    with reading(backend.database) as connection:
        return all_checks(connection)


@readers.get("/species")
def species(backend: Servers) -> list[SpeciesName]:
    """Every name that is known for a species."""
    with reading(backend.database) as connection:
        return list_species(connection)


@managers.patch("/species")
def save_species_name(backend: Servers, caller: Caller, name: SpeciesName) -> Saved:
    """Add or change a name for a species."""
    with writing(backend.database, caller.name) as connection:
        return save_species(connection, [name])
