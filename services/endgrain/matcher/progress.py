"""A photo's searches, kept between a matcher's turns. They go when its job ends."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import bindparam, insert, select, update

from endgrain.basics.domain import Basis, Evidence, Relation, Verdict
from endgrain.db.database import IDS, among
from endgrain.db.search_tables import searches
from endgrain.matcher.stored import Stored
from endgrain.matching.search import Finding, Search

_KEPT = select(searches).where(among(searches.c.photo_id, IDS), searches.c.version == bindparam("version"))


@dataclass
class Progress:
    """By position."""

    searched: dict[int, Search] = field(default_factory=dict)
    linked: set[int] = field(default_factory=set)


def progress_of(stored: Stored, photo_ids: Collection[int]) -> dict[int, Progress]:
    found: dict[int, Progress] = defaultdict(Progress)
    for row in stored.connection.execute(_KEPT, {"ids": list(photo_ids), "version": stored.version}):
        found[row.photo_id].searched[row.position] = Search(
            list(map(_finding, row.findings)), row.best_score, row.gallery_size, compared={}
        )
        if row.is_linked:
            found[row.photo_id].linked.add(row.position)
    return found


def keep(stored: Stored, photo_id: int, searched: Mapping[int, Search], linked: Collection[int]) -> None:
    """What this turn has added."""
    photo = {"photo_id": photo_id, "version": stored.version}
    if rows := [
        photo
        | {"position": position, "findings": list(map(asdict, search.findings))}
        | {"best_score": float(search.best_score), "gallery_size": search.gallery_size}
        for position, search in searched.items()
    ]:
        stored.connection.execute(insert(searches), rows)
    if linked:
        these = update(searches).filter_by(**photo).where(among(searches.c.position, linked))
        stored.connection.execute(these.values(is_linked=True))


def _finding(kept: dict[str, Any]) -> Finding:
    seen = kept["evidence"]
    evidence = Evidence(seen["score"], Basis(seen["basis"]), Relation(seen["relation"]), seen["measures"])
    return Finding(kept["first"], kept["second"], evidence, Verdict(kept["verdict"]), kept["is_expected"])
