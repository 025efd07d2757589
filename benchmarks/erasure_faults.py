"""The part of faults.py that cuts the power during erasures, and searches the home's files for the pixels."""

import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import httpx
from disk_faults import PATIENCE_SECONDS, Sender
from sqlalchemy import select, text

from disk_image import DiskImage
from endgrain.cli.output import print_json
from endgrain.db.tables import faces, photos, templates
from endgrain.imaging.masking import only_face, only_faces
from endgrain.servers.storage import Shelf
from harness import User, eventually, write_cameras

UNTOUCHED = 3
LINGERING_SECONDS = 120
WAL, TABLES = "postgres/data/pg_wal", "postgres/data/base"


class Traces:
    """Short runs of a photo's bytes, by which its copies are known in any file."""

    def __init__(self, site: "Site", photo_id: int) -> None:
        own = select(faces, templates.c.data).outerjoin(templates).where(faces.c.photo_id == photo_id)
        found, [photo] = site.rows(own), site.rows(select(photos).where(photos.c.id == photo_id))
        original = site.backend.store.get(Shelf.ORIGINALS, photo.sha256)
        patches = [site.backend.store.get(Shelf.PATCHES, each.patch_sha256) for each in found if each.data]
        masked = [only_faces(original, [each.polygon for each in found]), *map(only_face, patches)]
        self.whole, self.masked = _runs([original, *patches]), _runs(masked)
        self.template = _runs([bytes(each.data) for each in found if each.data])


def _runs(files: Collection[bytes]) -> set[bytes]:
    """A run of plain grey would be found in every masked picture."""
    runs = (data[len(data) * tenth // 10 :][:32] for data in files for tenth in range(2, 10))
    return {run for run in runs if len(set(run)) > 24}


class Site:
    def __init__(self, user: User, inbox: Path) -> None:
        self.user, self.inbox, self._sender = user, inbox, Sender(user)

    def start(self) -> None:
        self.user.run("up", "--detach")
        self._sender.connect()
        self.backend = self.user.system().connect()

    def rows(self, query) -> list:
        with self.backend.database.connect() as connection:
            return connection.execute(query).all()

    def photograph(self, path: Path) -> int:
        """Through a camera, so that it passes the spool."""
        shutil.copyfile(path, self.inbox / path.name)
        done = select(photos.c.id).where(photos.c.name == f"line/{path.name}", photos.c.status == "done")
        return eventually(lambda: self.rows(done), PATIENCE_SECONDS)[0].id

    def erase(self, photo_id: int, keep_faces: bool = False) -> bool:
        """Whether it was acknowledged."""
        with suppress(httpx.TransportError):
            asked = {"why": "a benchmark", "keep_faces": keep_faces}
            return self._sender.api.post(f"/photos/{photo_id}/erase", json=asked).is_success
        return False

    def holds(self, runs: Collection[bytes], folder: str = "") -> list[str]:
        """The files that hold any of these."""
        found = []
        for path in (self.user.home / folder).glob("**/*") if runs else ():
            with suppress(OSError):
                if path.is_file() and any(map(path.read_bytes().__contains__, runs)):
                    found.append(str(path.relative_to(self.user.home)))
        return found

    def seconds_until_gone(self, runs: Collection[bytes], folder: str, since: float) -> int | None:
        """It is 0 if the first search finds nothing."""
        waited = 0
        while self.holds(runs, folder):
            if waited > LINGERING_SECONDS:
                return None
            time.sleep(1)
            waited = round(time.monotonic() - since)
        return waited


def cut_erasures(folder: Path, cuts: int, seed: int) -> dict:
    """Half of the cuts come with the answer, and half at a random moment before it. Half keep the faces."""
    chance = random.Random(seed)
    paths = (path for path in sorted(folder.glob("*/*.jpg")) if not path.name.startswith("empty"))
    with tempfile.TemporaryDirectory() as scratch, DiskImage(Path(scratch)) as disk:
        site = Site(User(disk.root / "home", vision_workers=1), Path(scratch, "inbox"))
        site.inbox.mkdir()
        site.start()
        write_cameras(site.user.home, line={"folder": str(site.inbox)})
        untouched = [Traces(site, site.photograph(next(paths))) for _ in range(UNTOUCHED)]
        seconds = {keep_faces: _time_erasure(site, next(paths), keep_faces) for keep_faces in (False, True)}
        counts, erased = Counter[str](), []
        for number in range(cuts):
            photo_id, keep_faces = site.photograph(next(paths)), bool(number & 1)
            erased.append(traces := Traces(site, photo_id))
            with ThreadPoolExecutor(1) as pool:
                erasing = pool.submit(site.erase, photo_id, keep_faces)
                wait([erasing], chance.uniform(0, seconds[keep_faces]) if number & 2 else None)
                disk.cut_power()
            site.start()
            seen = _after_cut(site, photo_id, traces, erasing.result())
            counts.update(name for name, is_so in seen.items() if is_so)
            print_json({"keep_faces": keep_faces, **seen})
        pictures = {run for each in erased for run in each.whole | each.masked}
        outcome = {
            "cuts": cuts,
            **counts,
            "files_with_erased_pictures": site.holds(pictures),
            "untouched_photos_found": sum(bool(site.holds(each.whole, "minio")) for each in untouched),
            "verify": site.user.json("verify")[0],
            "lingering": [_lingering(site, paths) for _ in range(3)],
        }
        with site.backend.database.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").execute(text("VACUUM FULL templates"))
        outcome["files_with_templates_after_vacuum_full"] = site.holds(
            {run for each in erased for run in each.template}
        )
        site.user.run("down")
        return outcome


def _time_erasure(site: Site, path: Path, keep_faces: bool) -> float:
    photo_id, began = site.photograph(path), time.monotonic()
    assert site.erase(photo_id, keep_faces)
    return time.monotonic() - began


def _after_cut(site: Site, photo_id: int, traces: Traces, is_acknowledged: bool) -> dict[str, bool]:
    """Nobody steps in until the store has been searched. Then the photo is wholly erased."""
    [photo] = site.rows(select(photos).where(photos.c.id == photo_id))
    is_recorded, now = photo.erased_sha256 is not None, time.monotonic()
    must_go = traces.whole if is_recorded else traces.masked
    waited = site.seconds_until_gone(must_go, "minio", now)
    seen = {
        "acknowledged": is_acknowledged,
        "recorded": is_recorded,
        "undone": is_acknowledged and not is_recorded,
        "left_pixels": waited is None,
        "left_pixels_after_the_start": waited != 0,
    }
    assert site.erase(photo_id)
    return seen


def _lingering(site: Site, paths: Iterator[Path]) -> dict:
    """With no cut: how long the servers' own files keep an erased photo."""
    traces = Traces(site, photo_id := site.photograph(next(paths)))
    site.photograph(next(paths))  # or vacuuming would simply cut the table's end off
    assert site.holds(traces.template, WAL) and site.erase(photo_id)
    now, later = time.monotonic(), 0
    seconds = {
        "store_seconds": site.seconds_until_gone(traces.whole, "minio", now),
        "log_seconds": site.seconds_until_gone(traces.template, WAL, now),
    }
    while site.holds(traces.template, TABLES) and later < 20:
        site.photograph(next(paths))
        later += 1
        with site.backend.database.transaction() as connection:
            connection.execute(text("CHECKPOINT"))  # as Postgres does every 5 minutes
    return seconds | {"later_photos": later, "files": site.holds(traces.template | traces.whole)}
