"""A file that its sender sends again must not do what a correction could not."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, cast

from sqlalchemy import Connection

from endgrain.basics.domain import HOST, PhotoStatus
from endgrain.custody.common.words import NameKind, Subject
from endgrain.custody.corrections.proposing import open_proposals, propose
from endgrain.custody.corrections.reliance import decider, on_photo
from endgrain.custody.corrections.same_bytes import Photo
from endgrain.custody.history.entries import act_as
from endgrain.db.actors import actor_of
from endgrain.db.rows import PhotoRow


def was_withdrawn_by_host(sender: str, alike: Sequence[Photo]) -> bool:
    """A photo that had failed was only cleared away."""
    return sender != HOST and any(
        (each["organisation"], each["withdrawn_by"]) == (sender, HOST)
        for each in alike
        if each["status"] not in (PhotoStatus.FAILED, PhotoStatus.REJECTED)
    )


def as_repeat(connection: Connection, values: dict[str, Any], alike: Sequence[Photo]) -> dict[str, Any]:
    """The new photo's values. If a receiver has relied on the first one, new claims are proposed for that."""
    sender, actor = values["organisation"], actor_of(connection)
    own = [each for each in alike if each["organisation"] == sender and not each["duplicate_of"]]
    if sender == HOST or not own:
        return values
    values = values | {"announced_at": None}  # its hash was announced for the first one's claims
    first = next(
        (each for each in own if each["stage"] == values["stage"] and not each["is_withdrawn"]), None
    )
    new = {kind.value: values[kind] for kind in NameKind if first and values[kind] not in (None, first[kind])}
    if first and first["site"]:  # a second site gains nothing, and must raise its flag in any order
        new.pop("site", None)
    if first is None or not new or actor.speaks_for_host:
        return values
    photo = cast(PhotoRow, SimpleNamespace(**first))
    if (receiver := decider(connection, on_photo(connection, photo), sender)) is None:
        return values
    act_as(connection, values["sender"], "the file was sent again with these claims")
    before, after = {name: first[name] for name in new}, new
    if waiting := open_proposals(connection, Subject.PHOTO, [photo.id]).get(str(photo.id)):
        before, after = waiting.before | before, waiting.after | after
    propose(connection, Subject.PHOTO, photo.id, receiver, before, after)
    return values | {name: first[name] for name in new}
