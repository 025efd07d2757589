"""A small copy of a camera's latest frame, for a stream or a burst, whose frames are mostly dropped."""

import io
from datetime import datetime

from PIL import Image
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.corrections.same_bytes import locked_with_bytes
from endgrain.db.camera_tables import camera_snapshots
from endgrain.db.database import Database
from endgrain.db.tables import cameras
from endgrain.imaging.decode import decode
from endgrain.servers.storage import sha256_of

SNAPSHOT_SIDE = 800


def save_snapshot(
    database: Database, camera: str, organisation: str, seen_at: datetime, frame: bytes
) -> None:
    image, file, sha256 = Image.fromarray(decode(frame, SNAPSHOT_SIDE).pixels), io.BytesIO(), sha256_of(frame)
    image.thumbnail((SNAPSHOT_SIDE, SNAPSHOT_SIDE))
    image.save(file, "JPEG")
    values = {
        "organisation": organisation,
        "seen_at": seen_at,
        "frame_sha256": sha256,
        "jpeg": file.getvalue(),
    }
    with database.transaction() as connection:
        is_erased = any(photo["erased_sha256"] for photo in locked_with_bytes(connection, sha256))
        listed = (
            select(cameras.c.name).where(cameras.c.name == camera).with_for_update(read=True, key_share=True)
        )
        if not is_erased and connection.scalar(listed):
            connection.execute(
                insert(camera_snapshots)
                .values(camera=camera, **values)
                .on_conflict_do_update(
                    index_elements=["camera"], set_=values, where=camera_snapshots.c.seen_at < seen_at
                )
            )
