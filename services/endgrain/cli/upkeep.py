"""The operator's commands: backup, restore, verify and doctor."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.output import JsonOption, print_json, print_line, say, track
from endgrain.cli.session import await_results, home_system
from endgrain.running.settings import load_settings

if TYPE_CHECKING:
    from endgrain.servers.backend import Backend

ORPHANS_SHOWN = 10
ORPHAN_AGE = timedelta(hours=1)


def register(app: typer.Typer) -> None:
    for command in (backup, restore, verify, doctor):
        app.command(rich_help_panel="Upkeep")(command)


def backup(
    folder: Annotated[
        Path, typer.Argument(file_okay=False, help="New, or an earlier backup to bring up to date.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Copy the database, the objects and the camera file of the running system."""
    from endgrain.operations.backup import back_up

    made = back_up(home_system().connect(), folder, track, say)
    say(f"Backed up {made.photos} photos and {made.objects} objects to {folder}.")
    if as_json:
        print_json(vars(made))
    _fail_on(made.problems, "The backup is usable, but lacks these files.")


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Made by `backup`.")],
    as_json: JsonOption = False,
) -> None:
    """Fill a new home from a backup, and verify it. Afterwards, start it with `up`."""
    from sqlalchemy import true

    from endgrain.custody.corrections.removing import remove_erased
    from endgrain.operations import backup

    taken_at = backup.read_backup(folder).taken_at
    with home_system().servers_alone() as backend:
        backup.restore(backend, folder, track, say)
        backend.prepare()
        remove_erased(backend, true())  # an interrupted backup may still have held some
        say(f"Restored the backup of {taken_at}.")
        _verify(backend, as_json)


def verify(
    mend: Annotated[
        bool, typer.Option("--mend", help="Make lost patches again, and finish erasures.")
    ] = False,
    remove_orphans: Annotated[
        bool, typer.Option("--remove-orphans", help="Delete pictures that have had no record for an hour.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check every object's hash, the history and each stored answer, and look for missing objects."""
    _verify(home_system().connect(), as_json, mend, remove_orphans)


def doctor(as_json: JsonOption = False) -> None:
    """Say what is wrong, and how to mend it."""
    from endgrain.operations.doctor import diagnose

    is_well = True
    for finding in diagnose(load_settings()):
        is_well &= finding.problem is None or finding.is_warning
        if as_json:
            print_json({"ok": finding.problem is None, **vars(finding)})
        elif finding.problem is None:
            print_line(f"ok       {finding.check}" + (f": {finding.note}" if finding.note else ""))
        else:
            word, colour = ("WARNING", "yellow") if finding.is_warning else ("PROBLEM", "red")
            print_line(f"{word}  {finding.check}: {finding.problem}", colour)
            print_line(f"         {finding.mend}")
    if not is_well:
        raise typer.Exit(1)


def _verify(backend: "Backend", as_json: bool, mend: bool = False, remove_orphans: bool = False) -> None:
    from sqlalchemy import true

    from endgrain.custody.changes.publishing import publish_later
    from endgrain.custody.corrections import removing
    from endgrain.custody.linking.rebuilding import rebuild
    from endgrain.custody.linking.settling import writing
    from endgrain.custody.reports.accounts import balance_later
    from endgrain.operations.mend import rebuild_patches
    from endgrain.operations.references import unnamed_keys
    from endgrain.operations.verify import verify

    damaged: set[str] = set()
    outdated: set[int] = set()
    if mend:
        removing.remove_erased(backend, true())
    if remove_orphans:
        removing.remove_orphans(backend, unnamed_keys(backend), ORPHAN_AGE)
    report = verify(backend, track, damaged.add, outdated.update)
    if mend and report.problems:
        with writing(backend.database, "endgrain") as connection:
            rebuild(connection, outdated)
            balance_later(connection)
            publish_later(connection)
        await_results(backend, rebuild_patches(backend, damaged), "Mending")
        report = verify(backend, track)
    if as_json:
        print_json({"ok": not report.problems, **vars(report)})
    say(f"Checked {report.objects} objects: {len(report.problems)} problems, {len(report.orphans)} orphans.")
    for key in report.orphans[:ORPHANS_SHOWN]:
        say(f"  {key} belongs to no record.", "yellow")
    if report.orphans:
        say("No erasure finds such a picture. `endgrain verify --remove-orphans` deletes those an hour old.")
    _fail_on(
        report.problems,
        "Sending a photo's file again mends its original. "
        "`endgrain verify --mend` mends patches, answers and erasures. Otherwise restore a backup.",
    )


def _fail_on(problems: list[str], advice: str) -> None:
    if problems:
        raise EndgrainError("\n  ".join([advice, *problems]))
