"""Signing in with a token, or with a link that works once; and signing out."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from endgrain.access.tokens import FAILURE_WINDOW, SESSION_LIFE, Credentials, Token
from endgrain.api.guard import Servers, backend_of, cookie_name, display_cookie, guarded, session_of
from endgrain.console.rendering import bare_page, go_to, set_secret_cookie
from endgrain.console.translation import _
from endgrain.custody.common.words import Right

public, signed_in = APIRouter(), guarded(Right.READ)


@public.get("/sign-in")
def sign_in_page(request: Request, ticket: str | None = None, back: str = "/") -> Response:
    if ticket is None:
        return sign_in_form(request, 200, None)
    return _sign_in(request, lambda gate: gate.redeem(ticket), back, _("That link is used up or too old."))


@public.post("/sign-in", max_body_size=10_000)
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/"
) -> Response:
    if _is_cross_site(request):
        return sign_in_form(request, 403, _("The form came from another site."))
    return _sign_in(
        request, lambda gate: gate.holder(token.strip()), back, _("That token is unknown or revoked.")
    )


@signed_in.post("/sign-out")
def sign_out(request: Request, backend: Servers) -> Response:
    with backend.database.transaction() as connection:
        Credentials(connection, backend.settings).close_session(
            session_of(request), request.cookies.get(display_cookie(backend), "")
        )
    response = go_to(request, "/sign-in")
    for name in (cookie_name(backend), display_cookie(backend)):
        response.delete_cookie(name)
    return response


def _sign_in(
    request: Request, identify: Callable[[Credentials], Token | None], back: str, refusal: str
) -> Response:
    backend, address = backend_of(request), request.client.host if request.client else ""
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings)
        if not gate.has_tries_left(address):
            response = sign_in_form(request, 429, _("Too many tries. Wait a minute."), back)
            response.headers["Retry-After"] = str(FAILURE_WINDOW.seconds)
            return response
        if (token := identify(gate)) is None:
            gate.note_failure(address)
            return sign_in_form(request, 401, gate.refusal or refusal, back)
        if not token.may(Right.READ):
            return sign_in_form(
                request, 403, _("A camera's or a phone's token does not open the console."), back
            )
        session = gate.open_session(token)
    return with_session(request, session, back)


def with_session(request: Request, session: str, back: str) -> Response:
    response = go_to(request, back)
    set_secret_cookie(request, response, cookie_name(backend_of(request)), session, SESSION_LIFE)
    return response


def sign_in_form(request: Request, status: int, problem: str | None, back: str = "/") -> Response:
    return bare_page(request, "sign_in", status, problem=problem, back=back)


def _is_cross_site(request: Request) -> bool:
    """No session yet keys the form. Browsers send the first header only to HTTPS and loopback."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
