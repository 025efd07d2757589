"""Tokens and staff, as tables."""

from collections.abc import Iterable
from datetime import UTC, datetime

from endgrain.access.staff import StaffMember
from endgrain.access.tokens import Token
from endgrain.cli.tables import print_table


def show_tokens(tokens: Iterable[Token]) -> None:
    rows = (
        (
            *(each.id, each.name, each.role, each.organisation, each.camera, each.created_at.date()),
            *(_minute(each.last_used_at), _minute(each.expires_at)),
            f"{each.state}, replaced by {each.replaced_by}" if each.replaced_by else each.state,
        )
        for each in tokens
    )
    headings = ("Token", "Name", "Role", "Of", "Camera", "Made", "Last used (UTC)", "Expires (UTC)", "State")
    print_table(headings, rows, "There are no tokens.")


def show_staff(staff: Iterable[StaffMember]) -> None:
    rows = (
        (each.id, each.name, each.role, each.subject, _minute(each.last_used_at), _minute(each.blocked_at))
        for each in staff
    )
    headings = ("Number", "Name", "Role", "Subject", "Last used (UTC)", "Blocked (UTC)")
    print_table(headings, rows, "Nobody has signed in through a provider.")


def _minute(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}" if moment else None
