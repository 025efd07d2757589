"""How a signed ledger differs from today's. A new name or a new log id is no difference."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from endgrain.basics.text import N_, folded
from endgrain.custody.closing.ledger import Ground, Ledger, Load, Row
from endgrain.custody.common.differences import FieldDifference
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import NameKind
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.database import among
from endgrain.db.tables import decisions, faces

Item = TypeVar("Item", Row, Load, Ground)

IDENTIFYING = {"id", "name", "face", "is_sold_on"}
FREE_TEXT = {"supplier", "species", "claims"}
# Tried in this order, each on the rows that those before it left unpaired.
SAME_WOOD: Sequence[Callable[[Row], Hashable]] = (
    lambda row: row.model_dump_json(exclude=IDENTIFYING),
    lambda row: row.log and (row.delivery, row.log, row.species, row.hs_heading, *row.claims),
    lambda row: row.log and (row.delivery, row.log),
    lambda row: row.declared and (row.delivery, row.declared),
    lambda row: row.log,
    lambda row: not (row.log or row.declared) and (row.delivery, row.site, row.species, row.grade),
    lambda row: not (row.log or row.declared) and (row.delivery,),
)


class Fate(StrEnum):
    CAME = "came"
    LEFT = "left"
    CHANGED = "changed"

    @property
    def label(self) -> str:
        return {
            Fate.CAME: N_("now counts here"),
            Fate.LEFT: N_("no longer counts here"),
            Fate.CHANGED: N_("has changed"),
        }[self]


class LaterFact(BaseModel):
    about: str = Field(description="delivery, site, log, or lot for wood that is declared without tags")
    fate: Fate
    delivery: str | None = None
    site: str | None = None
    log: str | None = None
    declared: str | None = None
    changes: list[FieldDifference] = Field(description="Before is as it was signed, and after as it is now")


def with_todays_names(connection: Connection, signed: Ledger, signed_at: datetime) -> Ledger:
    renames = Renames(connection, signed_at)

    def named(kind: NameKind, name: str | None) -> str | None:
        """A merge is a fact, since the wood then stands under other papers or another plot."""
        return name if name is None or renames.was_merged(kind, name) else renames.today(kind, name)

    today = select(faces.c.id, faces.c.own_log, decisions.c.log).select_from(decided_faces)
    known = among(faces.c.id, [row.face for row in signed.wood if row.face])
    known |= one_of(faces.c.own_log, [row.log for row in signed.wood if not row.face])
    logs = {key: row.log for row in connection.execute(today.where(known)) for key in (row.id, row.own_log)}
    return Ledger(
        deliveries=[_with(each, name=named(NameKind.DELIVERY, each.name)) for each in signed.deliveries],
        sites=[_with(each, name=named(NameKind.SITE, each.name)) for each in signed.sites],
        wood=[
            _with(
                row,
                delivery=named(NameKind.DELIVERY, row.delivery),
                site=named(NameKind.SITE, row.site),
                log=logs.get(row.face or row.log) or row.log,
            )
            for row in signed.wood
        ],
    )


def later_facts(signed: Ledger, live: Ledger) -> list[LaterFact]:
    """`signed` has today's names."""
    found = [
        *(
            LaterFact(about="delivery", delivery=load.name, **told)
            for load, told in _differing(signed.deliveries, live.deliveries, [lambda load: load.name])
        ),
        *(
            LaterFact(
                about="log" if row.log or row.declared else "lot",
                **row.model_dump(include={"delivery", "log", "declared"}),
                **told,
            )
            for row, told in _differing(signed.wood, live.wood, SAME_WOOD)
        ),
        *(
            LaterFact(about="site", site=site.name, **told)
            for site, told in _differing(signed.sites, live.sites, [lambda site: site.name])
            if told["fate"] is Fate.CHANGED  # one comes or goes with its wood, which is listed
        ),
    ]
    return sorted(
        found,
        key=lambda fact: (
            fact.delivery is None,
            fact.delivery or "",
            fact.about,
            fact.log or fact.declared or "",
        ),
    )


def _with(item: Item, **fields: object) -> Item:
    return item.model_copy(update=fields)


def _differing(
    signed: list[Item], live: list[Item], keys: Sequence[Callable[[Item], Hashable]]
) -> Iterator[tuple[Item, dict[str, Any]]]:
    for key_of in keys:
        waiting: dict[Hashable, deque[Item]] = defaultdict(deque)
        for item in live:
            waiting[key_of(item)].append(item)
        unpaired = []
        for old in signed:
            if not ((key := key_of(old)) and waiting.get(key)):
                unpaired.append(old)
            elif changes := _changes(old, new := waiting[key].popleft()):
                yield new, {"fate": Fate.CHANGED, "changes": changes}
        signed, live = unpaired, [item for items in waiting.values() for item in items]
    yield from ((old, {"fate": Fate.LEFT, "changes": _changes(old, None)}) for old in signed)
    yield from ((new, {"fate": Fate.CAME, "changes": _changes(None, new)}) for new in live)


def _changes(old: BaseModel | None, new: BaseModel | None) -> list[FieldDifference]:
    skipped = IDENTIFYING if old and new else IDENTIFYING | {"delivery", "log", "declared"}
    before, after = (
        {name: _shown(value) for name, value in each.model_dump(exclude=skipped).items()} if each else {}
        for each in (old, new)
    )
    return [
        FieldDifference(field=name, before=before.get(name), after=after.get(name))
        for name in before | after
        if _plain(name, before.get(name)) != _plain(name, after.get(name))
    ]


def _plain(field: str, text: str | None) -> str | None:
    return folded(text) if text and field in FREE_TEXT else text


def _shown(value: object) -> str | None:
    """In full, since two values that look the same are taken to be the same."""
    if isinstance(value, dict):
        value = [f"{name}: {each}" for name, each in value.items()]
    if isinstance(value, list):
        return ", ".join(sorted(value)) or None
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return None if value is None else str(value)
