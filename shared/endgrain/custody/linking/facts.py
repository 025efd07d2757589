"""All that a log's standing may depend on. What it asks for is noted, so that a change runs it again."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from endgrain.basics.domain import HOST
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.subjects import is_subject
from endgrain.custody.linking.ledger import CutRecord, Ledger, Line, leaves_version
from endgrain.custody.linking.sightings import Position, Seen
from endgrain.custody.linking.tag_ties import forest_tags
from endgrain.db.database import AnyRow
from endgrain.db.rows import ReviewRow, RouteRow, SiteRow
from endgrain.matching.links import Pair


class Fact(StrEnum):
    """What a log can depend on, beside the photos and findings that are connected to its faces.

    Triggers note the changes to the first kinds, by these names. `cards.py` sees to those from `LOG` on.
    """

    PHOTO = "photo"
    SITE = "site"
    PLOTS = "plots"
    """The approved ones in a square degree."""
    DELIVERY = "delivery"
    TAG = "tag"
    """Its record, or those of the pieces that were cut from it."""
    DECLARED = "declared"
    """What records and papers declare for a site."""
    SPECIES = "species"
    LEAVES = "leaves"
    LOG = "log"
    """Another log's sightings."""
    END = "end"
    """Which logs are a tag's ends."""
    NUMBER = "number"
    """Which logs have a receiver's number."""
    LOAD = "load"
    """That no log of a delivery has a forest photo."""

    def of(self, name: object) -> str:
        return f"{self}:{name}"


def number_key(seen: Seen) -> str | None:
    """For an end of a scanner's log, or the subject of a photo that has its receiver's number."""
    row = seen.row
    if row.line_log_id and seen.has_left_forest:
        return str(row.line_log_id)
    has_number = row.log_number and is_subject(row) and seen.has_left_forest
    return f"{row.organisation}:{row.log_number}:{seen.delivery}" if has_number else None


def tagged_late(sightings: Sequence[Seen], tag: str) -> Seen | None:
    """The forest photo by which a seller first gave a log this tag, if that was after its receipt."""
    tagged = (seen for seen in sightings if seen.in_forest and tag in seen.tags)
    first = min(tagged, key=lambda seen: seen.came_at, default=None)
    if first is None or first.row.organisation == HOST:
        return None
    others = (seen for seen in sightings if seen.row.organisation != first.row.organisation)
    return (
        first
        if any(seen.has_left_forest and seen.row.received_at < first.came_at for seen in others)
        else None
    )


