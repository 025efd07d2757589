"""A tally as a person reads it, and its pictures."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import func, select

from endgrain.basics.domain import SMALLEST_PILE, PhotoStatus, Stage
from endgrain.basics.text import printable
from endgrain.cli.output import print_line, say
from endgrain.cli.pictures import save_picture
from endgrain.cli.size_views import show_sizes
from endgrain.cli.tables import counted, print_table
from endgrain.custody.answers.marked import answer_of
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.answers.tally import Tally, tally_of
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import ORIGINAL_ID, faces, photos
from endgrain.servers.backend import Backend

MOST_PILES = 200
"""A larger batch is an archive, not one load."""


def show_tally(tally: Tally) -> None:
    if len(tally.photos) == 1:
        [photo] = tally.photos
        faces = sorted(photo.faces, key=lambda face: face.number)
        rows = (
            (face.number, face.log, face.diameter_mm, face.log and face.origin_grade, face.note)
            for face in faces
        )
        print_table(("Number", "Log", "Diameter, mm", "Origin", "Outcome"), rows)
    else:
        rows_of_photos = ((each.id, each.photo, each.sentence or each.status) for each in tally.photos)
        print_table(("Id", "Photo", "Answer"), rows_of_photos)
    show_totals(tally)


def show_totals(tally: Tally) -> None:
    if tally.count:
        print_line(tally.sentence, "bold")
    for retake in tally.retakes:
        print_line(f"  {retake}")
    print_line(tally.count_sentence, "yellow" if tally.agrees is False else None)
    if tally.unfinished:
        print_line(f"Not counted: {counted(tally.unfinished, 'photo')} pending or failed.", "yellow")
    show_sizes(tally.sizes, tally.count)


def show_piles(backend: Backend, batch_id: int, pictures: Path | None) -> None:
    """The sentence for each pile that a command has sent, and for those of one stage together."""
    with_faces = (
        select(photos.c.id, photos.c.stage, func.count().label("faces"))
        .join(faces, (faces.c.photo_id == ORIGINAL_ID) & faces.c.number.is_not(None))
        .where(photos.c.batch_id == batch_id, photos.c.status.in_([PhotoStatus.DONE, PhotoStatus.DUPLICATE]))
        .group_by(photos.c.id)
        .order_by(photos.c.id)
    )
    with backend.database.snapshot() as connection:
        piles = connection.execute(with_faces.having(func.count() >= SMALLEST_PILE)).all()
        drawn = connection.scalars(with_faces).all() if pictures else []
    for stage in Stage:
        if 0 < len(own := [row.id for row in piles if row.stage == stage]) <= MOST_PILES:
            with reading(backend.database) as connection:
                tally = tally_of(connection, own)
            for photo in tally.photos:
                say(f"{printable(photo.photo)}: {photo.sentence}")
            if len(tally.photos) > 1:
                say(f"Together at the {stage} stage: {tally.sentence}. {tally.count_sentence}", "bold")
    if pictures:
        save_answers(backend, drawn, pictures)


def save_answers(backend: Backend, photo_ids: Sequence[int], folder: Path) -> None:
    """For those of the photos that show a face."""
    for photo_id in photo_ids:
        with reading(backend.database) as connection:
            [photo] = photos_numbered(connection, [photo_id])
            if photo.faces:
                save_picture(folder, photo.photo, answer_of(connection, backend.store, photo_id))
