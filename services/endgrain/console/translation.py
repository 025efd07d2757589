"""Pages speak the browser's language if `locale/` has a catalogue for it, and otherwise English."""

import io
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

from babel.core import negotiate_locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from endgrain.basics.text import CATALOGUE, _, ngettext

__all__ = ["_", "in_the_browsers_language", "language", "ngettext", "speak"]

CATALOGUES = Path(__file__).parent / "locale"
ENGLISH = "en"

_language = ContextVar("language", default=ENGLISH)


def language() -> str:
    return _language.get()


def speak(accept_language: str) -> None:
    """For the rest of this context."""
    wanted = [each.partition(";")[0].strip().lower() for each in accept_language.split(",")]
    _language.set(negotiate_locale(wanted, _catalogues(), sep="-", aliases={}) or ENGLISH)
    CATALOGUE.set(_catalogues()[language()])


def in_the_browsers_language(app: ASGIApp) -> ASGIApp:
    """The API stays in English, because programs read its words."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["path"].startswith("/api/"):
            speak(Headers(scope=scope).get("accept-language", ""))
        await app(scope, receive, send)

    return wrapped


@cache
def _catalogues() -> Mapping[str, NullTranslations]:
    found = {path.stem.lower().replace("_", "-"): _compiled(path) for path in CATALOGUES.glob("*.po")}
    return {ENGLISH: NullTranslations(), **found}


def _compiled(path: Path) -> GNUTranslations:
    compiled = io.BytesIO()
    write_mo(compiled, read_po(io.BytesIO(path.read_bytes())))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))
