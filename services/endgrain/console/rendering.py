"""Templates, and what every page has. The common style and script are inline."""

import base64
import hashlib
from datetime import datetime, timedelta
from functools import cache
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from endgrain.api.guard import backend_of, cookie_name, form_key
from endgrain.basics.domain import Stage
from endgrain.basics.text import capitalised, without_overrides
from endgrain.console.drawing import plot_drawing
from endgrain.console.labels import gap_words, grade_words, words
from endgrain.console.translation import _, language, ngettext
from endgrain.custody.answers.advice import advice_on, plain_reason
from endgrain.custody.answers.papers import hectares
from endgrain.custody.answers.search import count_under
from endgrain.custody.approvals.waiting import count_undecided
from endgrain.custody.common.terms import FLAGGED, IN_REVIEW
from endgrain.custody.common.words import CheckResult, FlagKind, OriginGrade
from endgrain.running.settings import FLOWER_USER

MOST_COUNTED = 100
SCRIPTED = "Endgrain-Script"
"""The header with which a page's script sends a form."""


@cache
def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def content_policy(tile_url: str | None) -> str:
    tiles = " " + "/".join(tile_url.split("/")[:3]).replace("{s}", "*") if tile_url else ""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "script.js")
    )
    return (
        f"default-src 'none'; img-src 'self' data:{tiles}; connect-src 'self'; "
        f"style-src 'self' 'sha256-{style}'; script-src 'self' 'sha256-{script}'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def _when(moment: datetime | str) -> str:
    """With its offset, because the reader may be in another zone."""
    time = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    offset = time.strftime("%z")
    zone = "" if not offset else " UTC" if offset == "+0000" else f" {offset[:3]}:{offset[3:5]}"
    return f"{time.date()} {time:%H:%M}{zone}"


def _span(seconds: float) -> str:
    for length, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=without_overrides,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.i18n"],
)
_templates.policies["ext.i18n.trimmed"] = True
_templates.install_gettext_callables(_, ngettext, newstyle=True)  # type: ignore[attr-defined]
_templates.globals.update(
    asset=_asset,
    language=language,
    url=url,
    plot_drawing=plot_drawing,
    hectares=hectares,
    Stage=Stage,
    FLOWER_USER=FLOWER_USER,
    CheckResult=CheckResult,
    FlagKind=FlagKind,
    OriginGrade=OriginGrade,
)
_templates.filters.update(
    translated=_,
    when=_when,
    span=_span,
    words=words,
    grade_words=grade_words,
    gap_words=gap_words,
    capitalised=capitalised,
    plain_reason=plain_reason,
    advice=advice_on,
    capped=lambda count: f"{MOST_COUNTED - 1}+" if count >= MOST_COUNTED else count,
)


def rendered(name: str, /, **context: Any) -> str:
    return _templates.get_template(name).render(context)


def page(request: Request, name: str, /, **context: Any) -> Response:
    with backend_of(request).database.snapshot() as connection:
        waiting = {
            path: count_under(connection, term, MOST_COUNTED)
            for path, term in (("/review", IN_REVIEW), ("/flags", FLAGGED))
        }
        undecided = count_undecided(connection)
    waiting["/proposals"] = undecided.plots + undecided.proposals
    return bare_page(request, name, waiting=waiting, undecided=undecided, **context)


def bare_page(request: Request, name: str, status: int = 200, /, **context: Any) -> Response:
    """It asks nothing of Postgres, which may be what failed."""
    settings, notice = backend_of(request).settings, request.cookies.get(_notice_cookie(request))
    common = {
        "path": request.scope["path"],
        "query": dict(request.query_params),
        "here": here(request),
        "user": getattr(request.state, "caller", None),
        "form_key": form_key(request),
        "notice": notice and unquote(notice).partition(" ")[::2],
        "flower": _flower_link(request),
        "provider": settings.oidc_issuer is not None,
        "tiles": {"url": settings.tile_url, "credit": settings.tile_credit},
        "waiting": {},
    }
    response = HTMLResponse(rendered(f"{name}.html", **common | context), status)
    if notice:
        response.delete_cookie(_notice_cookie(request))
    return response


def set_secret_cookie(request: Request, response: Response, name: str, secret: str, life: timedelta) -> None:
    is_https = request.url.scheme == "https"
    response.set_cookie(
        name, secret, int(life.total_seconds()), secure=is_https, httponly=True, samesite="lax"
    )


def go_to(request: Request, path: str, notice: str | None = None, tone: str = "plain") -> Response:
    """Only ever to this site, whatever a form says."""
    is_local = path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable()
    path = path if is_local else "/"
    # A script that followed a redirect would use up the notice.
    response = (
        JSONResponse({"go": path}) if is_scripted(request) else RedirectResponse(path, HTTPStatus.SEE_OTHER)
    )
    if notice:
        response.set_cookie(
            _notice_cookie(request),
            quote(f"{tone} {notice[:300]}"),
            max_age=60,
            httponly=True,
            samesite="strict",
        )
    return response


def is_scripted(request: Request) -> bool:
    return SCRIPTED in request.headers


def _flower_link(request: Request) -> str | None:
    """Behind a proxy that is not endgrain's, Flower's address is not known."""
    settings = backend_of(request).settings
    if request.url.scheme == "https":
        return settings.https_flower_url
    port = settings.flower_port
    return str(request.url.replace(port=port, path="/", query="")) if port else None


def here(request: Request) -> str:
    return f"{quote(request.scope['path'])}?{request.query_params}".removesuffix("?")


def _notice_cookie(request: Request) -> str:
    return f"{cookie_name(backend_of(request))}-notice"
