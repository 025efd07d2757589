"""What suggests fraud or error. Flags follow from the facts as they stand, so late data clears them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import combinations
from typing import Any

from endgrain.basics.domain import HOST, Verdict
from endgrain.custody.common.plots import metres_between
from endgrain.custody.common.species import may_be_one_species
from endgrain.custody.common.words import VolumeSource
from endgrain.custody.linking.face_facts import diameter_of
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flags import SENTENCES, Cause, Flag, FlagEvidence
from endgrain.custody.linking.leaf_evidence import leaf_contradiction
from endgrain.custody.linking.origins import Origin, Source
from endgrain.custody.linking.placing import is_approved, metres_beyond_margin
from endgrain.custody.linking.resale import is_one_journey
from endgrain.custody.linking.sightings import Position, Seen
from endgrain.loads.volume import most_beside, most_volume

CLOCK_SLACK = timedelta(hours=25)
"""A camera's clock can be a day off, and an hour more for summer time."""
ZONE_SLACK = timedelta(hours=14)
POSITION_SLACK_M = 2000
"""A position that is typed for a whole site may be this far from where one of its photos was taken."""
DRIFT_M = 200
"""A phone's own position may move this far under trees, between two shots that look like one picture."""
VOLUME_SLACK = 1.05
"""A stem and its logs are measured apart, and each to a few percent."""


def flags_of(facts: Facts, origin: Origin) -> list[Flag]:
    rules = (
        *(_two_sites, _two_deliveries, _outside_plot, _felled_elsewhere, _out_of_order, _reused_photo),
        *(
            _contradicts_file,
            _cut_wrongly,
            _unlike_leaf,
            _two_tags,
            _two_positions,
            _sent_again,
            _exceeds_size,
            _changed_late,
        ),
    )
    found = [*_no_origin(facts, origin), *(flag for rule in rules for flag in rule(facts))]
    return list({flag.evidence: flag for flag in (*found, *_stump_elsewhere(facts, origin))}.values())


def _flag(cause: Cause, on: Seen, rests_on: Iterable[Seen] = (), **evidence: Any) -> Flag:
    return Flag(
        kind=SENTENCES[cause][0],
        face=on.row.face,
        evidence=FlagEvidence(cause=cause, **evidence),
        rests_on={seen.row.face for seen in rests_on},
    )


def _of_photo(cause: Cause, on: Seen, *others: Seen, **evidence: Any) -> Flag:
    """Another photo with the same fault raises a flag of its own."""
    return _flag(cause, on, others, faces=[seen.row.face for seen in (on, *others)], **evidence)


def _of_record(cause: Cause, facts: Facts, *rests_on: Seen, **evidence: Any) -> Flag:
    return _flag(cause, facts.sightings[0], (*facts.inherited, *rests_on), **evidence)


def _of_several(cause: Cause, facts: Facts, involved: Sequence[Seen], **evidence: Any) -> Flag:
    """It is on the latest of the log's own faces. A spare view adds nothing, and so does not move it."""
    own = [seen for seen in involved if seen.row.log == facts.sightings[0].row.log]
    latest = max(own or facts.sightings, key=lambda seen: (seen.row.spare_of is None, seen.row.face))
    return _flag(cause, latest, involved, **evidence)


def _no_origin(facts: Facts, origin: Origin) -> Iterator[Flag]:
    first = facts.sightings[0]
    if first.has_left_forest and not origin.is_known and first.row.verdict != Verdict.REVIEW:
        yield _flag(Cause.NO_FOREST_PHOTO, first, stages=[first.stage])


def _two_sites(facts: Facts) -> Iterator[Flag]:
    claims = [seen for seen in (*facts.sightings, *facts.lookalikes) if seen.claimant]
    claimed = {site for seen in claims for site in seen.sites}
    claimed |= {str(seen.claimant) for seen in claims} - {str(seen.claimant) for seen in claims if seen.sites}
    if len(claimed) > 1:
        yield _of_several(Cause.CLAIMED_TWICE, facts, claims, sites=sorted(claimed))


def _two_deliveries(facts: Facts) -> Iterator[Flag]:
    around = (*facts.sightings, *facts.lookalikes, *(facts.twins if facts.received_in else ()))
    receipts = [seen for seen in around if seen.row.delivery and facts.is_receipt(seen)]
    if not is_one_journey(receipts, facts):
        loads = sorted({seen.delivery for seen in receipts})
        yield _of_several(Cause.RECEIVED_TWICE, facts, receipts, deliveries=loads)


def _outside_plot(facts: Facts) -> Iterator[Flag]:
    for seen in facts.forest:
        for position in dict.fromkeys(filter(None, (seen.position, seen.own_position))):
            doubt = seen.row.own_accuracy_m if position == seen.own_position else None
            for where in _outside(facts, seen.sites, position, doubt or 0):
                yield _of_photo(Cause.PHOTO_OUTSIDE, seen, **where)


