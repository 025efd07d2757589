"""Taking in a log that a scanner on the line asks about."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from endgrain.basics.domain import AFTER_FOREST
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.log_numbers import refuse_third_end
from endgrain.custody.common.permissions import require_stage
from endgrain.custody.line.asking import record_scan
from endgrain.custody.line.scans import Scan
from endgrain.imaging.metadata import Capture
from endgrain.ingest.cameras import own_camera
from endgrain.ingest.intake import receive, received_as
from endgrain.ingest.receipts import receipt_for
from endgrain.servers.backend import Backend
from endgrain.servers.storage import sha256_of

Picture = Callable[[Callable[[bytes, str], int]], int]
"""It gives its bytes and its name to a function, so that only one is in memory at a time."""


def receive_scan(backend: Backend, scan: Scan, pictures: Sequence[Picture], received_at: datetime) -> int:
    """Its pictures are stored first. If the rest is lost, sending it again finds them by their receipts."""
    refuse_third_end(scan.number, len(pictures))
    profile = own_camera(backend, scan.camera, has_sent=bool(pictures))
    if profile.stage not in AFTER_FOREST:
        raise EndgrainError(
            f"The camera {scan.camera} has the stage {profile.stage}, where no log is received."
        )
    with backend.database.snapshot() as connection:
        require_stage(connection, profile.stage)
    origin = replace(
        profile.origin(scan.camera),
        delivery=scan.delivery,
        organisation=None,
        fallback=Capture(scan.passed_at),
    )

    def take(data: bytes, name: str) -> int:
        receipt = receipt_for("line", scan.camera, scan.number, sha256_of(data))
        return received_as(backend, receipt) or receive(backend, data, name, origin, receipt)

    photo_ids = list(dict.fromkeys(picture(take) for picture in pictures))
    with backend.database.transaction() as connection:
        return record_scan(connection, scan, photo_ids, received_at)
