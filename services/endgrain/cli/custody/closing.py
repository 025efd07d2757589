"""The commands that close a delivery or a month, and hand out what was signed."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody.asking import (
    PANEL,
    DeliveryOption,
    MonthOption,
    WhoOption,
    WhyOption,
    connected,
    new_file,
    show,
)
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.custody.formats.faults import blaming

if TYPE_CHECKING:
    from endgrain.custody.closing.periods import Asked

closing = typer.Typer(help="Closed deliveries and months, and their signed statements.", no_args_is_help=True)

VersionOption = Annotated[int | None, typer.Option(min=1, help="Left out, it is the latest.")]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PANEL)(close)
    app.add_typer(closing, name="closing", rich_help_panel=PANEL)


def close(
    month: MonthOption = None,
    delivery: DeliveryOption = None,
    yes: Annotated[bool, typer.Option("--yes", help="Sign without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be signed.")] = False,
    digest: Annotated[
        str | None, typer.Option(help="Sign only if it is as the preview with this digest.")
    ] = None,
    early: Annotated[bool, typer.Option("--early", help="Close a month that has not ended.")] = False,
    why: Annotated[str | None, typer.Option(help="The reason, which a new version needs.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="A new ZIP file for the statement.")
    ] = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """List what is open in a delivery or a month, and then close and sign it."""
    from endgrain.cli.custody.closing_views import show_preview
    from endgrain.custody.closing import signing
    from endgrain.custody.closing.preview import preview_of
    from endgrain.custody.proof.vouching import vouching

    asked, backend = _asked(month, delivery), connected()
    if output and not dry_run and (output.exists() or not output.parent.is_dir()):
        raise EndgrainError(f"Nothing is signed, because {output} exists already or its folder does not.")
    with vouching(backend.database) as connection:
        preview = preview_of(connection, asked.period(connection))
    with blaming("An option is wrong"):
        order = signing.Close(**dict(asked), digest=digest or preview.digest, why=why, early=early)
    if dry_run or not yes:
        show([preview], as_json, show_preview)
        if dry_run or as_json or not sys.stdin.isatty():
            say(f"Nothing is signed. To sign this, add --yes --digest {preview.digest}")
            return
    try:
        signing.refuse_unready(preview, order.why, early)
    except EndgrainError as error:
        raise EndgrainError(
            f"{error} Give {'--early' if preview.is_early and not early else '--why'}."
        ) from None
    if not (yes or typer.confirm(f"Sign this as {who}?", err=True)):
        say("Nothing is signed.")
        return
    version = signing.close(backend, order, who)
    say(f"{version.name} is closed, as {version}. Open matters that stand in it: {len(preview.open)}.")
    if as_json:
        print_json(version.model_dump(mode="json"))
    if output:
        _write(output, version.id)


@closing.command("list")
def list_them(as_json: JsonOption = False) -> None:
    """List what has been closed, and how many later facts each has."""
    from endgrain.cli.custody.closing_views import show_closed
    from endgrain.custody.closing.closed import list_closed
    from endgrain.custody.common.paging import every
    from endgrain.custody.reports.accounts import accounting

    with accounting(connected().database) as connection:
        show(every(lambda after: list_closed(connection, after)), as_json, show_closed)


@closing.command("show")
def show_one(
    month: MonthOption = None,
    delivery: DeliveryOption = None,
    version: VersionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a version as it was signed, and the later facts against it."""
    from endgrain.cli.custody.closing_views import show_closing
    from endgrain.custody.closing.closed import closing_numbered, version_of
    from endgrain.custody.reports.accounts import accounting

    asked = _asked(month, delivery)
    with accounting(connected().database) as connection:
        found = closing_numbered(connection, version_of(connection, asked, version).id)
    show([found], as_json, show_closing)


@closing.command()
def download(
    output: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to make.")],
    month: MonthOption = None,
    delivery: DeliveryOption = None,
    version: VersionOption = None,
) -> None:
    """Write a signed statement: its PDF, its data and its dossier."""
    from endgrain.custody.closing.closed import version_of

    asked = _asked(month, delivery)
    with connected().database.snapshot() as connection:
        number = version_of(connection, asked, version).id
    _write(output, number)


@closing.command()
def reopen(
    why: WhyOption,
    month: MonthOption = None,
    delivery: DeliveryOption = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Say that the latest version no longer stands. It is kept."""
    from endgrain.custody.closing import signing

    order = signing.Reopen(**dict(_asked(month, delivery)), why=why)
    version = signing.reopen(connected().database, order, who)
    say(f"{version.name} is reopened. Version {version.version} is kept, and no longer stands.")
    if as_json:
        print_json(version.model_dump(mode="json"))


def _asked(month: str | None, delivery: str | None) -> "Asked":
    from endgrain.custody.closing.periods import Asked

    if (month is None) == (delivery is None):
        raise typer.BadParameter("Give either --month or --delivery.")
    return Asked(month=month, delivery=delivery)


def _write(output: Path, number: int) -> None:
    from endgrain.custody.closing.issuing import write_statement

    with new_file(output) as out:
        write_statement(connected(), out, number)
    say(f"The signed statement is in {output}.")
