"""What the leaf commands ask of the running system."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.output import JsonOption, print_json, say, track
from endgrain.cli.session import await_results, home_system
from endgrain.cli.tables import print_table
from endgrain.queues.steps import urgency_of


def activate(
    model: Annotated[str, typer.Argument(help="A model's file, or the version of a stored one.")],
    as_json: JsonOption = False,
) -> None:
    """Put a model in service. The leaf worker needs no restart."""
    from endgrain.leaf_intake import photos

    backend = home_system().connect()
    if Path(model).is_file():
        version = photos.store_model(backend, Path(model).read_bytes())
    else:
        version = photos.activate_stored(backend, model)
    say(f"Leaf model {version} is active.")
    if as_json:
        print_json({"version": version})


def models(as_json: JsonOption = False) -> None:
    """List the stored models, the active one first."""
    from endgrain.leaf_intake.photos import stored_models

    with home_system().connect().database.snapshot() as connection:
        _show(stored_models(connection), as_json, "version", "active", "activated_at", "species")


def results(
    site: Annotated[str | None, typer.Option(help="Only those attached to this harvest site.")] = None,
    log: Annotated[str | None, typer.Option(help="Only those attached to this log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List what the leaf worker has answered."""
    from endgrain.leaf_intake.photos import leaf_results

    with home_system().connect().database.snapshot() as connection:
        found = leaf_results(connection, site=site, log=log)
    for each in found:
        if not as_json and each["status"] == "done":
            each["species"] = each["species"] or "unknown"
    _show(found, as_json, "photo", "status", "species", "site", "log", "version")


def _show(records: list[dict[str, Any]], as_json: bool, *fields: str) -> None:
    if as_json:
        for record in records:
            print_json(record)
        return
    rows = ([record[field] or "" for field in fields] for record in records)
    print_table(
        [field.replace("_", " ").capitalize() for field in fields],
        ([", ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in rows),
        "There are none.",
    )


def classify_on_queue(paths: list[str], site: str | None, log: str | None) -> Iterable[dict[str, Any]]:
    """A photo that was refused or failed has a `status` and `reason` in place of an answer."""
    from endgrain.imaging.decode import read_limited
    from endgrain.leaf_intake.photos import leaf_results, receive_leaf

    if missing := [path for path in paths if not Path(path).is_file()]:
        raise EndgrainError(f"There is no file named {missing[0]!r}.")
    backend, photo_ids = home_system().connect(), []
    for path in track(paths, "Storing"):
        with Path(path).open("rb") as file:
            data = read_limited(file)
        photo_ids.append(receive_leaf(backend, data, path, site, log, urgency_of(len(paths))))
    await_results(backend, photo_ids, "Naming")
    with backend.database.snapshot() as connection:
        return leaf_results(connection, photo_ids)


def store_model(data: bytes) -> None:
    from endgrain.leaf_intake import photos

    photos.store_model(home_system().connect(), data)
