"""What went wrong, in plain words: beside its field if a script sent the form, or else on a page."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from endgrain.api.failures import Fault, is_api
from endgrain.basics.text import N_, _, capitalised, storable
from endgrain.console.rendering import bare_page, go_to, here, is_scripted

NEEDED, NO_NUMBER, NO_DAY = N_("Fill this in."), N_("Give a number."), N_("Give a date, such as 2026-03-31.")
BY_TYPE = {
    "missing": NEEDED,
    "string_type": NEEDED,
    "string_too_short": NEEDED,
    "string_too_long": N_("Use at most %(max_length)s characters."),
    "too_long": N_("Give at most %(max_length)s."),
    "greater_than": N_("Give a number above %(gt)g."),
    "greater_than_equal": N_("Give %(ge)g or more."),
    "less_than": N_("Give a number below %(lt)g."),
    "less_than_equal": N_("Give %(le).12g or less."),
    "finite": NO_NUMBER,
    "float": NO_NUMBER,
    "int": N_("Give a whole number."),
    "date": NO_DAY,
    "datetime": N_("Give a date and a time."),
    "enum": N_("Choose one of those that are offered."),
    "literal": N_("Choose one of those that are offered."),
    "repeated": N_("Give this only once."),
    "extra": N_("This page takes no such thing."),
}
"""By the validator's type of error, or by its first word."""
BY_STATUS = {
    HTTPStatus.FORBIDDEN: N_("You may not do this"),
    HTTPStatus.NOT_FOUND: N_("Not found"),
    HTTPStatus.INTERNAL_SERVER_ERROR: N_("The server has a fault"),
    HTTPStatus.SERVICE_UNAVAILABLE: N_("The server cannot answer now"),
}
PHRASES = {
    HTTPStatus.NOT_FOUND.phrase: N_("There is no such page."),
    HTTPStatus.METHOD_NOT_ALLOWED.phrase: N_("There is no such page."),
}


class Problem(NamedTuple):
    text: str
    fields: Sequence[str] = ()
    """The names that its field may have, the likeliest last."""


def at_field(name: str, text: str) -> RequestValidationError:
    """To raise, for a fault in one field that only the page can see."""
    return RequestValidationError([{"type": "value_error", "loc": ("body", name), "msg": text}])


def failure_page(request: Request, status: int, detail: str | Sequence[Fault]) -> Response:
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and isinstance(detail, str) and not detail.endswith("."):
        detail = N_("That is too much to send at once. Choose fewer or smaller files.")
    problems = (
        [Problem(_(PHRASES.get(detail, detail)))] if isinstance(detail, str) else list(map(_plain, detail))
    )
    if is_scripted(request):
        return JSONResponse({"problems": [each._asdict() for each in problems]}, status)
    is_reading, came_from = request.method == "GET", _came_from(request)
    if status == HTTPStatus.UNAUTHORIZED:
        lost = _("Your session had ended, so nothing was sent or saved. Sign in, and do it again.")
        back = here(request) if is_reading and not is_api(request) else came_from or "/"
        said = (getattr(request.state, "refusal", None), None if is_reading else lost)
        return bare_page(request, "sign_in", status, problem=" ".join(filter(None, said)), back=back)
    texts = [f"{_label(each.fields[-1])}: {each.text}" if each.fields else each.text for each in problems]
    if is_api(request) and came_from:  # a download
        return go_to(request, came_from, " ".join([_("The file could not be made."), *texts]), "bad")
    heading = _(BY_STATUS.get(HTTPStatus(status), N_("That could not be done")))
    response = bare_page(request, "error", status, heading=heading, problems=texts)
    if status == HTTPStatus.SERVICE_UNAVAILABLE and is_reading:
        response.headers["Refresh"] = "5"  # nobody may be there to load it again
    return response


def _plain(fault: Mapping[str, Any]) -> Problem:
    fields = [
        storable(part)
        for part in fault["loc"]
        if isinstance(part, str) and part not in ("body", "query", "path")
    ]
    kind, message = fault["type"], storable(fault["msg"].removeprefix("Value error, "))
    if kind == "value_error":  # in endgrain's own words, but for a file that was not chosen
        text = (
            _("Choose a file.") if "UploadFile" in message else f"{capitalised(message).removesuffix('.')}."
        )
    else:
        usual = BY_TYPE.get(kind) or BY_TYPE.get(kind.partition("_")[0]) or N_("This cannot be read.")
        text = _(usual) % fault.get("ctx", {})
    return Problem(text, fields)


def _label(field: str) -> str:
    return capitalised(field.replace("_", " "))


def _came_from(request: Request) -> str | None:
    """The console's page that led here."""
    page = urlsplit(request.headers.get("referer", ""))
    is_ours = page.netloc == request.url.netloc and not page.path.startswith("/api/")
    return f"{page.path}?{page.query}".removesuffix("?") if is_ours else None
