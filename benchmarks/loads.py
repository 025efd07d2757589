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


LOADS: dict[str, Callable[[Others], Round]] = {
    load.__name__: load for load in (four_uploads, pile, huge_photo, search_by_pile, search_by_huge_photo)
}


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


def _one_log(number: int) -> bytes:
    return next(log_photos(SEED, number, [Stage.SAWMILL]))[1]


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
