"""What others may do while the line runs, for `line_under_load.py`. All files but the bundle are simulated.

A load is a function in `LOADS`. It prepares what it needs, and returns a function that does the load once
and comes back when the system has finished with it.
"""

import io
import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import typer
from file_limits import as_text, as_workbook, note_rows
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
SHEET_ROWS = 1_390_000
"""They take 96 MB, and are more than an import may have."""


@dataclass(frozen=True)
class Others:
    """Who can load the system. Each client's base is `/api`."""

    backend: Backend
    manager: httpx.Client
    suppliers: list[httpx.Client]
    folder: Path
    bundle: Path | None
    scale: float

    def scaled(self, count: int, power: float = 1) -> int:
        return math.ceil(count * self.scale**power)

    def file(self, name: str, make: Callable[[], bytes]) -> bytes:
        """It is made once, and kept between runs."""
        if not (path := self.folder / f"{self.scale:g}-{name}").exists():
            path.write_bytes(make())
        return path.read_bytes()


Round = Callable[[], object]
"""It may give a count or statuses, which are shown."""
_serials = itertools.count()


def four_uploads(others: Others) -> Round:
    count = UPLOADS * others.scaled(UPLOADED_PHOTOS)
    photos = [others.file(f"upload-{n}.jpg", partial(_one_log, n)) for n in range(count)]

    def once() -> int:
        with ThreadPoolExecutor(UPLOADS) as senders:
            shares = [photos[first::UPLOADS] for first in range(UPLOADS)]
            return sum(senders.map(partial(_upload, others), itertools.cycle(others.suppliers), shares))

    return once


def pile(others: Others) -> Round:
    return partial(_upload, others, others.suppliers[0], [_pile(others)])


def bundle(others: Others) -> Round:
    """Real photos of one bundle of 95 poles."""
    if not (photos := sorted(others.bundle.glob("*.jpg")) if others.bundle else []):
        raise typer.BadParameter("The load `bundle` needs --bundle, a folder with its photos.")
    taken = [path.read_bytes() for path in photos[: others.scaled(len(photos))]]
    return partial(_upload, others, others.suppliers[0], taken)


def huge_photo(others: Others) -> Round:
    return partial(_upload, others, others.suppliers[0], [_huge_photo(others)])


def search_by_pile(others: Others) -> Round:
    return partial(_search, others, _pile(others))


def search_by_huge_photo(others: Others) -> Round:
    return partial(_search, others, _huge_photo(others))


def dry_run(others: Others) -> Round:
    return partial(_import, others.suppliers[0], _harvest(others), dry_run=True)


def import_and_undo(others: Others) -> Round:
    supplier, harvest = others.suppliers[0], _harvest(others)
    return lambda: supplier.post(f"/imports/{_import(supplier, harvest)}/undo").raise_for_status().status_code


def stray_cells(others: Others) -> Round:
    """Three workbooks at once, each with a cell in its last row."""
    return partial(_try_sheets, others, "notes.xlsx", as_workbook(note_rows(2), "S1048576"), 3)


def large_sheet(others: Others) -> Round:
    sheet = others.file("notes.csv", lambda: as_text(note_rows(others.scaled(SHEET_ROWS))))
    return partial(_try_sheets, others, "notes.csv", sheet, 1)


def long_papers(others: Others) -> Round:
    def once() -> None:
        name = f"Papers {next(_serials)}"
        declared = [{"tag": f"{name}-{number}"} for number in range(others.scaled(DECLARED_LOGS))]
        others.suppliers[0].patch("/delivery", json={"name": name, "declared": declared}).raise_for_status()

    return once


def exports(others: Others) -> Round:
    forms = itertools.islice(itertools.cycle(("reconciliation", "csv", "epcis")), others.scaled(EXPORTS))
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


USUAL = (four_uploads, dry_run, pile, exports, two_dossiers, stray_cells, large_sheet, huge_photo)
"""Those that once stopped the line or filled the memory. With the others, a run takes much longer."""
LOADS: dict[str, Callable[[Others], Round]] = {
    load.__name__: load
    for load in (
        *USUAL,
        *(bundle, search_by_pile, search_by_huge_photo, import_and_undo, long_papers, closing),
    )
}


def _import(sender: httpx.Client, harvest: bytes, dry_run: bool = False) -> int | None:
    asked = {"kind": "logs", "dry_run": dry_run}
    reply = sender.post("/imports", data=asked, files={"file": ("harvest.hpr", harvest)})
    return reply.raise_for_status().json()["id"]


