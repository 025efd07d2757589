"""What others may do while the line runs, for `line_under_load.py`. All the files are simulated.

A load is a function in `LOADS`. It prepares what it needs, and returns a function that does the load once
and comes back when the system has finished with it.
"""

import io
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.servers.backend import Backend
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.chain import log_photos
from endgrain.simulate.pile import Pile, felled_logs

SEED = 29
UPLOADS, UPLOADED_PHOTOS = 4, 20
PILE_FACES, PILE_SIZE = 500, (5600, 4200)
HUGE_SIZE = (16000, 12500)
HARVEST_BYTES, STEM_BYTES, LOGS_OF_STEM = 97_000_000, 4000, 3
"""About 1 kB for each stem or log, as in the densest of five real harvester files."""
DELIVERY, DECLARED_LOGS, TRACED_LOGS, EXPORTS = "Large", 20_000, 40, 45


@dataclass(frozen=True)
class Others:
    """Who can load the system. Each client's base is `/api`."""

    backend: Backend
    manager: httpx.Client
    suppliers: list[httpx.Client]
    folder: Path

    def file(self, name: str, make: Callable[[], bytes]) -> bytes:
        """It is made once, and kept between runs."""
        if not (path := self.folder / name).exists():
            path.write_bytes(make())
        return path.read_bytes()


Round = Callable[[], object]
_serials = itertools.count()


def four_uploads(others: Others) -> Round:
    photos = [others.file(f"upload-{n}.jpg", partial(_one_log, n)) for n in range(UPLOADS * UPLOADED_PHOTOS)]

    def once() -> None:
        with ThreadPoolExecutor(UPLOADS) as senders:
            shares = [photos[first::UPLOADS] for first in range(UPLOADS)]
            list(senders.map(partial(_upload, others), itertools.cycle(others.suppliers), shares))

    return once


def pile(others: Others) -> Round:
    return partial(_upload, others, others.suppliers[0], [others.file("pile.jpg", _pile)])


def huge_photo(others: Others) -> Round:
    return partial(_upload, others, others.suppliers[0], [others.file("huge.png", _huge_photo)])


def search_by_pile(others: Others) -> Round:
    return partial(_search, others, others.file("pile.jpg", _pile))


def search_by_huge_photo(others: Others) -> Round:
    return partial(_search, others, others.file("huge.png", _huge_photo))


def dry_run(others: Others) -> Round:
    return partial(_import, others.suppliers[0], others.file("harvest.hpr", _harvest), dry_run=True)


def import_and_undo(others: Others) -> Round:
    supplier, harvest = others.suppliers[0], others.file("harvest.hpr", _harvest)
    return lambda: supplier.post(f"/imports/{_import(supplier, harvest)}/undo").raise_for_status()


def exports(others: Others) -> Round:
    forms = itertools.islice(itertools.cycle(("reconciliation", "csv", "epcis")), EXPORTS)
    return partial(_download, others, [f"/exports/{form}" for form in forms], _large_delivery(others))


def two_dossiers(others: Others) -> Round:
    return partial(_download, others, ["/dossier"] * 2, _large_delivery(others))


def closing(others: Others) -> Round:
    delivery = _large_delivery(others)

    def once() -> None:
        digest = others.manager.get("/closings/preview", params=delivery).raise_for_status().json()["digest"]
        others.manager.post(
            "/closings", json=delivery | {"digest": digest, "why": "again"}
        ).raise_for_status()

    return once


LOADS: dict[str, Callable[[Others], Round]] = {
    load.__name__: load
    for load in (
        *(four_uploads, pile, huge_photo, search_by_pile, search_by_huge_photo),
        *(dry_run, import_and_undo, exports, two_dossiers, closing),
    )
}


def _import(sender: httpx.Client, harvest: bytes, dry_run: bool = False) -> int | None:
    asked = {"kind": "logs", "dry_run": dry_run}
    reply = sender.post("/imports", data=asked, files={"file": ("harvest.hpr", harvest)})
    return reply.raise_for_status().json()["id"]


