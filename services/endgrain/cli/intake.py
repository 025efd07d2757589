"""The commands that put photos through the steps: trace, ingest, retry and reprocess."""

from pathlib import Path
from typing import Annotated

import typer

from endgrain.basics.dates import DateOrder
from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody.asking import checked_name
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.pictures import PicturesOption
from endgrain.cli.session import await_reprocessing, await_results, home_system
from endgrain.cli.tables import counted
from endgrain.ingest.files import files_and_closed_folders, stage_folders
from endgrain.queues.steps import Urgency

Submission = tuple[Path, str, Stage]
"""A file, the name to show for it, and its stage."""


def register(app: typer.Typer) -> None:
    for command in (trace, ingest, retry, reprocess):
        app.command()(command)


def trace(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="Holds any of the folders forest, yard, sawmill, disc and stump.",
        ),
    ],
    pictures: PicturesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which log is which in a folder of photos. Starts the system if it is not running."""
    from endgrain.cli.submitting import order_of, show_batch, store

    order = order_of(staged_files(folder))
    with home_system().running() as backend:
        batch_id = store(backend, order, wait=True)
        await_reprocessing(backend)  # the earlier photos may hold these logs' origins
        show_batch(backend, batch_id, as_json, by_log=True, pictures=pictures)


def ingest(
    paths: Annotated[list[str], typer.Argument(help="Photos, folders, zip archives or videos.")],
    stage: Annotated[
        Stage | None, typer.Option(case_sensitive=False, help="Where the photos were taken.")
    ] = None,
    site: Annotated[str | None, typer.Option(help="The harvest site or the mill.")] = None,
    delivery: Annotated[str | None, typer.Option(help="The delivery that the logs belong to.")] = None,
    tag: Annotated[str | None, typer.Option(help="The number on the log's tag.")] = None,
    number: Annotated[
        str | None, typer.Option(help="The receiver's own number for the log, which ties its two ends.")
    ] = None,
    org: Annotated[
        str | None,
        typer.Option(
            callback=checked_name,
            help="The organisation that took the photos. Give it for a supplier's forest photos, which make "
            "a log at most attested. Left out, they are the host's own word, and can make it proven.",
        ),
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="Of times that have none, such as Europe/Oslo.")
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A CSV file with a row for each photo.",
            show_default="manifest.csv among them",
        ),
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How the manifest writes 03/04/2026.")] = None,
    bulk: Annotated[
        bool, typer.Option("--bulk", help="Queue behind cameras, however few photos there are.")
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for each photo's result.")] = False,
    pictures: PicturesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store photos and queue them. Returns once each is safely stored; run it again to resume."""
    from endgrain.cli.submitting import show_batch, store
    from endgrain.ingest.bulk.order import order_for

    options: dict[str, object] = {
        "stage": stage,
        "site": site,
        "delivery": delivery,
        "tag": tag,
        "time_zone": time_zone,
        **({"number": number} if number else {}),
    }
    order = order_for(paths, options | ({"urgency": Urgency.BULK} if bulk else {}), manifest, date_order)
    for name in order.left_out:
        say(f"Leaving out {name}, which is no photo and has no stage.", "yellow")
    for note in order.notes:
        say(note, "yellow")
    backend = home_system().connect()
    show_batch(backend, store(backend, order, wait or bool(pictures), org), as_json, pictures=pictures)


def retry(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PHOTO]...", help="Names as `photos` shows them.", show_default="all that failed"
        ),
    ] = None,
    all_ages: Annotated[
        bool,
        typer.Option(
            "--all-ages", help="Also search ends that have left the live gallery. A named photo may be done."
        ),
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for each photo's result.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run failed photos again, from their stored originals."""
    from endgrain.backlog.retrying import retry_photos
    from endgrain.cli.result_views import show_results
    from endgrain.custody.answers.results import photo_results

    backend = home_system().connect()
    photo_ids = retry_photos(backend, names or [], all_ages)
    say(f"Queued {counted(len(photo_ids), 'photo')} again.")
    if wait:
        await_results(backend, photo_ids)
    with backend.database.snapshot() as connection:
        show_results(photo_results(connection, photo_ids), as_json)


def reprocess(as_json: JsonOption = False) -> None:
    """Wait while faces and templates are rebuilt from the originals after a model change."""
    from endgrain.backlog.reprocess import count_outdated
    from endgrain.custody.answers.photo_list import status_counts

    backend = home_system().connect()

    def counts() -> tuple[int, int]:
        with backend.database.snapshot() as connection:
            return count_outdated(connection), status_counts(connection)["failed"]

    outdated, failed_before = counts()
    await_reprocessing(backend)
    remaining, failed = counts()
    if remaining:
        raise EndgrainError(
            f"The workers run another model version. Restart them; {remaining} photos remain."
        )
    if as_json:
        print_json({"reprocessed": outdated, "failed": max(failed - failed_before, 0)})
    say(f"Reprocessed {outdated} photos; {max(failed - failed_before, 0)} failed.")


def staged_files(root: Path) -> list[Submission]:
    folders, others = stage_folders(root)
    for other in others:
        if other.is_dir():
            say(f"Leaving out {other}, which is not named after a stage.", "yellow")
    found = [
        (file, str(file.relative_to(root)), stage)
        for stage, folder in folders
        for file in files_and_closed_folders(folder)
    ]
    if not found:
        raise EndgrainError(f"The stage folders in {root} hold no files.")
    return found
