"""The commands that give access: organisations, tokens, staff, and a link into the console."""

from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody.asking import (
    PANEL,
    OrgOption,
    WhoOption,
    checked_name,
    connected,
    read_records,
    show,
    write_records,
)
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.custody.common.words import Role
from endgrain.custody.formats.faults import blaming

if TYPE_CHECKING:
    from endgrain.access.tokens import IssuedToken
    from endgrain.servers.backend import Backend

token = typer.Typer(no_args_is_help=True, help="Make, list, replace and revoke tokens.")

staff = typer.Typer(no_args_is_help=True, help="List and block the people who sign in through your provider.")

org = typer.Typer(no_args_is_help=True, help="Add and list the organisations beside the host.")

Number = Annotated[int, typer.Argument(min=1, max=10**18)]
ExpiresOption = Annotated[
    str | None, typer.Option(help="When it stops working: the start of a day in UTC, or an ISO time.")
]


def register(app: typer.Typer) -> None:
    app.add_typer(org, name="org", rich_help_panel=PANEL)
    app.command(rich_help_panel=PANEL)(console)
    app.add_typer(token, name="token", rich_help_panel=PANEL)
    app.add_typer(staff, name="staff", rich_help_panel=PANEL)


def console(as_json: JsonOption = False) -> None:
    """Print a link that signs you in to the console as admin. It works once, within ten minutes."""
    link = sign_in_link(connected())
    if as_json:
        print_json({"url": link})
    else:
        print(link)


def sign_in_link(backend: "Backend") -> str:
    from endgrain.access.tokens import Credentials

    secret = backend.settings.required("api_token")
    backend.settings.required("api_port")
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings)
        if (admin := gate.holder(secret)) is None:
            raise EndgrainError(
                "The first admin token no longer works. Sign in with one from `endgrain token create`."
            )
        return f"{backend.settings.api_url}/sign-in?ticket={gate.open_session(admin, is_ticket=True)}"


@token.command()
def create(
    name: Annotated[str, typer.Argument(callback=checked_name, help="The person or device.")],
    role: Annotated[Role, typer.Option(case_sensitive=False)],
    camera: Annotated[
        str | None, typer.Option(callback=checked_name, help="Only this camera's frames.")
    ] = None,
    org: OrgOption = None,
    expires: ExpiresOption = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Make a token, and print its secret this once."""
    from endgrain.access.tokens import NewToken, create_token

    with blaming("The token cannot be made"):
        asked = NewToken(name=name, role=role, camera=camera, organisation=org, expires_at=expires)
    with write_records(who) as connection:
        issued = create_token(connection, asked)
    _show_issued(issued, as_json)


@token.command()
def replace(
    number: Number,
    overlap_hours: Annotated[
        float | None, typer.Option(help="How long the old token still works. Left out, it is a day.")
    ] = None,
    expires: ExpiresOption = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Make a token with the name and rights of another, which then runs out."""
    from endgrain.access.tokens import OVERLAP_HOURS, Replacement, replace_token

    with blaming("The token cannot be replaced"):
        hours = OVERLAP_HOURS if overlap_hours is None else overlap_hours
        asked = Replacement(overlap_hours=hours, expires_at=expires)
    with write_records(who) as connection:
        issued = replace_token(connection, number, asked)
    _show_issued(issued, as_json)


def _show_issued(issued: "IssuedToken", as_json: bool) -> None:
    say(f"Token {issued.id} is made. Its secret is not stored, and is not shown again.")
    show([issued], as_json, lambda _: print(issued.secret))


@token.command("list")
def every_token(as_json: JsonOption = False) -> None:
    """List the tokens."""
    from endgrain.access.tokens import list_tokens
    from endgrain.cli.custody.access_views import show_tokens

    with read_records() as connection:
        show(list_tokens(connection), as_json, show_tokens)


@token.command()
def revoke(number: Number, who: WhoOption = "", as_json: JsonOption = False) -> None:
    """Revoke a token, and end its sessions."""
    from endgrain.access.tokens import revoke_token
    from endgrain.cli.custody.access_views import show_tokens

    with write_records(who) as connection:
        revoked = revoke_token(connection, number)
    show([revoked], as_json, show_tokens)


@staff.command("list")
def every_member(as_json: JsonOption = False) -> None:
    """List everyone who has signed in through the provider."""
    from endgrain.access.staff import list_staff
    from endgrain.cli.custody.access_views import show_staff

    with read_records() as connection:
        show(list_staff(connection), as_json, show_staff)


@staff.command()
def block(number: Number, who: WhoOption = "", as_json: JsonOption = False) -> None:
    """End a person's sessions, and refuse their sign-ins."""
    _set_blocked(number, True, who, as_json)


@staff.command()
def unblock(number: Number, who: WhoOption = "", as_json: JsonOption = False) -> None:
    """Let a person sign in again."""
    _set_blocked(number, False, who, as_json)


def _set_blocked(number: int, is_blocked: bool, who: str, as_json: bool) -> None:
    from endgrain.access.staff import set_blocked
    from endgrain.cli.custody.access_views import show_staff

    with write_records(who) as connection:
        member = set_blocked(connection, number, is_blocked)
    show([member], as_json, show_staff)


@org.command("add")
def add_org(
    name: Annotated[str, typer.Argument(callback=checked_name)],
    receives: Annotated[
        bool, typer.Option("--receives", help="It has a yard or a mill, and may attest receipts.")
    ] = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Add a supplier or a buyer. It sees nothing of another's."""
    from endgrain.access.organisations import Organisation, add_organisation
    from endgrain.cli.custody.record_views import show_organisations

    with write_records(who) as connection:
        added = add_organisation(connection, Organisation(name=name, receives=receives))
    show([added], as_json, show_organisations)


@org.command("list")
def every_org(as_json: JsonOption = False) -> None:
    """List the organisations beside the host."""
    from endgrain.access.organisations import list_organisations
    from endgrain.cli.custody.record_views import show_organisations

    with read_records() as connection:
        show(list_organisations(connection), as_json, show_organisations)
