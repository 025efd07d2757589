"""Which pictures a dossier holds. They are chosen first, and drawn at each download."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, select

from endgrain.custody.answers.costly import LightStore, TooCostly, ask_worker, draw_answer
from endgrain.custody.answers.marked import answer_of
from endgrain.custody.answers.pictures import link_picture
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.common.problems import NotFound
from endgrain.custody.linking.sightings import sightings_of
from endgrain.custody.proof.dossier.contents import Contents
from endgrain.db.database import among
from endgrain.db.tables import faces, photos
from endgrain.imaging.decode import open_image
from endgrain.imaging.masking import only_face
from endgrain.queues.current_job import JobStep, reported
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf

ANSWER_SIDE = 2048
SAMPLE = 3
"""How many of a delivery's untroubled logs a month's dossier shows."""


class Picture(BaseModel):
    """Closed versions store this, so a field is never removed or renamed."""

    path: str
    kind: Literal["original", "face", "link", "answer"]
    ids: list[int]
    """Of its photo, its face or its two faces."""
    sha256: str | None = None
    is_alone: bool = False
    """A link's faces are shown without their surroundings."""


@dataclass
class Choice:
    pictures: list[Picture] = field(default_factory=list)
    by_face: dict[int, str] = field(default_factory=dict)
    is_brief: bool = False

    def paths(self, kind: str) -> dict[tuple[int, ...], str]:
        return {tuple(each.ids): each.path for each in self.pictures if each.kind == kind}


def choose_all(connection: Connection, backend: Backend, contents: Contents) -> Choice:
    showable, choice, originals = _showable(connection, contents), Choice(), {}
    piles = [
        photo.id
        for photo in (contents.tally.photos if contents.tally else ())
        if len(photo.faces) > 1 and photo.id in showable
    ]
    sightings = contents.sightings
    shown = {*piles, *(each["photo_id"] for each in sightings.values())} & showable.keys()
    for sha256, photo_id in sorted({showable[photo_id]: photo_id for photo_id in shown}.items()):
        form = str(open_image(backend.store.get(Shelf.ORIGINALS, sha256)).format).lower()
        originals[sha256] = path = f"originals/{sha256}.{form}"
        choice.pictures.append(Picture(path=path, kind="original", ids=[photo_id], sha256=sha256))
    for seen in sightings_of(connection, sightings):
        if seen.row.photo_id in shown:
            choice.by_face[seen.row.face] = originals[showable[seen.row.photo_id]]
        elif seen.row.patch_sha256:
            choice.by_face[seen.row.face] = path = f"faces/{seen.row.face}.jpg"
            choice.pictures.append(Picture(path=path, kind="face", ids=[seen.row.face]))
    for pair in sorted({tuple(link["faces"]) for chain in contents.logs for link in chain.links}):
        choice.pictures.append(_link(pair, any(sightings[face]["photo_id"] not in shown for face in pair)))
    choice.pictures += [
        Picture(path=f"answers/{each}.jpg", kind="answer", ids=[each], sha256=showable[each])
        for each in piles
    ]
    return choice


def choose_few(contents: Contents) -> Choice:
    """The links of the logs that were flagged or reviewed, and of a sample. Log ids are random."""
    linked = sorted((chain for chain in contents.logs if chain.links), key=lambda chain: chain.log)
    troubled = [chain for chain in linked if chain.flags or chain.reviews]
    plain = [chain for chain in linked if not (chain.flags or chain.reviews)]
    pairs = {tuple(link["faces"]) for chain in (*troubled, *plain[:SAMPLE]) for link in chain.links}
    return Choice([_link(pair, is_alone=True) for pair in sorted(pairs)], is_brief=True)


def drawn(
    connection: Connection, backend: Backend, pictures: list[Picture], left_out: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Adds to `left_out` the paths of those that can no longer be made."""
    for picture in reported(JobStep.DRAWING, pictures, len(pictures)):
        if (data := _draw(connection, backend, picture)) is None:
            left_out.append(picture.path)
        else:
            yield picture.path, data


def _link(pair: tuple[int, ...], is_alone: bool) -> Picture:
    return Picture(path=f"evidence/{pair[0]}-{pair[1]}.jpg", kind="link", ids=list(pair), is_alone=is_alone)


def _draw(connection: Connection, backend: Backend, picture: Picture) -> bytes | None:
    store, first = backend.store, picture.ids[0]
    if picture.kind == "link":
        try:
            return link_picture(connection, store, first, picture.ids[1], picture.is_alone)
        except NotFound:  # erased, or an older model's link that is not yet reprocessed
            return None
    if picture.kind == "face":
        patch = connection.scalar(select(faces.c.patch_sha256).where(faces.c.id == first))
        return only_face(store.get(Shelf.PATCHES, patch)) if patch else None
    sha256 = connection.scalar(select(photos.c.sha256).where(photos.c.id == first))
    if sha256 is None or sha256 != picture.sha256:
        return None
    if picture.kind == "original":
        return store.get(Shelf.ORIGINALS, sha256)
    try:
        return answer_of(connection, LightStore(backend.settings, ANSWER_SIDE), first, ANSWER_SIDE)
    except TooCostly:
        return ask_worker(backend, draw_answer, first, ANSWER_SIDE)


def _showable(connection: Connection, contents: Contents) -> dict[int, str]:
    """The hashes, by id, of the photos that show no log but the dossier's own."""
    counted = {photo.id for photo in contents.tally.photos} if contents.tally else set()
    photo_ids = counted | {each["photo_id"] for each in contents.sightings.values()}
    own = {None, *(chain.log for chain in contents.logs)}
    whole = [
        photo.id
        for photo in photos_numbered(connection, photo_ids)
        if photo.stored and own.issuperset(face.log for face in photo.faces)
        if photo.id in counted or not photo.is_pile or all(face.log for face in photo.faces)
    ]
    return dict(connection.execute(select(*photos.c["id", "sha256"]).where(among(photos.c.id, whole))).all())
