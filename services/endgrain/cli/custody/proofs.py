"""The commands for auditors: exports, dossiers and the history."""

import sys
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody import asking
from endgrain.cli.custody.asking import (
    PANEL,
    connected,
    log_filter,
    new_file,
    read_accounts,
    read_records,
    show,
)
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.custody.common.words import Format

MOST_TOLD = 20
SIGNER_UNKNOWN = 3
"""An exit status. A damaged dossier gives 1."""


def register(app: typer.Typer) -> None:
    for command in (export, dossier, verify_dossier, key, history, audit):
        app.command(rich_help_panel=PANEL)(command)


def export(
    form: Annotated[Format, typer.Argument(case_sensitive=False)],
    output: Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="A new file.")] = None,
    log: asking.LogOption = None,
    tag: asking.TagOption = None,
    site: asking.SiteOption = None,
    delivery: asking.DeliveryOption = None,
    supplier: asking.SupplierOption = None,
    origin_grade: asking.GradeOption = None,
    stage: asking.StageOption = None,
    since: asking.DayOption = None,
    until: asking.DayOption = None,
) -> None:
    """Write logs as CSV, EUDR GeoJSON or EPCIS 2.0; a reconciliation; or what a statement needs."""
    from endgrain.cli.custody.closing_views import tell_closed
    from endgrain.custody.closing.live import closed_in_export
    from endgrain.custody.proof import exporting

    wanted = log_filter(
        since,
        until,
        log=log,
        tag=tag,
        site=site,
        delivery=delivery,
        supplier=supplier,
        origin_grade=origin_grade,
        stage=stage,
    )
    with read_accounts() as connection, new_file(output) if output else nullcontext(sys.stdout.buffer) as out:
        gaps = exporting.export(connection, form, wanted, out)
        tell_closed(closed_in_export(connection, form, wanted))
    for gap in gaps[:MOST_TOLD]:
        say(f"Not covered: {gap}", "yellow")
    if len(gaps) > MOST_TOLD:
        say(f"The file lists {len(gaps) - MOST_TOLD} more.", "yellow")


def dossier(
    output: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to make.")],
    log: asking.LogOption = None,
    delivery: asking.DeliveryOption = None,
    month: asking.MonthOption = None,
    who: asking.WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Make a signed dossier for a log, a delivery or a month: evidence, history and a report."""
    from endgrain.custody.proof.dossier.packing import write_dossier

    with new_file(output) as out:
        contents = write_dossier(connected(), out, who, log, delivery, month)
    say(f"{contents.subject} is in {output}, signed by {contents.signer}.")
    if as_json:
        print_json({"file": str(output), "subject": contents.subject, "signer": contents.signer})


def verify_dossier(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    key: Annotated[str | None, typer.Option(help="The issuer's key, as `endgrain key` prints it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that no byte of a dossier or statement has changed, and who signed it. It needs no server."""
    from endgrain.custody.proof.dossier.label import label_of
    from endgrain.custody.proof.dossier.seal import signer_of

    with file.open("rb") as opened:
        signer = signer_of(opened, key)
        label = label_of(opened)
    if key is None:
        say(
            f"Not verified: its signer is unknown. It is unchanged since it was signed with {signer}.",
            "yellow",
        )
        say(
            "Anyone can make a key and sign a forgery. Ask the issuer for theirs, and give it with --key.",
            "yellow",
        )
    else:
        say("Unchanged since it was signed, and signed by that key.")
    for sentence, is_warning in label.sentences() if label else ():
        say(sentence, "yellow" if is_warning else None)
    if as_json:
        statement = {"statement": label.model_dump(mode="json")} if label else {}
        print_json({"intact": True, "signer": signer, "signer_checked": key is not None, **statement})
    if key is None:
        raise typer.Exit(SIGNER_UNKNOWN)


def key(as_json: JsonOption = False) -> None:
    """Print the public key that this installation signs dossiers with."""
    from endgrain.custody.proof.dossier.key import signing_key
    from endgrain.custody.proof.dossier.seal import public_hex

    public = public_hex(signing_key(connected().database))
    if as_json:
        print_json({"key": public})
    else:
        print(public)


def history(
    limit: Annotated[int, typer.Option(min=1, help="How many entries.")] = 50, as_json: JsonOption = False
) -> None:
    """Show the latest entries of the hash-chained history."""
    from endgrain.cli.custody.record_views import show_entries
    from endgrain.custody.common.paging import every
    from endgrain.custody.history.entries import list_history

    with read_records() as connection:
        show(islice(every(lambda after: list_history(connection, after, 500)), limit), as_json, show_entries)


def audit(
    anchor: Annotated[
        str | None, typer.Option(help="A head that was noted earlier, such as a dossier's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the history and every record against it, and print its head."""
    from endgrain.custody.history import audit as history

    with read_records() as connection:
        found = history.audit(connection, anchor)
    if as_json:
        print_json(found.model_dump())
    if found.problems:
        raise EndgrainError("\n".join(["The history does not hold.", *found.problems]))
    say(f"The history is intact. Its head is {found.head}")
