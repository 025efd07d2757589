"""Which of a supplier's changes to its records need another's consent.

An approval fixes a plot, and a receipt fixes the papers and records of its wood. What is merely late may
still be filled in.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table, exists, select

from endgrain.basics.domain import HOST
from endgrain.custody.common.certification import certificates_in, claims_in
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import NameKind, Right, VolumeSource
from endgrain.custody.corrections import reliance
from endgrain.custody.registry.changes import Change
from endgrain.custody.registry.record_names import lines_of
from endgrain.custody.registry.volumes import OF_THE_VOLUME
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, sites, species_names, tagged_logs

Reliance = Callable[[Connection, Collection[str]], reliance.Receivers]

APPROVED = {"plot", "parcels", "area_ha", "country", "supplier", "permit", "permit_volume_m3"}
"""What the host accepts when it approves a site."""
FIGURES = {deliveries: {"declared", "lots", "date"}, tagged_logs: {"species", "volume_m3", *OF_THE_VOLUME}}
"""What reports add up. Of two records that give a log's figure, one that came after its receipt goes last."""
WOOD = ("declared", "lots", "log_count")
"""A delivery with none of these has no papers yet."""
EUDR_NUMBERS = ("eudr_references", "verification_numbers", "declaration_identifiers")
MAY_FOLLOW = {"vehicle", *EUDR_NUMBERS}
"""They may be added to a delivery's papers at any time."""
JOB_TIMES = {"cut_at", "cut_at_basis", "cut_until"}
"""A harvester that dates only its whole job gives a later end in each new file."""


def refuse_what_is_the_hosts(connection: Connection, table: Table, changes: Sequence[Change]) -> None:
    """With these a supplier could clear a flag on its own claim."""
    if table is species_names:
        require(connection, Right.MANAGE, "Only the host can name species.")
    if any("margin_m" in change.fields and change.after for change in changes):
        require(
            connection, Right.MANAGE, "Only the host can set how far outside a plot a photo may be taken."
        )
    for change in changes if table is deliveries else ():
        before, after = change.before or {}, change.after or {}
        is_readdressed = (before.get("receiver") or HOST) != (after.get("receiver") or HOST)
        had_papers = before.get("receiver")  # its first papers may come after its receipt
        if before and (is_readdressed or (had_papers and "sent_from" in change.fields)):
            _refuse(connection, reliance.have_photographed, change.key, "change where it went")


def refuse_if_relied_on(connection: Connection, kind: NameKind, key: str, what: str) -> None:
    _refuse(connection, reliance.on_sites if kind is NameKind.SITE else reliance.on_deliveries, key, what)


def _refuse(connection: Connection, find: Reliance, key: str, what: str) -> None:
    me = actor_of(connection).organisation
    if me != HOST and find(connection, [key])[key] - {me}:
        raise Forbidden(
            f"Wood of {key.removeprefix(f'{me}/')} has been received, so only the host can {what}."
        )


def deciders(connection: Connection, table: Table, changes: Sequence[Change]) -> dict[str, str]:
    """By record, the organisation that must accept its change. The others can be made at once."""
    relied = {sites: reliance.on_sites, deliveries: reliance.on_deliveries}.get(table, reliance.on_tags)
    me = actor_of(connection).organisation
    found = {
        key: reliance.decider(connection, each, me)
        for key, each in _receivers(connection, table, changes, relied).items()
    }
    return {key: receiver for key, receiver in found.items() if receiver}


def at_stake(connection: Connection, table: Table, changes: Sequence[Change]) -> list[Change]:
    """Those that would need consent if all their wood had been received."""
    found = _receivers(connection, table, changes, lambda _, keys: {key: {HOST} for key in keys})
    return [change for change in changes if found.get(change.key)]


def _receivers(
    connection: Connection, table: Table, changes: Sequence[Change], relied_on: Reliance
) -> reliance.Receivers:
    actor = actor_of(connection)
    if actor.speaks_for_host or table is species_names:
        return {}
    find = _of_sites if table is sites else _of_deliveries if table is deliveries else _of_tags
    return find(connection, [_in_effect(change, actor.organisation) for change in changes], relied_on)


