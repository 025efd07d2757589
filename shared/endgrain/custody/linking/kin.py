"""A log's other end, and the other logs of its stem.

```
stump ~mirror~ [butt  LOG 1  top] ~mirror~ [butt  LOG 2  top]
```
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from endgrain.basics.domain import HOST
from endgrain.custody.linking.facts import Facts, number_key
from endgrain.matching.links import Pair

MOST_ENDS = 40
"""No stem gives more logs than half of this."""


@dataclass(frozen=True)
class Tie:
    faces: Pair | None
    """None for a record of an end that was not received with this one. No photo stands behind that."""
    by: str | None
    """The organisation whose word it is. None for a saw cut, which the photos show."""


@dataclass(frozen=True)
class Relative:
    facts: Facts
    is_other_end: bool
    """Of the very log. Otherwise it is an end of another log of the stem."""
    way: Sequence[Facts]
    """The ends that lead to it, and itself."""
    tied_by: Collection[str | None] = ()
    """For the other end: whose word that is."""


@dataclass(frozen=True)
class Kin:
    relatives: Sequence[Relative] = ()
    ties: Sequence[Tie] = ()
    opposite: Facts | None = None
    """In a photo of its pile's other side. That is a guess from the layout, so it passes no origin on."""
    opposite_in: Collection[str] = ()
    """The deliveries whose receivers took those photos. The guess holds in no other."""

    def links(self, trusted: Collection[str]) -> set[Pair]:
        """The relatives' own matches, and the ties that photos show or that one of these vouches for."""
        tied = {tie.faces for tie in self.ties if tie.faces and (tie.by is None or tie.by in trusted)}
        own = {pair for each in self.relatives for pair in each.facts.matches}
        return {*own, *tied, *((second, first) for first, second in tied)}


def kin_of(facts: Facts) -> Kin:
    """The facts of each relative and of the opposite end must be given to `share_reads` afterwards."""
    found = {facts.log: Relative(facts, False, ())}
    waiting, ties = [found[facts.log]], list[Tie]()
    while waiting and len(found) < MOST_ENDS:
        here = waiting.pop(0)
        other_end, its_ties = _other_end(here.facts)
        cuts = [(other.log, Tie((own.row.face, other.row.face), None)) for own, other in here.facts.facing]
        for log, tie in (*((other_end, tie) for tie in its_ties), *cuts):
            ties.append(tie)
            if log not in found and (other := here.facts.of_log(log)):
                is_other_end = here.facts is facts and log == other_end
                found[log] = Relative(other, is_other_end, (*here.way, other), {each.by for each in its_ties})
                waiting.append(found[log])
    opposite = _opposite(facts)
    loads = {seen.delivery for seen in facts.later if opposite and facts.opposite(seen)}
    return Kin(list(found.values())[1:], ties, opposite, loads)


def _opposite(facts: Facts) -> Facts | None:
    def only_one(end: Facts) -> str | None:
        logs = {other.log for seen in end.later for other in end.opposite(seen)}
        return logs.pop() if len(logs) == 1 and not _claimed_ends(end) else None

    if (log := only_one(facts)) and (other := facts.of_log(log)):
        is_mutual = only_one(other) == facts.log
        facts.share_reads(other)
        return other if is_mutual else None
    return None


def _other_end(facts: Facts) -> tuple[str, Sequence[Tie]]:
    """A log has two ends, so nothing is tied where three claim to be one."""
    claimed = _claimed_ends(facts)
    if len(claimed) == 1:
        [(log, ties)] = claimed.items()
        if other := facts.of_log(log):
            is_mutual = _claimed_ends(other).keys() == {facts.log}
            facts.share_reads(other)
            if is_mutual:
                return log, ties
    return "", ()


def _claimed_ends(facts: Facts) -> dict[str, list[Tie]]:
    claimed = defaultdict(list)
    for log, tie in (*_by_number(facts), *_by_record(facts)):
        if log != facts.log:
            claimed[log].append(tie)
    return claimed


def _by_number(facts: Facts) -> Iterator[tuple[str, Tie]]:
    numbered = {key: seen for seen in reversed(facts.later) if (key := number_key(seen))}
    for seen in numbered.values():
        for other in facts.numbered_like(seen):
            yield other.log, Tie((seen.row.face, other.row.face), seen.row.organisation)


def _by_record(facts: Facts) -> Iterator[tuple[str, Tie]]:
    """The two ends of a stem that has been cut are on different logs."""
    for record in filter(None, map(facts.record, sorted(facts.ends))):
        if (record.first_end or record.second_end) and not record.is_cut:
            others = facts.ends_of([record.tag])
            yield from ((other.log, Tie(None, HOST)) for other in others)
            for seen, other in product(facts.later, others):
                if other.has_left_forest and seen.delivery == other.delivery:
                    yield other.log, Tie((seen.row.face, other.row.face), HOST)
