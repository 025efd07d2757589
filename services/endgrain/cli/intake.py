"""The commands that put photos through the steps: trace, ingest and reprocess."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.output import JsonOption, print_json, progress, say, track
from endgrain.cli.session import await_results, home_system, warn_of_outdated
from endgrain.domain import Stage
from endgrain.errors import EndgrainError
from endgrain.ingest.files import files_in, stage_folders

if TYPE_CHECKING:
    from endgrain.backend import Backend
    from endgrain.custody.logs import LogSummary
    from endgrain.custody.results import PhotoResult

Submission = tuple[Path, str, Stage]
"""A file, the name to show for it, and its stage."""

Outcome = tuple[list["PhotoResult"], list["LogSummary"]]
"""Each photo's result, and where their logs have been seen, in these photos or in earlier ones."""


def register(app: typer.Typer) -> None:
    for command in (trace, ingest, reprocess):
        app.command()(command)


def trace(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Holds the folders forest, sawmill and disc.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Say which log is which in a folder of photos. Starts the system if it is not running."""
    from endgrain.cli.result_views import show_results, show_summary

    submissions = staged_files(folder)
    with home_system().running() as backend:
        results, logs = submit(backend, submissions, wait=True)
        show_results(results, as_json, by_log=True)
        show_summary(results, logs)


def ingest(
    paths: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    stage: Annotated[Stage, typer.Option(case_sensitive=False, help="Where the photos were taken.")],
    wait: Annotated[bool, typer.Option("--wait", help="Wait for each photo's result.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Store photos and queue them. Returns once each is safely stored."""
    from endgrain.cli.result_views import show_results, show_summary

    submissions = [(file, name, stage) for path in paths for file, name in _named_files(path)]
    if not submissions:
        raise EndgrainError(f"There are no files in {', '.join(paths)}.")
    results, logs = submit(home_system().connect(), submissions, wait)
    show_results(results, as_json)
    show_summary(results, logs)


def reprocess(as_json: JsonOption = False) -> None:
    """Rebuild faces and templates from the originals after a model change. The system keeps running."""
    from endgrain.custody.results import status_counts
    from endgrain.ingest.reprocess import count_outdated, queue_outdated
    from endgrain.ingest.waiting import unfinished_counts

    backend = home_system().connect()

    def counts() -> tuple[int, int]:
        with backend.database.snapshot() as connection:
            return count_outdated(connection), status_counts(connection)["failed"]

    outdated, failed_before = counts()
    with progress() as bars:
        bar = bars.add_task("Reprocessing", total=outdated)
        for batch in queue_outdated(backend):
            for _ in unfinished_counts(backend, batch):
                pass
            bars.advance(bar, len(batch))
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
        (file, str(file.relative_to(root)), stage) for stage, folder in folders for file in files_in(folder)
    ]
    if not found:
        raise EndgrainError(f"The stage folders in {root} hold no files.")
    return found


def submit(backend: "Backend", submissions: Sequence[Submission], wait: bool) -> Outcome:
    from endgrain.custody.logs import summaries_of
    from endgrain.custody.results import photo_results
    from endgrain.ingest.intake import Origin, receive_file
    from endgrain.ingest.reprocess import count_outdated
    from endgrain.patience import patiently

    photo_ids = [
        receive_file(backend, path, name, Origin(stage))
        for path, name, stage in track(submissions, "Storing")
    ]
    if wait:
        await_results(backend, photo_ids)

    def read() -> Outcome:
        with backend.database.snapshot() as connection:
            warn_of_outdated(count_outdated(connection))
            results = list(photo_results(connection, photo_ids))
            logs = {log for result in results for face in result["faces"] if (log := face["log"])}
            return results, summaries_of(connection, logs)

    return patiently(read, backend.settings.patience_seconds)


def _named_files(given: str) -> list[tuple[Path, str]]:
    """Names begin with the argument exactly as it was typed, which a Path would tidy."""
    path = Path(given)
    if not given or not path.exists():
        raise EndgrainError(f"There is no file or folder named {given!r}.")
    if not path.is_dir():
        return [(path, given)]
    return [(file, f"{given.removesuffix('/')}/{file.relative_to(path)}") for file in files_in(path)]
