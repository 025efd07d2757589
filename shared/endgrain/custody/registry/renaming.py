"""Renaming, merging and deleting sites and deliveries. Photos and other records follow."""

from copy import deepcopy

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, exists, func, insert, select, update

from endgrain.basics.domain import AFTER_FOREST, HOST
from endgrain.basics.text import folded
from endgrain.custody.answers.proposals import Proposed, is_for
from endgrain.custody.common.certification import ROUNDWOOD, certificates_in, claims_in
from endgrain.custody.common.naming import Names, Owners, name_meant
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.words import NameKind, Subject
from endgrain.custody.corrections.claims import change_photos, move_to_delivery
from endgrain.custody.corrections.proposing import propose, retract_all
from endgrain.custody.corrections.reliance import on_sites
from endgrain.custody.corrections.unused import RECORDS, forget_unused, in_use
from endgrain.custody.history.entries import author_and_reason, refuse_outdated
from endgrain.custody.registry.changes import Change, Fields, held_records, write
from endgrain.custody.registry.fixing import APPROVED, refuse_if_relied_on
from endgrain.custody.registry.record_names import lines_of
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, names, proposals, renames, sites, tagged_logs, unloadings
from endgrain.db.tables import leaves, photos

OF_THE_PLOT = ("plot", "parcels", "area_ha", "approved_by")


class Renamed(BaseModel):
    name: str
    proposed: int | None = Field(None, description="The proposal, if the merge waits for the host")


def rename(connection: Connection, kind: NameKind, name: str, new_name: str) -> Renamed:
    """Call each of these inside `writing`."""
    used = Names(connection)
    old = _own_record(connection, used, kind, name)
    new = used.intended(new_name, used.owners.of(old))
    if new == old:
        return Renamed(name=used.shown(new))
    connection.execute(
        delete(names).where(names.c.kind == kind, names.c.name == old)
    )  # so it can be respelled
    if (stored := used.stored(kind, new)) != new or held_records(connection, RECORDS[kind], [new]):
        raise Conflict(
            f"There is already a {kind} named {used.shown(stored)}. Merge the two, if they are one."
        )
    move(connection, kind, old, new)
    return Renamed(name=used.shown(new))


def merge(connection: Connection, kind: NameKind, name: str, into: str) -> Renamed:
    """What the other's record lacks it takes from this one, and a delivery's lists are put together."""
    used = Names(connection)
    old, new = (_own_record(connection, used, kind, each) for each in (name, into))
    if new == old:
        raise Conflict(f"{name} and {into} are the same {kind}.")
    if kind is NameKind.SITE and _needs_approval(connection, old, new):
        number = propose(
            connection, Subject.SITE, old, HOST, *merge_effect(connection, old, new), Proposed.MERGE
        )
        return Renamed(name=used.shown(old), proposed=number)
    move(connection, kind, old, new)
    return Renamed(name=used.shown(new))


def remove(connection: Connection, kind: NameKind, name: str) -> None:
    key = _own_record(connection, Names(connection), kind, name)
    if in_use(connection, kind, [key]):
        raise Conflict(
            f"Photos or records still name {name}. Amend or withdraw them first, or merge it into another."
        )
    refuse_if_relied_on(connection, kind, key, "delete it")
    table = RECORDS[kind]
    write(connection, table, [Change(table=table.name, key=key, before=None, after=None)])
    retract_all(connection, Subject(kind), key)
    forget_unused(connection, kind, [key])


def _own_record(connection: Connection, used: Names, kind: NameKind, name: str) -> str:
    if used.me == HOST:
        key = name_meant(connection, kind, name)
    else:
        alike = select(names.c.name).where(names.c.kind == kind, names.c.organisation == used.me)
        plain = folded(used.owners.own_name(used.intended(name)))
        key = connection.scalar(alike.where(names.c.folded == plain)) or ""
    if not held_records(connection, RECORDS[kind], [key]):
        raise NotFound(f"There is no {kind} named {name}.")
    refuse_outdated(connection, RECORDS[kind].name, [key], kind)
    return key


def merge_effect(connection: Connection, old: str, new: str) -> tuple[Fields, Fields]:
    """What a site's wood has now, and what it would have as part of the other. Only what differs."""
    held = held_records(connection, sites, [old, new])
    before, after = held[old], _merged(held[old], held[new])
    gained = {name for name in APPROVED if after[name] != held[new][name]}
    differing = sorted({"name", *gained, *(name for name in APPROVED if before[name] != after[name])})
    was = {name: held[new][name] if name in gained else before[name] for name in differing}
    return was, {name: after[name] for name in differing}


def _needs_approval(connection: Connection, old: str, new: str) -> bool:
    """A merge moves photos to another plot, and may give a site another's permit."""
    actor, held = actor_of(connection), held_records(connection, sites, [old, new])
    relied = {name: each - {actor.organisation} for name, each in on_sites(connection, [old, new]).items()}
    is_fixed = relied[new] or any(each["approved_by"] for each in held.values())
    alters = _merged(held[old], held[new]) != held[new]
    return not actor.speaks_for_host and bool(relied[old] or (alters and is_fixed))


