"""Pages of figures: totals, sites' allowances, spot checks, a statement's contents, and species."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from endgrain.api import reports
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.reports import TotalsQuery
from endgrain.basics.domain import HOST
from endgrain.console.rendering import go_to, page, url
from endgrain.console.translation import _
from endgrain.custody.closing.closed import closed_in
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.words import Grouping, Name, Right
from endgrain.custody.reports.accounts import accounting
from endgrain.custody.reports.months import MonthsQuery
from endgrain.custody.reports.statement import statement
from endgrain.custody.reports.wood import Scope

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)


@readers.get("/totals")
def totals_page(request: Request, backend: Servers, query: Annotated[TotalsQuery, Query()]) -> Response:
    scope = query.model_dump(mode="json", exclude={"by"})
    return page(
        request, "totals", totals=reports.totals_by(backend, query), scope=scope, groupings=list(Grouping)
    )


@readers.get("/allowances")
def allowances_page(request: Request, backend: Servers) -> Response:
    return page(request, "allowances", allowances=reports.site_allowances(backend))


@readers.get("/suppliers")
def supplier_list(request: Request, backend: Servers, caller: Caller) -> Response:
    names = reports.suppliers(backend)
    if caller.organisation != HOST and len(names) == 1:
        return go_to(request, url("/supplier", name=names[0]))
    return page(request, "suppliers", names=names)


@readers.get("/supplier")
def supplier_page(request: Request, backend: Servers, query: Annotated[MonthsQuery, Query()]) -> Response:
    return page(request, "supplier", report=reports.months_of_supplier(backend, query))


@readers.get("/spot-checks")
def spot_checks_page(request: Request, backend: Servers) -> Response:
    return page(request, "spot_checks", checks=reports.spot_checks(backend))


@readers.get("/statement")
def statement_page(request: Request, backend: Servers, scope: Annotated[Scope, Query()]) -> Response:
    with accounting(backend.database) as connection:
        made, closed = statement(connection, scope), closed_in(connection, scope)
    return page(request, "statement", statement=made, closed=closed, scope=scope.model_dump(mode="json"))


@readers.get("/species")
def species_page(request: Request, backend: Servers) -> Response:
    return page(request, "species", names=reports.species(backend))


@managers.post("/species")
def save_species(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    scientific_name: Annotated[Name, Form()],
    common_name: Annotated[Name | None, Form()] = None,
) -> Response:
    given = SpeciesName(name=name, scientific_name=scientific_name, common_name=common_name)
    reports.save_species_name(backend, caller, given)
    return go_to(request, "/species", _("Saved."))