def _felled_elsewhere(facts: Facts) -> Iterator[Flag]:
    claimed = {site for seen in facts.sightings for site in seen.sites}
    # A harvester gives a stem and each of its logs one position, so the stem speaks for them.
    placed = {(row.site, row.latitude, row.longitude): row.tag for row in facts.lineage}
    for (site, latitude, longitude), tag in placed.items():
        if latitude is not None and longitude is not None:
            for where in _outside(facts, {*claimed, site or ""}, (latitude, longitude)):
                yield _of_record(Cause.RECORD_OUTSIDE, facts, tags=[tag], **where)


def _outside(
    facts: Facts, names: Iterable[str], position: Position, doubt_m: float = 0
) -> Iterator[dict[str, Any]]:
    for site in filter(None, map(facts.site, sorted(names))):
        if (metres := metres_beyond_margin(site, position) or 0) > doubt_m:
            yield {"sites": [site.name], "metres": round(metres, 3)}


def _out_of_order(facts: Facts) -> Iterator[Flag]:
    """A receipt only bounds a photo's time from above: forest photos often arrive after the mill's."""
    pairs = {
        (earlier.stage, later.stage, earlier.moment.date(), later.moment.date()): (earlier, later)
        for earlier, later in reversed(list(combinations((*facts.forest, *facts.later), 2)))
        if earlier.stage is not later.stage and earlier.taken_at and not _is_sold_back(earlier, later)
        if _is_clearly_after(earlier.taken_at, later.taken_at or later.row.received_at)
    }
    for (first, second, *days), (earlier, later) in sorted(pairs.items()):
        yield _flag(Cause.DATED_AFTER, later, [earlier], stages=[first, second], days=days)


def _is_sold_back(earlier: Seen, later: Seen) -> bool:
    """A mill may sell to a yard, so two deliveries' photos have no fixed order."""
    loads = {earlier.row.delivery, later.row.delivery}
    return not earlier.in_forest and None not in loads and len(loads) > 1


def _is_clearly_after(first: datetime, second: datetime) -> bool:
    slack = CLOCK_SLACK + ZONE_SLACK * (None in (first.tzinfo, second.tzinfo))
    return first.replace(tzinfo=first.tzinfo or UTC) - second.replace(tzinfo=second.tzinfo or UTC) > slack


def _reused_photo(facts: Facts) -> Iterator[Flag]:
    """The photo of the later stage is blamed."""
    for original, copy in facts.copies:
        if original.stage.order < copy.stage.order and not original.row.is_withdrawn:
            cause = Cause.SAME_FILE if copy.row.suspect_of == original.row.photo_id else Cause.SAME_PICTURE
            yield _of_photo(
                cause, copy, original, stages=[copy.stage, original.stage], photo=original.row.name
            )


def _contradicts_file(facts: Facts) -> Iterator[Flag]:
    """Between what was typed for a photo and what its file says."""
    for seen in facts.sightings:
        given, own = seen.position, seen.own_position
        metres = metres_between(given, own) if given and own else 0
        if metres > POSITION_SLACK_M + (seen.row.own_accuracy_m or 0):
            yield _of_photo(Cause.TYPED_POSITION, seen, stages=[seen.stage], metres=round(metres, 3))
        said, clock = seen.taken_at, seen.own_time
        if said and clock and (_is_clearly_after(said, clock) or _is_clearly_after(clock, said)):
            yield _of_photo(Cause.TYPED_TIME, seen, stages=[seen.stage], days=[said.date(), clock.date()])


def _cut_wrongly(facts: Facts) -> Iterator[Flag]:
    for record in facts.lineage:
        if record.volume_m3 and (pieces := round(record.pieces_m3 or 0, 6)) > VOLUME_SLACK * record.volume_m3:
            volumes = {"limit_m3": record.volume_m3, "volume_m3": pieces}
            yield _of_record(Cause.MORE_THAN_PARENT, facts, tags=[record.tag], **volumes)
        for whole in filter(None, map(facts.record, facts.line_of(record.tag)[1:])):
            ours, theirs = record.species, whole.species
            if ours and theirs and ours != theirs and not may_be_one_species(ours, theirs, facts.species()):
                tags = [record.tag, whole.tag]
                yield _of_record(Cause.OTHER_THAN_PARENT, facts, tags=tags, species=[ours], declared=[theirs])


def _unlike_leaf(facts: Facts) -> Iterator[Flag]:
    if found := leaf_contradiction(facts):
        cause = Cause.OWN_LEAF if found.is_own else Cause.SITES_LEAF
        with_papers = (seen for seen in facts.sightings if seen.row.delivery)
        yield _of_record(cause, facts, *with_papers, species=found.species, declared=found.declared)