def _download(others: Others, paths: list[str], wanted: dict[str, str]) -> None:
    """All at once."""
    with ThreadPoolExecutor(len(paths)) as askers:
        for reply in askers.map(lambda path: others.manager.get(path, params=wanted), paths):
            reply.raise_for_status()


def _large_delivery(others: Others) -> dict[str, str]:
    """Its papers list as many logs as a delivery may have. A few are photographed at both stages."""
    if others.manager.get("/delivery", params={"name": DELIVERY}).status_code == 404:
        declared = [{"tag": f"T{number}", "volume_m3": 0.25} for number in range(DECLARED_LOGS)]
        papers = {"name": DELIVERY, "site": "Large stand", "declared": declared}
        others.manager.patch("/delivery", json=papers).raise_for_status()
        for number in range(TRACED_LOGS):
            in_forest = {"site": "Large stand", "tag": f"T{number}"}
            for stage, claims in ((Stage.FOREST, in_forest), (Stage.SAWMILL, {"delivery": DELIVERY})):
                photo = others.file(
                    f"large-{number}-{stage}.jpg", partial(_one_log, 2000 + 5 * number, stage)
                )
                sent = others.manager.post("/photos", data={"stage": stage, **claims}, files={"files": photo})
                list(unfinished_counts(others.backend, [sent.raise_for_status().json()[0]["id"]]))
    return {"delivery": DELIVERY}


def _harvest() -> bytes:
    def stem(number: int) -> str:
        logs = "".join(
            f'<Log><LogKey>{key}</LogKey><LogVolume logVolumeCategory="m3sob">0.25</LogVolume>'
            "<LogMeasurement><LogLength>430</LogLength></LogMeasurement></Log>"
            for key in range(1, LOGS_OF_STEM + 1)
        )
        start = (
            f"<Stem><StemKey>{number}</StemKey><ObjectKey>1</ObjectKey>"
            "<HarvestDate>2026-04-22T13:00:00+02:00</HarvestDate>"
            f"<StemCoordinates><Latitude>{60 + number / 1e7}</Latitude><Longitude>15</Longitude>"
            f"</StemCoordinates><SingleTreeProcessedStem>{logs}<StemDiameters>"
        )
        end = "</StemDiameters></SingleTreeProcessedStem></Stem>"
        diameter = '<DiameterValue diameterPosition="120">270</DiameterValue>'
        return (start + diameter * ((STEM_BYTES - len(start + end)) // len(diameter)) + end).ljust(STEM_BYTES)

    return (
        '<HarvestedProduction xmlns="urn:skogforsk:stanford2010"><Machine><MachineKey>M1</MachineKey>'
        f"{''.join(map(stem, range(HARVEST_BYTES // STEM_BYTES)))}</Machine></HarvestedProduction>"
    ).encode()


def _upload(others: Others, sender: httpx.Client, photos: list[bytes]) -> None:
    """A few bytes at its end make each a new file, which is read again."""
    files = [("files", ("photo", data + str(next(_serials)).encode())) for data in photos]
    receipts = sender.post("/photos", data={"stage": "forest"}, files=files).raise_for_status().json()
    list(unfinished_counts(others.backend, [each["id"] for each in receipts]))


def _search(others: Others, photo: bytes) -> None:
    """Two at once, which is as many as the API takes."""
    with ThreadPoolExecutor(2) as askers:
        for reply in askers.map(lambda _: others.manager.post("/search", files={"file": photo}), range(2)):
            reply.raise_for_status()


def _one_log(number: int, stage: Stage = Stage.SAWMILL) -> bytes:
    return next(log_photos(SEED, number, [stage]))[1]


def _pile() -> bytes:
    rng = np.random.default_rng(SEED)
    stack = Pile(rng, felled_logs(rng, rng.uniform(260, 320, PILE_FACES), side=224), 350 * PILE_FACES**0.5)
    return to_jpeg(stack.photograph(rng, stack.camera(PILE_SIZE)))


def _huge_photo() -> bytes:
    """A PNG, since that must be decoded whole."""
    file = io.BytesIO()
    picture = Image.open(io.BytesIO(_one_log(1000))).resize(HUGE_SIZE, Image.Resampling.NEAREST)
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()
