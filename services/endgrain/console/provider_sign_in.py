"""Signing in through the host's provider: the way there, and the way back."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import quote, unquote

import structlog
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from endgrain.access.provider import Attempt, ProviderFailure, authorization_url, redeem
from endgrain.access.staff import admit
from endgrain.access.tokens import Credentials
from endgrain.api.guard import backend_of, cookie_name
from endgrain.basics.text import printable
from endgrain.console.rendering import set_secret_cookie
from endgrain.console.signing_in import sign_in_form, with_session
from endgrain.console.translation import _
from endgrain.custody.common.problems import Forbidden

journal = structlog.get_logger(__name__)

public = APIRouter()

CALLBACK = "/sign-in/callback"
ATTEMPT_LIFE = timedelta(minutes=15)
LONGEST_BACK = 1500
"""It travels in a cookie."""
_THREADS = CapacityLimiter(8)
"""Of their own, so that a provider that hangs holds none of the threads that take the line's frames."""


@public.get("/sign-in/provider")
async def leave(request: Request, back: str = "/") -> Response:
    """It is reached by a link, since the pages' policy lets no form lead to another site."""

    def redirect() -> Response:
        attempt = _attempt(request, secrets.token_urlsafe(32))
        response = RedirectResponse(authorization_url(backend_of(request).settings, attempt), 303)
        kept = f"{attempt.secret}.{way if len(way := quote(back, safe='')) <= LONGEST_BACK else ''}"
        set_secret_cookie(request, response, _cookie(request, attempt.state), kept, ATTEMPT_LIFE)
        return response

    return await _answered(request, redirect, back)


@public.get(CALLBACK)
async def come_back(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    secret, way = request.cookies.get(_cookie(request, state), "").partition(".")[::2]
    attempt, back = _attempt(request, secret), unquote(way) or "/"
    if not secret or not secrets.compare_digest(state.encode(errors="replace"), attempt.state.encode()):
        return sign_in_form(
            request, 400, _("That sign-in is too old, or began in another browser. Try again.")
        )

    def finish() -> Response:
        if error or not code:
            said = _("The provider did not sign you in: %(error)s")
            raise Forbidden(said % {"error": printable(error[:100]) or "no_code"})
        backend = backend_of(request)
        identity = redeem(backend.settings, attempt, code)
        with backend.database.transaction() as connection:
            person = admit(connection, identity)
            gate = Credentials(connection, backend.settings)
            session = person and gate.open_session(person)
        if not session:
            journal.info("no_mapped_group", subject=identity.subject, name=identity.name)
            raise Forbidden(_("You are in none of the groups that may use endgrain. Ask your administrator."))
        return with_session(request, session, back)

    response = await _answered(request, finish, back)
    response.delete_cookie(_cookie(request, attempt.state))
    return response


async def _answered(request: Request, step: Callable[[], Response], back: str) -> Response:
    if backend_of(request).settings.oidc_issuer is None:
        raise HTTPException(404)
    try:
        return await to_thread.run_sync(step, limiter=_THREADS)
    except Forbidden as refusal:
        return sign_in_form(request, 403, str(refusal), back)
    except ProviderFailure as failure:
        journal.warning("provider_failure", error=str(failure))  # it may name servers, so the page does not
        problem = _("The provider is not answering as it should. Try again, or sign in with a token.")
        return sign_in_form(request, 502, problem, back)


def _attempt(request: Request, secret: str) -> Attempt:
    """The way back leads to the address that the browser used, since only that one gets the cookie."""
    return Attempt(secret, str(request.base_url).rstrip("/") + CALLBACK)


def _cookie(request: Request, state: str) -> str:
    """One for each attempt, so that two tabs can sign in at once."""
    return f"{cookie_name(backend_of(request))}-attempt-{state[:8]}"
