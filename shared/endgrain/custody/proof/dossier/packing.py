"""Writing a dossier."""

import hashlib
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection, select

from endgrain.custody.answers.costly import LightStore, TooCostly, ask_worker, draw_answer
from endgrain.custody.answers.marked import answer_of
from endgrain.custody.answers.pictures import link_picture
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.common.problems import NotFound
from endgrain.custody.linking.sightings import sightings_of
from endgrain.custody.proof.dossier.contents import Contents, gather
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.seal import blank_seal, public_hex, sign
from endgrain.custody.reports.accounts import accounting
from endgrain.db.database import among
from endgrain.db.tables import photos
from endgrain.imaging.decode import open_image
from endgrain.imaging.masking import only_face
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf

ANSWER_SIDE = 2048

_templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)


def write_dossier(
    backend: Backend, out: IO[bytes], who: str, log: str | None = None, delivery: str | None = None
) -> Contents:
    """`out` is an empty file that can also be read."""
    key, sums = signing_key(backend.database), []
    with accounting(backend.database) as connection, zipfile.ZipFile(out, "w") as archive:
        contents = gather(connection, log, delivery, who, public_hex(key))
        for path, data in _files(connection, backend, contents):
            archive.writestr(path, data, zipfile.ZIP_STORED if "/" in path else zipfile.ZIP_DEFLATED)
            sums.append(f"{hashlib.sha256(data).hexdigest()}  {path}\n")
        # These let an unpacked dossier be checked with sha256sum and openssl alone.
        archive.writestr("SHA256SUMS", listing := "".join(sums).encode())
        archive.writestr("SHA256SUMS.sig", key.sign(listing))
        archive.writestr(
            "signer.pem", key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        )
        archive.comment = blank_seal(key)
    sign(out, key)
    return contents


def _answer(connection: Connection, backend: Backend, photo_id: int) -> bytes:
    try:
        return answer_of(connection, LightStore(backend.settings, ANSWER_SIDE), photo_id, ANSWER_SIDE)
    except TooCostly:
        return ask_worker(backend, draw_answer, photo_id, ANSWER_SIDE)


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


def _files(connection: Connection, backend: Backend, contents: Contents) -> Iterator[tuple[str, bytes]]:
    store, showable = backend.store, _showable(connection, contents)
    originals, pictures, overlays = {}, {}, {}
    piles = [
        photo.id
        for photo in (contents.tally.photos if contents.tally else ())
        if len(photo.faces) > 1 and photo.id in showable
    ]
    shown = {*piles, *(each["photo_id"] for each in contents.sightings.values())} & showable.keys()
    for sha256 in sorted({showable[photo_id] for photo_id in shown}):
        data = store.get(Shelf.ORIGINALS, sha256)
        originals[sha256] = f"originals/{sha256}.{str(open_image(data).format).lower()}"
        yield originals[sha256], data
    for seen in sightings_of(connection, contents.sightings):
        if seen.row.photo_id in shown:
            pictures[seen.row.face] = originals[showable[seen.row.photo_id]]
        elif seen.row.patch_sha256:
            pictures[seen.row.face] = f"faces/{seen.row.face}.jpg"
            yield pictures[seen.row.face], only_face(store.get(Shelf.PATCHES, seen.row.patch_sha256))
    for first, second in sorted(
        {(link["faces"][0], link["faces"][1]) for chain in contents.logs for link in chain.links}
    ):
        is_alone = any(contents.sightings[face]["photo_id"] not in shown for face in (first, second))
        with suppress(NotFound):  # an older model's link has no picture until it is reprocessed
            picture = link_picture(connection, store, first, second, is_alone)
            overlays[first, second] = f"evidence/{first}-{second}.jpg"
            yield overlays[first, second], picture
    for photo_id in piles:
        yield f"answers/{photo_id}.jpg", _answer(connection, backend, photo_id)
    yield "dossier.json", contents.model_dump_json(indent=1).encode()
    report = _templates.get_template("report.html").render(
        dossier=contents, pictures=pictures, piles=piles, overlays=overlays
    )
    yield "report.html", report.encode()