@dataclass(frozen=True, eq=False)
class Facts:
    sightings: Sequence[Seen]
    """One log's, in order."""
    lookalikes: Sequence[Seen]
    """Faces of other logs that match one of these or share its file, unless a person held them apart."""
    facing: Sequence[tuple[Seen, Seen]]
    """Its own faces, each with one of another log that is the other side of the same saw cut."""
    mirrored: Sequence[tuple[Seen, Seen]]
    """Its photos of a stump, each with another log's face that photos show to be its mirror image."""
    withdrawn: Sequence[Seen]
    """Faces that match one of these, in photos that are withdrawn."""
    copies: Sequence[tuple[Seen, Seen]]
    """Pairs that are one picture, with its own sighting last. The first may be withdrawn."""
    matches: Collection[Pair]
    """The pairs of its own faces that photos link."""
    rulings: Sequence[ReviewRow]
    recorded: set[str]
    """The tags of which a manager has recorded it as an end."""
    _ledger: Ledger
    _facts_of: Callable[[str], "Facts | None"]
    reads: dict[str, str | None] = field(default_factory=dict)
    """The facts that were asked for, some with the version that was seen."""

    def __post_init__(self) -> None:
        self._note_sightings([*self.sightings, *self.lookalikes, *self.withdrawn])

    @property
    def log(self) -> str:
        return self.sightings[0].log

    @property
    def owners(self) -> Owners:
        return self._ledger.owners

    @cached_property
    def forest(self) -> list[Seen]:
        return [seen for seen in self.sightings if seen.in_forest]

    @cached_property
    def stumps(self) -> list[Seen]:
        return [seen for seen in self.sightings if seen.is_stump]

    @cached_property
    def later(self) -> list[Seen]:
        return [seen for seen in self.sightings if seen.has_left_forest]

    @property
    def ends(self) -> set[str]:
        """The tags that it is an end of."""
        return forest_tags(self.sightings) | self.recorded

    def site(self, name: str) -> SiteRow | None:
        self._note(Fact.SITE, [name])
        return self._ledger.sites.get(name)

    def sites_near(self, position: Position) -> Sequence[SiteRow]:
        self._note(Fact.PLOTS, [":".join(str(math.floor(degrees)) for degrees in position)])
        return self._ledger.sites_near(position)

    def delivery(self, name: str) -> RouteRow | None:
        self._note(Fact.DELIVERY, [name])
        return self._ledger.deliveries.get(name)

    def lines(self, delivery: str) -> Sequence[Line]:
        self._note(Fact.DELIVERY, [delivery])
        return self._ledger.lines(delivery)

    def is_receipt(self, seen: Seen) -> bool:
        """Only its receiver attests that a delivery came. Its sender's photo says that the log was loaded."""
        if not seen.has_left_forest:
            return False
        receiver = delivery.receiver if (delivery := self.delivery(seen.delivery)) else None
        return receiver is None or seen.row.organisation in (HOST, receiver)

    @cached_property
    def received_in(self) -> list[str]:
        return sorted({seen.delivery for seen in self.later if seen.delivery and self.is_receipt(seen)})

    def papers_sites(self, delivery: str) -> frozenset[str]:
        self._note(Fact.DELIVERY, [delivery])
        return self._ledger.papers_sites(delivery)

    def has_forest_photos(self, delivery: str) -> bool:
        """One such log settles it, so only that one is watched."""
        log = self._ledger.photographed(delivery)
        self._note(Fact.DELIVERY, [delivery])
        self.reads[Fact.LOG.of(log) if log else Fact.LOAD.of(delivery)] = None
        return log is not None

    def line_of(self, tag: str) -> list[str]:
        """The tag, what it was cut from, and so on up to the stem."""
        line = [tag]
        while (record := self.record(line[-1])) and record.parent:
            line.append(record.parent)
        return line

    def record(self, tag: str) -> CutRecord | None:
        self._note(Fact.TAG, [tag])
        return self._ledger.tagged.get(tag)

    @cached_property
    def lineage(self) -> list[CutRecord]:
        """The records of its tags, and of all that they were cut from."""
        tags = dict.fromkeys(each for tag in sorted(self.ends) for each in self.line_of(tag))
        return list(filter(None, map(self.record, tags)))

    @cached_property
    def inherited(self) -> list[Seen]:
        """With no forest photo of its own: those of its tag's other end, and of what it was cut from."""
        if self.forest or not self.recorded:
            return []
        tags = [each for tag in self.recorded for each in self.line_of(tag)]
        return [seen for seen in self.ends_of(tags) if seen.in_forest]

    @cached_property
    def twins(self) -> list[Seen]:
        """Once it has left the forest: the sightings of its tags' other ends, unless they were cut apart."""
        found: list[Seen] = []
        for tag in sorted(self.ends) if self.later and not self.facing else ():
            if not (record := self.record(tag)) or not record.is_cut:
                by_log = defaultdict(list)
                for seen in self.ends_of([tag]):
                    by_log[seen.log].append(seen)
                others = [
                    own
                    for log, own in by_log.items()
                    if log != self.log
                    and any(seen.has_left_forest for seen in own)
                    and not tagged_late(own, tag)
                ]
                found += others[0] if len(others) == 1 and not tagged_late(self.sightings, tag) else ()
        return found

    def ends_of(self, tags: Iterable[str]) -> list[Seen]:
        """The sightings of every log that is an end of one of these."""
        self._note(Fact.END, tags := frozenset(tags))
        return self._of_others(seen for _, own in sorted(self._ledger.ends(tags).items()) for seen in own)

    def numbered_like(self, seen: Seen) -> list[Seen]:
        self._note(Fact.NUMBER, [number_key(seen)])
        return self._of_others(self._ledger.numbered_like(seen))

    def opposite(self, seen: Seen) -> list[Seen]:
        """In a photo of its pile's other side."""
        return self._of_others(self._ledger.opposite(seen.row.face))

    def of_log(self, log: str) -> "Facts | None":
        """Another log's. Call `share_reads` once they have been used."""
        self._note(Fact.LOG, [log])
        return self._facts_of(log)

    def share_reads(self, other: "Facts") -> None:
        self.reads.update(other.reads)

    def _of_others(self, sightings: Iterable[Seen]) -> list[Seen]:
        found = list(sightings)
        self._note(Fact.LOG, (seen.row.log or seen.row.own_log for seen in found))
        self._note_sightings(found)
        return [seen for seen in found if seen.row.log]

    def species(self) -> Mapping[str, SpeciesName]:
        self.reads[Fact.SPECIES] = None
        return self._ledger.species

    def species_felled(self, site: str) -> set[str]:
        self._note(Fact.DECLARED, [site])
        return self._ledger.species_felled(site)

    def leaves(self) -> tuple[list[AnyRow], list[AnyRow]]:
        """Those that are attached to it, and those that are attached to its site."""
        logs, found = {seen.row.own_log for seen in self.sightings}, self._ledger.leaves
        sites = {site for seen in self.sightings for site in seen.sites}
        self.reads.update({Fact.LEAVES.of(site): leaves_version(found, site) for site in sites})
        around = [leaf for leaf in found if leaf.log is None and leaf.site in sites]
        return [leaf for leaf in found if leaf.log in logs], around

    def renames(self, since: datetime) -> Renames:
        """A rename also changes the photos or records that hold the name, so it needs no note of its own."""
        return self._ledger.renames(since)

    def _note(self, kind: Fact, names: Iterable[str | None]) -> None:
        self.reads.update({kind.of(name): None for name in names if name})

    def _note_sightings(self, sightings: Iterable[Seen]) -> None:
        """A sighting has its time zone from its site, and may have its site from its tag's record."""
        for seen in sightings:
            self._note(Fact.SITE, [seen.row.site, *seen.sites])
            self._note(Fact.TAG, seen.tags if seen.in_forest else ())
