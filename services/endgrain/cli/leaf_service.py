"""What the leaf commands ask of the running system."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from endgrain.cli.output import track
from endgrain.cli.session import await_results, home_system
from endgrain.errors import EndgrainError
from endgrain.queues.steps import urgency_of


def classify_on_queue(paths: list[str], site: str | None, log: str | None) -> Iterable[dict[str, Any]]:
    """A photo that was refused or failed has a `status` and `reason` in place of an answer."""
    from endgrain.imaging.decode import MAX_BYTES
    from endgrain.ingest.leaves import leaf_results, receive_leaf

    if missing := [path for path in paths if not Path(path).is_file()]:
        raise EndgrainError(f"There is no file named {missing[0]!r}.")
    backend, photo_ids = home_system().connect(), []
    for path in track(paths, "Storing"):
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        photo_ids.append(receive_leaf(backend, data, path, site, log, urgency_of(len(paths))))
    await_results(backend, photo_ids, "Naming")
    with backend.database.snapshot() as connection:
        return leaf_results(connection, photo_ids)


def store_model(data: bytes) -> None:
    from endgrain.ingest import leaves

    leaves.store_model(home_system().connect(), data)