def _try_sheets(others: Others, name: str, sheet: bytes, count: int) -> list[int]:
    """Dry runs, all at once. Gives their statuses, since a refusal is a sound answer too."""

    def ask(sender: httpx.Client) -> int:
        asked = {"kind": "deliveries", "dry_run": True}
        reply = sender.post("/imports", data=asked, files={"file": (name, sheet)})
        return (reply if reply.status_code == 400 else reply.raise_for_status()).status_code

    with ThreadPoolExecutor(count) as askers:
        return list(askers.map(ask, [*others.suppliers, others.manager][:count]))


def _download(others: Others, paths: list[str], wanted: dict[str, str]) -> None:
    """All at once."""
    with ThreadPoolExecutor(len(paths)) as askers:
        for reply in askers.map(lambda path: others.manager.get(path, params=wanted), paths):
            reply.raise_for_status()


def _large_delivery(others: Others) -> dict[str, str]:
    """Its papers list as many logs as a delivery may have. A few are photographed at both stages."""
    if others.manager.get("/delivery", params={"name": DELIVERY}).status_code == 404:
        declared = [{"tag": f"T{n}", "volume_m3": 0.25} for n in range(others.scaled(DECLARED_LOGS))]
        papers = {"name": DELIVERY, "site": "Large stand", "declared": declared}
        others.manager.patch("/delivery", json=papers).raise_for_status()
        for number in range(others.scaled(TRACED_LOGS)):
            in_forest = {"site": "Large stand", "tag": f"T{number}"}
            for stage, claims in ((Stage.FOREST, in_forest), (Stage.SAWMILL, {"delivery": DELIVERY})):
                photo = others.file(
                    f"large-{number}-{stage}.jpg", partial(_one_log, 2000 + 5 * number, stage)
                )
                sent = others.manager.post("/photos", data={"stage": stage, **claims}, files={"files": photo})
                list(unfinished_counts(others.backend, [sent.raise_for_status().json()[0]["id"]]))
    return {"delivery": DELIVERY}


def _harvest(others: Others) -> bytes:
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

    stems = "".join(map(stem, range(others.scaled(HARVEST_BYTES // STEM_BYTES))))
    return (
        '<HarvestedProduction xmlns="urn:skogforsk:stanford2010"><Machine><MachineKey>M1</MachineKey>'
        f"{stems}</Machine></HarvestedProduction>"
    ).encode()


def _upload(others: Others, sender: httpx.Client, photos: list[bytes]) -> int:
    """Gives how many faces were searched. A few bytes at its end make each photo a new file."""
    files = [("files", ("photo", data + str(next(_serials)).encode())) for data in photos]
    receipts = sender.post("/photos", data={"stage": "forest"}, files=files).raise_for_status().json()
    list(unfinished_counts(others.backend, [each["id"] for each in receipts]))
    results = [sender.get(f"/photos/{each['id']}").raise_for_status().json() for each in receipts]
    if unread := [each["reason"] for each in results if each["status"] != "done"]:
        raise RuntimeError(f"A photo was not read: {unread[0]}")
    return sum(face["verdict"] != "unusable" for each in results for face in each["faces"])


def _search(others: Others, photo: bytes) -> None:
    """Two at once, which is as many as the API takes."""
    with ThreadPoolExecutor(2) as askers:
        for reply in askers.map(lambda _: others.manager.post("/search", files={"file": photo}), range(2)):
            reply.raise_for_status()


def _one_log(number: int, stage: Stage = Stage.SAWMILL) -> bytes:
    return next(log_photos(SEED, number, [stage]))[1]


def _pile(others: Others) -> bytes:
    def make() -> bytes:
        rng, count = np.random.default_rng(SEED), others.scaled(PILE_FACES)
        stack = Pile(rng, felled_logs(rng, rng.uniform(260, 320, count), side=224), 350 * count**0.5)
        return to_jpeg(stack.photograph(rng, stack.camera(_scaled_size(others, PILE_SIZE))))

    return others.file("pile.jpg", make)


def _huge_photo(others: Others) -> bytes:
    """A PNG, since that must be decoded whole."""

    def make() -> bytes:
        file, size = io.BytesIO(), _scaled_size(others, HUGE_SIZE)
        picture = Image.open(io.BytesIO(_one_log(1000))).resize(size, Image.Resampling.NEAREST)
        picture.save(file, "PNG", compress_level=1)
        return file.getvalue()

    return others.file("huge.png", make)


def _scaled_size(others: Others, size: tuple[int, int]) -> tuple[int, int]:
    return others.scaled(size[0], 0.5), others.scaled(size[1], 0.5)
