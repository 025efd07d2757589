"""Refuses what a route would otherwise ignore: a name that it does not know, or a second value for one."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, get_args, get_origin

from fastapi import Request, params
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from endgrain.api.bodies import WHOLE_BODY, is_form
from endgrain.api.failures import MOST_FAULTS, Fault, is_api, is_program

LONGEST_NAME = 100
TRACKING = re.compile(
    rb"(?i)((utm|mc|pk|mtm|hsa|vero|oly|ml)_\w+|_{1,2}hs\w+|_g[al]|\w+clid|mkt_tok|ocid|wt\.mc_id)(=|$)"
)
"""What mail programs and link trackers add to a link."""

Place = tuple[str | int, ...]


class Taken(NamedTuple):
    takes_many: bool
    model: type[BaseModel] | None
    """Of its value, or of each of its values."""


class _Pairs(list[tuple[str, object]]):
    """A JSON object that still has its repeated keys."""


async def refuse_unknown(request: Request) -> None:
    """A dependency of every route. Of the console's, it checks only the queries behind the sign-in."""
    if not is_api(request) and not hasattr(request.state, "caller"):
        return
    route: APIRoute = request.scope["route"]
    faults = _faults(("query",), request.query_params.multi_items(), _query_of(route.dependant))
    found = list(islice(faults, MOST_FAULTS))
    if is_api(request) and WHOLE_BODY not in route.dependencies:
        found += await _body_faults(request, route)
    if found:
        raise RequestValidationError(found)


def without_tracking(app: ASGIApp) -> ASGIApp:
    """A link that a mail program has decorated still opens for a person."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_program(Request(scope)):
            parts = scope["query_string"].split(b"&")
            scope["query_string"] = b"&".join(part for part in parts if not TRACKING.match(part))
        await app(scope, receive, send)

    return wrapped


async def _body_faults(request: Request, route: APIRoute) -> list[Fault]:
    """A body of the wrong kind is left to FastAPI, which refuses it if the route takes one."""
    body = route.body_field.field_info if route.body_field else None
    model = body and _taken(body.annotation).model
    if body and not model:
        return []
    if isinstance(body, params.Form) or (body is None and is_form(request)):
        given = [each for each in (await request.form()).multi_items() if each[0] != "form_key"]
        return list(islice(_faults(("body",), given, _fields_of(model)), MOST_FAULTS))
    return [] if is_form(request) else await run_in_threadpool(_json_faults, await request.body(), model)


def _json_faults(body: bytes, model: type[BaseModel] | None) -> list[Fault]:
    try:
        given = json.loads(body, object_pairs_hook=_Pairs)
        return list(islice(_object_faults(("body",), given, model), MOST_FAULTS))
    except (ValueError, RecursionError):
        return []


def _object_faults(place: Place, given: object, model: type[BaseModel] | None) -> Iterator[Fault]:
    """A model's `PASSED_OVER` names what an answer has beside its fields, so that it may be sent back."""
    if isinstance(given, _Pairs):
        fields, passed_over = _fields_of(model), getattr(model, "PASSED_OVER", ())
        pairs = [each for each in given if each[0] not in passed_over]
        yield from _faults(place, pairs, fields, lists_repeat=False)
        for name, value in pairs:
            if name in fields and fields[name].model:
                yield from _object_faults((*place, name), value, fields[name].model)
    elif isinstance(given, list):
        for number, each in enumerate(given):
            yield from _object_faults((*place, number), each, model)


def _faults(
    place: Place, given: Iterable[tuple[str, object]], known: Mapping[str, Taken], lists_repeat: bool = True
) -> Iterator[Fault]:
    """A query or a form gives a list by repeating its name, and JSON does not."""
    for name, count in Counter(name for name, _ in given).items():
        shown = name[:LONGEST_NAME]
        if name not in known:
            where = f"in its {place[0]}" if len(place) == 1 else "here"
            text = f"This route does not know `{shown}`. It takes {', '.join(known) or 'nothing'} {where}."
            yield {"type": "extra_forbidden", "loc": (*place, shown), "msg": text}
        elif count > 1 and not (lists_repeat and known[name].takes_many):
            text = f"`{shown}` is given {count} times, and takes one value."
            yield {"type": "repeated", "loc": (*place, shown), "msg": text}


def _query_of(dependant: Dependant) -> dict[str, Taken]:
    known: dict[str, Taken] = {}
    for each in dependant.dependencies:
        known |= _query_of(each)
    for field in dependant.query_params:
        taken = _taken(field.field_info.annotation)
        known |= _fields_of(taken.model) if taken.model else {field.alias: taken}
    return known


@cache
def _fields_of(model: type[BaseModel] | None) -> Mapping[str, Taken]:
    fields = model.model_fields if model else {}
    return {field.alias or name: _taken(field.annotation) for name, field in fields.items()}


def _taken(annotation: Any) -> Taken:
    kinds = [each for each in _parts_of(annotation) if isinstance(each, type)]
    models = [each for each in kinds if issubclass(each, BaseModel)]
    takes_many = any(each in (list, set, frozenset, tuple) for each in kinds)
    return Taken(takes_many, models[0] if len(models) == 1 and dict not in kinds else None)


def _parts_of(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    for each in get_args(annotation):
        yield from _parts_of(each)