def _exceeds_size(facts: Facts) -> Iterator[Flag]:
    """By the receiver's own measure of its volume, or else by the diameter of its end."""
    given = [each for each in map(facts.record, sorted(facts.ends)) if each and each.volume_m3]
    records = [each for each in given if not each.is_cut]
    records = records or [each for each in given if each.measured_by == VolumeSource.RECEIVER]
    scaled = [each.volume_m3 or 0 for each in records if each.measured_by == VolumeSource.RECEIVER]
    diameter = max(filter(None, (diameter_of(seen.row) for seen in facts.later)), default=None)
    if not (facts.ends and (scaled or diameter)):
        return
    declared = [(each.tag, each.volume_m3, each.length_cm) for each in records]
    declared += [
        (line["tag"], line.get("volume_m3"), line.get("length_cm"))
        for load in facts.received_in
        for line in facts.lines(load)
        if line.get("tag") in facts.ends
    ]
    for tag, volume, length_cm in declared:
        most = (
            most_beside(max(scaled)) if scaled else most_volume(diameter or 0, length_cm and length_cm / 100)
        )
        if volume and volume > most:
            yield _of_record(
                Cause.TOO_MUCH_FOR_SIZE, facts, tags=[tag], volume_m3=volume, limit_m3=round(most, 3)
            )


def ends_apart(facts: Facts, origins: Sequence[Origin]) -> Iterator[Flag]:
    """`origins` are those that it and each of its kin have by themselves."""
    traced = [each.sites for each in origins if each.source in (Source.PHOTOS, Source.RECORD) and each.sites]
    if traced and not frozenset.intersection(*traced):
        yield _flag(Cause.TRACED_APART, facts.sightings[0], sites=sorted(frozenset.union(*traced)))


def _two_tags(facts: Facts) -> Iterator[Flag]:
    """A stem's end is also the end of the first log that is cut from it."""
    if any(a not in facts.line_of(b) and b not in facts.line_of(a) for a, b in combinations(facts.ends, 2)):
        tagged = [seen for seen in facts.forest if seen.tags]
        yield _of_several(Cause.TAGGED_TWICE, facts, tagged, tags=sorted(facts.ends))


def _two_positions(facts: Facts) -> Iterator[Flag]:
    """One of the two was written in. It does not help that their sender has withdrawn the other."""
    for other, seen in facts.copies:
        here, there = seen.own_position, other.own_position
        stands = _is_senders_word(other) if other.row.is_withdrawn else other.row.face < seen.row.face
        if seen.in_forest and other.in_forest and here and there and stands:
            doubt = sum(each.row.own_accuracy_m or 0 for each in (seen, other))
            if (metres := metres_between(here, there)) > DRIFT_M + doubt:
                yield _of_photo(
                    Cause.PLACED_TWICE, seen, other, photo=other.row.name, metres=round(metres, 3)
                )


def _sent_again(facts: Facts) -> Iterator[Flag]:
    """Intake refuses the very bytes. This finds the picture once it has been saved again."""
    for other, seen in facts.copies:
        gone, back = other.row, seen.row
        if gone.withdrawn_by == HOST != back.organisation == gone.organisation and seen.stage is other.stage:
            since = back.corrected_at if _is_senders_word(seen) else None
            if (since or back.received_at) > (gone.corrected_at or gone.received_at):
                yield _of_photo(Cause.HOST_WITHDREW, seen, other, stages=[seen.stage], photo=gone.name)


def _changed_late(facts: Facts) -> Iterator[Flag]:
    """Such a correction is a proposal, unless the receiver's photo was still waiting to be matched."""
    for seen in (*facts.forest, *facts.withdrawn):
        changed_at = seen.row.corrected_at
        if seen.in_forest and changed_at and _is_senders_word(seen):
            others = [each for each in facts.later if each.row.organisation != seen.row.organisation]
            if any(seen.came_at < each.row.received_at < changed_at for each in others):
                on = facts.sightings[0] if seen.row.is_withdrawn else seen
                evidence = {"faces": [seen.row.face], "photo": seen.row.name, "days": [changed_at.date()]}
                yield _flag(Cause.CORRECTED_LATE, on, [seen], **evidence)


def _is_senders_word(seen: Seen) -> bool:
    """A supplier has corrected it, and neither the host nor a receiver has accepted that."""
    return (seen.row.corrected_by or seen.row.withdrawn_by) == seen.row.organisation != HOST


def _stump_elsewhere(facts: Facts, origin: Origin) -> Iterator[Flag]:
    for stump in origin.checks:
        for claimed in origin.claimed:
            plots = [site for site in map(facts.site, sorted(claimed)) if site and site.plot]
            if (position := stump.own_position) and len(plots) == len(claimed):
                metres = min(metres_beyond_margin(site, position) or 0 for site in plots)
                if metres > (stump.row.own_accuracy_m or 0):
                    yield _of_photo(
                        Cause.STUMP_OUTSIDE, stump, sites=sorted(claimed), metres=round(metres, 3)
                    )
                    continue
                stood, owners = origin.places[stump.row.face], set(map(facts.owners.of, claimed))
                # A seller may draw a new plot round a stump that stands in another's.
                if all(map(is_approved, plots)) or (stood and facts.owners.of(stood) in owners):
                    continue
            if (stood := origin.places[stump.row.face]) and stood not in claimed:
                yield _of_photo(Cause.STUMP_NAMES_OTHER, stump, sites=[stood, *sorted(claimed)])
