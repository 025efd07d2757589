"""Pages about logs: the overview, search, flags, one log, and review."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from endgrain.api import live, logs, reviews
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, AfterLog, Id, LogId, LogQuery
from endgrain.console.rendering import MOST_COUNTED, go_to, page
from endgrain.console.translation import _
from endgrain.custody.answers.log_chain import chain_of
from endgrain.custody.answers.photo_list import IS_TROUBLE, count_photos, finished_by_hour, recent_retakes
from endgrain.custody.answers.search import LogFilter, count_under, search_logs
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Action, FlagKind, Name, Note, Right
from endgrain.custody.linking.review import Ruling, Undoing, partners_of
from endgrain.custody.linking.settling import reading
from endgrain.custody.linking.sightings import sightings_of
from endgrain.leaf_intake.photos import leaf_results

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)

Back = Annotated[str, Form()]


@readers.get("/")
def overview(request: Request, backend: Servers) -> Response:
    with reading(backend.database) as connection:
        flags = {kind: count_under(connection, Term.FLAG.of(kind), MOST_COUNTED) for kind in FlagKind}
        latest, hours = search_logs(connection, LogFilter(), limit=6), finished_by_hour(connection, 24)
        counts = {"trouble": count_photos(connection, IS_TROUBLE), "retakes": recent_retakes(connection)}
    return page(
        request, "overview", work=live.status(backend), flags=flags, latest=latest, hours=hours, **counts
    )


@readers.get("/logs")
def log_list(request: Request, backend: Servers, query: Annotated[LogQuery, Query()]) -> Response:
    wanted = query.model_dump(mode="json", exclude={"after", "limit"})
    return page(request, "logs", found=logs.search(backend, query), wanted=wanted)


@readers.get("/logs/{log}")
def log_page(request: Request, backend: Servers, log: LogId) -> Response:
    with reading(backend.database) as connection:
        chain = chain_of(connection, log)
        partners = partners_of(
            connection, sightings_of(connection, [each["face"] for each in chain.sightings])
        )
        leaves = leaf_results(connection, log=chain.log)
    faces = {each["face"]: each for each in (*chain.sightings, *chain.candidates)}
    own = {each["face"] for each in chain.sightings}
    spares = {
        each["face"] for each in chain.sightings if each["spare_of"] in own and each["verdict"] == "match"
    }
    return page(request, "log", chain=chain, faces=faces, partners=partners, leaves=leaves, spares=spares)


@readers.get("/review")
def review_queue(request: Request, backend: Servers, after: AfterLog = None) -> Response:
    return page(
        request, "review", queue=reviews.queue(backend, after, 10), decided=reviews.reviews(backend, None, 5)
    )


@readers.get("/decisions")
def decision_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    return page(request, "decisions", decided=reviews.reviews(backend, after))


@managers.post("/review")
def decide(
    request: Request,
    backend: Servers,
    caller: Caller,
    action: Annotated[Action, Form()],
    face: Annotated[int, Form()],
    why: Annotated[Note, Form()],
    log: Annotated[Name | None, Form()] = None,
    flag: Annotated[FlagKind | None, Form()] = None,
    digest: Annotated[Name | None, Form()] = None,
    back: Back = "/review",
) -> Response:
    ruling = Ruling(action=action, face=face, log=log, flag=flag, digest=digest, why=why)
    review = reviews.decide(backend, caller, ruling)
    return go_to(request, back, _("Recorded as review %(number)d.") % {"number": review.id})


@managers.post("/review/{number}/undo")
def undo(
    request: Request,
    backend: Servers,
    caller: Caller,
    number: Id,
    why: Annotated[Note, Form()],
    back: Back = "/review",
) -> Response:
    reviews.undo(backend, caller, number, Undoing(why=why))
    return go_to(request, back, _("Review %(number)d is undone.") % {"number": number})
