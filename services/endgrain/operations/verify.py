"""Checking that the records and the objects are whole, and agree. It changes no record."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, exists, func, select

from endgrain.basics.domain import PhotoStatus
from endgrain.custody.changes.publishing import untold_changes
from endgrain.custody.common.erased import erased_among
from endgrain.custody.corrections.removing import BEING_REMOVED
from endgrain.custody.history.audit import verify_history
from endgrain.custody.linking.rebuilding import miscounted_sites, outdated_logs
from endgrain.custody.reports.accounts import accounting, is_balanced, outdated_accounts
from endgrain.db.custody_tables import erased_objects
from endgrain.db.tables import jobs, photos, templates
from endgrain.operations.references import photo_names, referenced_keys
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject

Tracker = Callable[[Sequence[str], str], Iterable[str]]
"""Passes the keys through, and may show progress under the given title."""


@dataclass(frozen=True)
class Report:
    objects: int
    problems: list[str]
    orphans: list[str]
    """Objects with no record. An interrupted step leaves them, and no erasure finds them."""


def verify(
    backend: Backend,
    track: Tracker = lambda keys, _: keys,
    on_damage: Callable[[str], None] = lambda key: None,
    on_outdated: Callable[[Collection[int]], None] = lambda faces: None,
) -> Report:
    listed = set(backend.store.listing())  # first, so that an object which is just arriving is no orphan
    with backend.database.snapshot() as connection:
        keys = referenced_keys(connection)
        problems = [*_broken_records(connection), *verify_history(connection)]
    problems += _outdated_answers(backend, on_outdated)
    problems += [
        f"the list of changes lacks the latest answer for the {each}"
        for each in untold_changes(backend.database)
    ]
    damaged = {}
    for key in track(sorted(keys), "Checking"):
        try:
            patiently(partial(backend.store.read, key), backend.settings.patience_seconds)
        except DamagedObject as error:
            damaged[key] = error
    with backend.database.snapshot() as connection:
        named = referenced_keys(connection)  # a photo may have come, or been erased, meanwhile
        unnamed = listed - keys - named
        erased = erased_among(connection, unnamed)
        overdue = erased - set(connection.scalars(select(erased_objects.c.key).where(BEING_REMOVED)))
    for key in sorted(damaged.keys() & named):
        on_damage(key)
        problems.append(describe_damage(backend, key, damaged[key]))
    for key in sorted(overdue):
        if backend.store.age_of(key) is not None:
            problems.append(f"the object {key} was erased, and is still in the store")
    return Report(len(keys), problems, sorted(unnamed - erased))


def describe_damage(backend: Backend, key: str, error: DamagedObject) -> str:
    with backend.database.snapshot() as connection:
        names = photo_names(connection, key)
    return f"{error} (of {', '.join(names)})" if names else str(error)


def _outdated_answers(backend: Backend, on_outdated: Callable[[Collection[int]], None]) -> list[str]:
    """It waits for a moment at which no change is on its way to the logs."""
    while True:
        with accounting(backend.database) as connection:
            if is_balanced(connection):
                logs, sites = outdated_logs(connection), miscounted_sites(connection)
                loads = outdated_accounts(connection)
                break
    on_outdated(logs.values())
    return [
        *(f"the stored answer for {log} is not what a rebuild from the facts gives" for log in sorted(logs)),
        *(f"the stored counts for the site {site} are not those of its logs" for site in sites),
        *(f"the stored account of the delivery {load} is not what a rebuild gives" for load in loads),
    ]


def _broken_records(connection: Connection) -> Iterator[str]:
    has_job = exists().where(jobs.c.photo_id == photos.c.id)
    for name in connection.scalars(
        select(photos.c.name).where(photos.c.status == PhotoStatus.PENDING, ~has_job)
    ):
        yield f"{name} is pending and has no job, so it will never finish; send it again"
    galleries = select(templates.c.version, func.max(templates.c.position) - func.count()).group_by(
        templates.c.version
    )
    for version, gaps in connection.execute(galleries):
        if gaps:
            yield f"the gallery of model version {version} has lost {gaps} templates"