def move(connection: Connection, kind: NameKind, old: str, new: str) -> None:
    """Between stored names. A record that is not merged keeps its id."""
    owners, table, me = Owners(connection), RECORDS[kind], actor_of(connection).organisation
    owner = owners.of(old)
    for name in (old, new) if kind is NameKind.DELIVERY else ():
        refuse_if_relied_on(connection, kind, name, "rename or merge it")
    its_own = exists().where(photos.c[kind] == old, photos.c.organisation == owner)
    if HOST != owner != owners.of(new) and connection.scalar(select(its_own)):
        raise Conflict(f"{owner} has sent photos for {old}, so it cannot become another organisation's.")
    held = held_records(connection, table, [old, new])
    merged = _merged(held[old], held.get(new, {})) | {"name": new}
    if table is deliveries and owners.of(new) != HOST:
        merged["receiver"] = merged["receiver"] or HOST
    if table is sites and owner == HOST != owners.of(new) and not held.get(new, {}).get("plot"):
        merged["approved_by"] = merged["plot"] and author_and_reason(connection)[0]
    kept = connection.execute(select(table).where(table.c.name == old)).one()._mapping
    carried = {name: kept[name] for name in ("id", "stated_at") if name in kept and new not in held}
    write(connection, table, [Change(table=table.name, key=old, before=held[old], after=None)])
    write(connection, table, [Change(table=table.name, key=new, before=held.get(new), after=merged)], carried)
    former = {"kind": kind, "organisation": owner, "name": old, "folded": folded(owners.own_name(old))}
    now = {"new_name": new, "is_merge": new in held, "renamed_at": func.clock_timestamp()}
    connection.execute(insert(renames).values(record_id=kept["id"], **former, **now))
    if new in held:
        retract_all(connection, Subject(kind), old)
    connection.execute(update(proposals).where(is_for({Subject(kind): [old]})).values(key=new))
    if kind is NameKind.SITE:
        _repoint_records(connection, old, new)
        connection.execute(update(leaves).where(leaves.c.site == old).values(site=new))
    else:
        connection.execute(update(unloadings).where(unloadings.c.delivery == old).values(delivery=new))
    named = connection.execute(select(photos).where(photos.c[kind] == old).order_by(photos.c.id)).all()
    received = [photo for photo in named if kind is NameKind.DELIVERY and photo.stage in AFTER_FOREST]
    move_to_delivery(connection, [(photo, new) for photo in received])
    others = [photo for photo in named if kind is NameKind.SITE or photo.stage not in AFTER_FOREST]
    is_other_plot = kind is NameKind.SITE and new in held and me != HOST
    change_photos(connection, [(photo, {kind.value: new}) for photo in others], me if is_other_plot else None)
    forget_unused(connection, kind, [old])


LINES = ("declared", "lots")


def _merged(old: Fields, new: Fields) -> Fields:
    merged = old | {name: value for name, value in new.items() if value is not None}
    if new.get("plot"):
        merged |= {name: new[name] for name in OF_THE_PLOT}
    return merged | (_joined(old, new) if all(any(map(each.get, LINES)) for each in (old, new)) else {})


def _joined(old: Fields, new: Fields) -> Fields:
    """Two deliveries' papers as one. Each line keeps what its own delivery said of it."""
    said = [_said_of_lines(each) for each in (new, old)]
    differing = [name for name in said[0] if said[0][name] != said[1][name]]

    def lines(kind: str) -> list[Fields]:
        return [
            line | {name: own[name] for name in differing if line.get(name) is None}
            for papers, own in zip((new, old), said, strict=True)
            for line in papers.get(kind) or ()
        ]

    by_tag = {line["tag"]: line for line in reversed(lines("declared"))}
    joined: Fields = {"declared": [*reversed(by_tag.values())] or None, "lots": lines("lots") or None}
    adds_wood = joined["lots"] or len(by_tag) > len(new.get("declared") or ())
    if adds_wood and (old.get("log_count") or new.get("log_count")):
        counts = [
            each.get("log_count") or (0 if each.get("lots") else len(each["declared"])) for each in (old, new)
        ]
        repeated = len(lines("declared")) - len(by_tag)
        joined["log_count"] = max(sum(counts) - repeated, len(by_tag)) if all(counts) else None
    for name in ("eudr_references", "declaration_identifiers"):
        joined[name] = list(dict.fromkeys([*(new.get(name) or ()), *(old.get(name) or ())])) or None
    numbers = (old.get("verification_numbers") or {}) | (new.get("verification_numbers") or {})
    of_all = {"claims": "claim", "certificates": "certificate"}
    cleared = {of_all[name]: None for name in differing if name in of_all}
    if not all(each["site"] for each in said):  # or it would hold for the lines that had none
        cleared["site"] = None
    return joined | cleared | {"verification_numbers": numbers or None}


def _said_of_lines(papers: Fields) -> Fields:
    return {
        "site": papers.get("site"),
        "hs_heading": papers.get("hs_heading") or ROUNDWOOD,
        "claims": claims_in(papers.get("claim")),
        "certificates": certificates_in(papers.get("certificate")),
    }


def _repoint_records(connection: Connection, old: str, new: str) -> None:
    line = [{"site": old}]
    papers = select(deliveries.c.name).where(
        (deliveries.c.site == old)
        | (deliveries.c.sent_from == old)
        | deliveries.c.declared.contains(line)
        | deliveries.c.lots.contains(line)
    )
    for table, keys in (
        (deliveries, papers),
        (tagged_logs, select(tagged_logs.c.tag).where(tagged_logs.c.site == old)),
    ):
        changes = []
        for key, before in held_records(connection, table, connection.scalars(keys)).items():
            after = deepcopy(before)
            for part in (after, *lines_of(after)):
                part.update({field: new for field in ("site", "sent_from") if part.get(field) == old})
            changes.append(Change(table=table.name, key=key, before=before, after=after))
        write(connection, table, changes)
