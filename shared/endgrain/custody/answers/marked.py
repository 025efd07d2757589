"""A stored photo's answer as a picture."""

from collections import defaultdict

from sqlalchemy import Connection

from endgrain.basics.text import capitalised
from endgrain.custody.answers.pictures import face_picture, original_of
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.answers.tally import tally_of
from endgrain.custody.linking.names import face_numbered
from endgrain.loads.numbering import in_runs
from endgrain.loads.terms import ATTESTED, CLAIMED, Look, Outcome
from endgrain.servers.storage import ObjectStore

LEGEND_ORDER = (
    Outcome.TRACED,
    ATTESTED,
    CLAIMED,
    Outcome.BY_RECORD,
    Outcome.NEW,
    Outcome.REVIEW,
    Outcome.FLAGGED,
    Outcome.RETAKE,
)
GRADE_WORDS: dict[Look, str] = {
    Outcome.TRACED: ", proven",
    ATTESTED: ", attested",
    CLAIMED: ", neither proven nor attested",
}


def legend_of(photo: PhotoResult) -> list[tuple[str, Look]]:
    """A line for the faces that share a note, such as `Traced to North ridge, proven (5): 1-4, 7`."""
    numbers = defaultdict(list)
    for face in sorted(photo.faces, key=lambda face: (LEGEND_ORDER.index(face.look), face.note)):
        numbers[face.note, face.look].append(face.number)
    return [
        (f"{capitalised(note)}{GRADE_WORDS.get(look, '')} ({len(each)}): {in_runs(each)}", look)
        for (note, look), each in numbers.items()
    ]


def answer_of(connection: Connection, store: ObjectStore, photo_id: int, side: int = 2048) -> bytes:
    """A JPEG with every face numbered and marked by its outcome, over the sentence and a legend."""
    from endgrain.loads.picture import LegendLine, Mark, answer_picture

    data, tally = original_of(connection, store, photo_id), tally_of(connection, [photo_id])
    [photo] = tally.photos
    marks = [Mark(face.polygon, str(face.number), face.look) for face in photo.faces]
    legend = [LegendLine(*line) for line in legend_of(photo)]
    legend += [LegendLine(tally.sizes.sentence(tally.count))] if tally.sizes else []
    return answer_picture(data, marks, photo.sentence or f"This photo is {photo.status}", legend, side)


def place_of(connection: Connection, store: ObjectStore, face_id: int, side: int) -> bytes:
    """A JPEG of a face's photo with only that face marked, and numbered if it is one of several."""
    from endgrain.loads.picture import Mark, answer_picture

    if (seen := face_numbered(connection, face_id)).is_foreign:
        return face_picture(connection, store, face_id, side)
    [photo] = photos_numbered(connection, [seen.row.photo_id])
    marks = [
        Mark(face.polygon, str(face.number) if len(photo.faces) > 1 else None, face.look)
        for face in photo.faces
        if face.face == face_id
    ]
    return answer_picture(original_of(connection, store, photo.id), marks, "", [], side)
