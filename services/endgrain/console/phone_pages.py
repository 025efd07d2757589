"""The page where a phone gets its QR code, and where it is revoked."""

from typing import Annotated

import segno
from fastapi import Form, Request, Response

from endgrain.access.organisations import list_organisations
from endgrain.access.phones import invite, list_phones, roles_given_by
from endgrain.access.tokens import NewToken, revoke_token
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.basics.domain import HOST
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.words import Name, Right, Role
from endgrain.custody.linking.settling import writing

keepers = guarded(Right.DECLARE)


@keepers.get("/phones")
def phone_list(request: Request, backend: Servers, caller: Caller) -> Response:
    return _page(request, backend, caller)


@keepers.post("/phones")
def invite_phone(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    role: Annotated[Role, Form()],
    organisation: Annotated[Name | None, Form()] = None,
) -> Response:
    with writing(backend.database, caller.name) as connection:
        code = invite(connection, caller, NewToken(name=name, role=role, organisation=organisation))
    # After the `#`, which no server or proxy is sent, so that it stays out of their logs.
    link = f"{_address(request, backend)}/capture/#code={code}"
    picture = segno.make_qr(link).svg_data_uri(scale=7, light="#fff")
    return _page(request, backend, caller, {"name": name, "link": link, "picture": picture})


@keepers.post("/phones/{token}/revoke")
def revoke_phone(request: Request, backend: Servers, caller: Caller, token: Id) -> Response:
    with writing(backend.database, caller.name) as connection:
        if token not in {phone.id for phone in list_phones(connection, caller)}:
            raise NotFound(_("There is no such phone."))
        name = revoke_token(connection, token).name
    return go_to(request, "/phones", _("The phone of %(name)s is signed out.") % {"name": name})


def _page(
    request: Request, backend: Servers, caller: Caller, invited: dict[str, str] | None = None
) -> Response:
    with backend.database.transaction() as connection:  # a snapshot shows no tokens but to the host
        phones = list_phones(connection, caller)
        organisations = list_organisations(connection) if caller.organisation == HOST else []
    return page(
        request,
        "phones",
        phones=phones,
        invited=invited,
        roles=roles_given_by(caller),
        organisations=organisations,
        has_https=_address(request, backend).startswith("https:"),
    )


def _address(request: Request, backend: Servers) -> str:
    return backend.settings.https_url or str(request.base_url).rstrip("/")