def _in_effect(change: Change, owner: str) -> Change:
    """A record is shown with empty lists, and its owner as its supplier. Sending that back says nothing."""
    before, after = (
        each
        and {
            name: value
            for name, value in each.items()
            if value != [] and (name, value) != ("supplier", owner)
        }
        for each in (change.before, change.after)
    )
    return change.model_copy(update={"before": before, "after": after})


def _only_grows(before: object, after: object) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return before.items() <= after.items()
    return isinstance(before, list) and isinstance(after, list) and set(before) <= set(after)


def _replaced(change: Change) -> set[str]:
    return {name for name in change.fields if (change.before or {}).get(name) is not None}


def _of_sites(connection: Connection, changes: Sequence[Change], relied_on: Reliance) -> reliance.Receivers:
    """Only the host decides on a site."""
    approved = {
        each.key for each in changes if (each.before or {}).get("approved_by") and APPROVED & {*each.fields}
    }
    relied = relied_on(connection, [each.key for each in changes if _replaced(each)])
    me = actor_of(connection).organisation
    return {key: {HOST} for key in (*approved, *(key for key, each in relied.items() if each - {me}))}


def _overrules(lines: Iterable[Mapping[str, Any]], papers: Mapping[str, Any]) -> bool:
    """Whether a line says otherwise than the papers have said of all their wood."""
    said = {
        **{name: papers.get(name) for name in ("site", "hs_heading")},
        "claims": claims_in(papers.get("claim")),
        "certificates": certificates_in(papers.get("certificate")),
    }
    return any(
        value and line.get(name) not in (None, value) for line in lines for name, value in said.items()
    )


def _of_deliveries(
    connection: Connection, changes: Sequence[Change], relied_on: Reliance
) -> reliance.Receivers:
    def is_only_late(change: Change) -> bool:
        before, after, replaced = change.before or {}, change.after or {}, _replaced(change)
        replaced -= {name for name in replaced & MAY_FOLLOW if _only_grows(before[name], after.get(name))}
        is_first_list = not any(map(before.get, WOOD)) and not _overrules(lines_of(after), before)
        return not replaced and (MAY_FOLLOW.issuperset(change.fields) or is_first_list)

    return relied_on(connection, [each.key for each in changes if not is_only_late(each)])


def _of_tags(connection: Connection, changes: Sequence[Change], relied_on: Reliance) -> reliance.Receivers:
    restated = {
        each.key
        for each in changes
        if FIGURES[tagged_logs] & {*each.fields} and any(map((each.before or {}).get, FIGURES[tagged_logs]))
    }
    altered = restated | {
        each.key
        for each in changes
        if _replaced(each) - (JOB_TIMES if (each.before or {}).get("cut_at_basis") else set())
    }
    parents = {
        each.key: parent
        for each in changes
        if "parent" in each.fields and (parent := (each.after or {}).get("parent"))
    }
    whole = _whole_with_volume(connection, set(parents.values()))  # its first piece would void that volume
    relied = relied_on(connection, altered | whole)
    found = {key: relied[key] for key in altered}
    for key, parent in parents.items():
        found[key] = found.get(key, set()) | (relied[parent] if parent in whole else set())
    by_receiver = select(tagged_logs.c.tag).where(
        one_of(tagged_logs.c.tag, restated),
        tagged_logs.c.measured_by == VolumeSource.RECEIVER,
    )
    return found | {key: {HOST} for key in connection.scalars(by_receiver)}


def _whole_with_volume(connection: Connection, tags: set[str]) -> set[str]:
    piece = tagged_logs.alias("piece")
    is_cut = exists().where(piece.c.parent == tagged_logs.c.tag)
    query = select(tagged_logs.c.tag).where(
        one_of(tagged_logs.c.tag, tags), tagged_logs.c.volume_m3 > 0, ~is_cut
    )
    return set(connection.scalars(query))
