"""Pages about sites, deliveries and tagged logs."""

from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response

from endgrain.api import corrections, logs, registry, tallies
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, AfterName, LogId, LogQuery, Named
from endgrain.basics.text import storable
from endgrain.console.declared import declared_in
from endgrain.console.edits import edits_in
from endgrain.console.notices import saved_or_proposed
from endgrain.console.rendering import go_to, page, url
from endgrain.console.translation import _
from endgrain.custody.answers.papers import (
    deliveries_by_urgency,
    delivery_named,
    site_named,
    site_report,
    tag_report,
)
from endgrain.custody.answers.proposals import proposals_about
from endgrain.custody.answers.reconcile import reconcile
from endgrain.custody.closing.closed import closed_deliveries
from endgrain.custody.common.words import Name, Right, Subject
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry.catalogue import add_end
from endgrain.custody.reports.accounts import accounting

readers, keepers, managers = guarded(Right.READ), guarded(Right.DECLARE), guarded(Right.MANAGE)

MOST_DELIVERIES = 20


async def _fields(request: Request) -> dict[str, Any]:
    """A field that a person has emptied is cleared."""
    return {
        name: str(value).strip() or None
        for name, value in (await request.form()).items()
        if name != "form_key"
    }


Fields = Annotated[dict[str, Any], Depends(_fields)]


@readers.get("/sites")
def site_list(request: Request, backend: Servers, after: AfterName = None) -> Response:
    return page(request, "sites", sites=registry.sites(backend, after, 24))


@readers.get("/site")
def site_page(request: Request, backend: Servers, name: Named) -> Response:
    latest = logs.search(backend, LogQuery(site=name, limit=10))
    with reading(backend.database) as connection:
        report = site_report(connection, name, MOST_DELIVERIES)
    return page(request, "site", report=report, site=report.site, latest=latest)


@keepers.post("/site")
def save_site(request: Request, backend: Servers, caller: Caller, fields: Fields) -> Response:
    site = registry.SiteChange.model_validate(fields)
    saved = registry.save_site(backend, caller, edits_in(backend, site, "name", site_named))
    return go_to(request, url("/site", name=site.name), *saved_or_proposed(_("Saved."), saved.proposed))


@readers.get("/deliveries")
def delivery_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    with accounting(backend.database) as connection:
        found = deliveries_by_urgency(connection, after, 20)
        results = reconcile(connection, found.items)
        closed = closed_deliveries(connection, [each.name for each in found.items])
    return page(request, "deliveries", found=found, results=results, closed=closed)


@readers.get("/delivery")
def delivery_page(request: Request, backend: Servers, name: Named) -> Response:
    result, tally = registry.reconciled_delivery(backend, name), tallies.tally(backend, delivery=name)
    return page(
        request,
        "delivery",
        result=result,
        tally=tally,
        unloadings=corrections.unloadings(backend, name),
    )


@keepers.post("/delivery")
def save_delivery(request: Request, backend: Servers, caller: Caller, fields: Fields) -> Response:
    if "declared" in fields:
        with reading(backend.database) as connection:
            fields["declared"] = declared_in(
                connection, storable(fields.get("name") or ""), fields["declared"] or ""
            )
    delivery = registry.DeliveryChange.model_validate(fields)
    saved = registry.save_delivery(backend, caller, edits_in(backend, delivery, "name", delivery_named))
    return go_to(
        request, url("/delivery", name=delivery.name), *saved_or_proposed(_("Saved."), saved.proposed)
    )


@readers.get("/tag")
def tag_page(request: Request, backend: Servers, name: Named) -> Response:
    with reading(backend.database) as connection:
        report = tag_report(connection, name)
        proposed = proposals_about(connection, {Subject.TAG: [report.record.tag]})
    return page(request, "tag", report=report, proposed=proposed)


@keepers.post("/tag")
def save_tagged_log(request: Request, backend: Servers, caller: Caller, fields: Fields) -> Response:
    log = registry.TaggedLogChange.model_validate(fields)
    edits = edits_in(backend, log, "tag", lambda connection, tag: tag_report(connection, tag).record)
    saved = registry.save_tagged_log(backend, caller, edits)
    return go_to(request, url("/tag", name=log.tag), *saved_or_proposed(_("Saved."), saved.proposed))


@managers.post("/logs/{log}/tag")
def tag_an_end(
    request: Request, backend: Servers, caller: Caller, log: LogId, tag: Annotated[Name, Form()]
) -> Response:
    with writing(backend.database, caller.name) as connection:
        add_end(connection, tag, log)
    return go_to(request, url("/tag", name=tag), _("Saved."))
