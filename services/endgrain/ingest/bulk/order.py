"""What one command sends. All of it is checked before the first photo is stored."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from endgrain.basics.dates import DateOrder
from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded
from endgrain.custody.common.log_numbers import refuse_third_end
from endgrain.imaging.decode import UnreadablePhoto, is_photo_name
from endgrain.ingest.bulk.manifest import Manifest
from endgrain.ingest.bulk.sources import File, file_at, files_of
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import receipt_for

MANIFEST_NAME = "manifest.csv"


@dataclass(frozen=True)
class Order:
    command: UUID
    """Equal for two runs that ask for the same."""
    count: int
    files: Callable[[], Iterator[tuple[File, Origin]]]
    left_out: Collection[str] = ()
    """What lies beside the stages' folders, and is no photo."""
    notes: Sequence[str] = ()
    """What its manifests hold that is not read."""


def order_for(
    paths: Sequence[str],
    options: Mapping[str, Any],
    manifest: Path | None = None,
    dates: DateOrder | None = None,
) -> Order:
    """`options` are fields of `Origin`. A manifest's cells override them."""
    paths = list(dict.fromkeys(paths))
    given = file_at(manifest, str(manifest), PurePosixPath(manifest.name)) if manifest else None

    def is_manifest(file: File) -> bool:
        names = (MANIFEST_NAME, given.within.name.lower() if given else MANIFEST_NAME)
        return file.within.name.lower() in names

    def photos(some: Sequence[str]) -> Iterator[File]:
        return (file for path in some for file in files_of(path) if not is_manifest(file))

    facts: dict[str, dict[PurePosixPath, dict[str, Any]]] = {}
    digests, notes, left_out = [], [], dict[str, None]()
    for group in [paths] if given else [[path] for path in paths]:
        if sheet := _read(given) if given else _own_manifest(group[0]):
            read = Manifest(sheet[1], sheet[0], dates)
            rows = read.facts_by_file(_key(file, given) for file in photos(group))
            notes += read.notes
            facts |= dict.fromkeys(group, rows)
            digests.append(hashlib.sha256(sheet[1]).hexdigest())

    def files() -> Iterator[tuple[File, Origin]]:
        for path in paths:
            for file in photos([path]):
                if origin := _origin(file, {**options, **facts.get(path, {}).get(_key(file, given), {})}):
                    yield file, origin
                else:
                    left_out[file.name] = None

    if not (count := _checked_count(files())):
        raise EndgrainError(f"There are no {'photos' if left_out else 'files'} in {', '.join(paths)}.")
    places = [(path, Path(path).resolve()) for path in paths]
    return Order(receipt_for(places, dict(options), digests, dates), count, files, left_out, notes)


def _checked_count(files: Iterator[tuple[File, Origin]]) -> int:
    """A receiver may begin its numbers anew for each delivery."""
    counts = Counter[tuple[str | None, str]]()
    for file, origin in files:
        if origin.number and file.video is not None:
            raise EndgrainError(
                f"{file.name} is a video, which may show many logs, so it cannot have a number."
            )
        counts[key := (origin.number, folded(origin.delivery or ""))] += 1
        refuse_third_end(origin.number, counts[key])
    return counts.total()


def _key(file: File, given: File | None) -> PurePosixPath:
    """A manifest given for several paths must tell their files apart."""
    return PurePosixPath(file.name) if given else file.within


def _own_manifest(path: str) -> tuple[str, bytes] | None:
    found = [_read(file) for file in files_of(path) if file.within.name.lower() == MANIFEST_NAME]
    if len(found) > 1:
        raise EndgrainError(
            f"Both {found[0][0]} and {found[1][0]} are manifests. Send their folders one by one."
        )
    return found[0] if found else None


def _read(file: File) -> tuple[str, bytes]:
    try:
        return file.name, file.read()
    except UnreadablePhoto as error:
        raise EndgrainError(f"{file.name}: {error}.") from None


def _origin(file: File, facts: dict[str, Any]) -> Origin | None:
    if facts.get("stage") is None:
        folders = {part.lower() for part in PurePosixPath(file.name).parent.parts[-len(file.within.parts) :]}
        stages = [stage for stage in Stage if stage in folders]
        if not stages and file.video is None and not is_photo_name(Path(file.name)):
            return None
        if len(stages) != 1:
            raise EndgrainError(
                f"The stage of {file.name} is not known. Give --stage, a manifest with a stage column, "
                f"or a folder named {' or '.join(Stage)}."
            )
        facts["stage"] = stages[0]
    return Origin(**facts)
