"""A standing as a card: what a list shows of a log, and the terms under which it is found."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from endgrain.basics.domain import HOST, Stage, Verdict
from endgrain.custody.common.terms import BY_PAPERS, FLAGGED, IN_REVIEW, INHERITED, UNDELIVERED, Term
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.facts import Facts, tagged_late
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.grade import Graded, Reason
from endgrain.custody.linking.origins import Source
from endgrain.custody.linking.resale import repeats
from endgrain.custody.linking.sightings import Seen
from endgrain.custody.linking.standing import Standing


@dataclass(frozen=True)
class Card:
    sightings: Sequence[Seen]
    flags: Sequence[Flag]
    terms: set[str]


def hosts_card(facts: Facts, standing: Standing) -> Card:
    terms = {*sighting_terms(facts, facts.sightings), *origin_terms(facts, standing)}
    terms |= {*grade_terms(standing.graded), *flag_terms(standing.flags), *check_terms(standing)}
    terms |= set(map(Term.HOLDER.of, holders(facts, standing)))
    is_accepted = any(flag.kind is FlagKind.TWO_DELIVERIES and flag.dismissed_by for flag in standing.flags)
    twins = [seen for seen in facts.twins if seen.delivery and facts.is_receipt(seen)]
    terms |= set(map(Term.REPEAT.of, repeats(facts, [] if is_accepted else twins)))
    for seen in () if is_accepted else twins:
        terms.add(
            Term.TWIN.of(json.dumps([seen.row.received_at.timestamp(), seen.delivery, seen.row.organisation]))
        )
    for seen in (*facts.later, *facts.lookalikes):
        if seen.has_left_forest:
            terms.add(Term.RELIED.of(seen.row.organisation))
    terms |= set(_late_tags(facts))
    for seen in contested_receipts(facts, standing):
        terms |= {Term.CONTESTED.of(seen.delivery), Term.RIVAL.of(seen.log)}
    return Card(facts.sightings, standing.flags, terms)


def _late_tags(facts: Facts) -> Iterator[str]:
    for tag in facts.ends - facts.recorded:
        if first := tagged_late(facts.sightings, tag):
            yield Term.LATE.of(f"{first.came_at.timestamp()}:{tag}")


def holders(facts: Facts, standing: Standing) -> set[str]:
    """The organisations beside the host that have grown it, or have had it in front of a camera."""
    had = {seen.row.organisation for seen in (*facts.forest, *facts.later)}
    return {*standing.origin.growers, *had} - {HOST}


def contested_receipts(facts: Facts, standing: Standing) -> list[Seen]:
    """Faces that were received and match it, but are held apart from it because another claims them too."""
    if not facts.forest or all(flag.kind is not FlagKind.TWO_SITES for flag in standing.flags):
        return []
    return [seen for seen in facts.lookalikes if seen.delivery and facts.is_receipt(seen)]


def sighting_terms(facts: Facts, sightings: Sequence[Seen]) -> Iterator[str]:
    for seen in sightings:
        yield from (Term.STAGE.of(seen.stage), Term.DAY.of(seen.moment.date()))
        yield Term.SEEN.of(f"{seen.stage}:{seen.moment.date()}")
        yield from map(Term.TAG.of, seen.tags)
        if (delivery := seen.row.delivery) and not seen.is_stump:
            yield Term.DELIVERY.of(delivery)
            yield (Term.RECEIVED if facts.is_receipt(seen) else Term.LOADED).of(delivery)
        if seen.row.verdict == Verdict.REVIEW:
            yield IN_REVIEW
    later = [seen for seen in sightings if seen.has_left_forest]
    is_loose = any(seen.stage is not Stage.DISC for seen in later) and not any(
        seen.row.delivery for seen in later
    )
    if is_loose and not _is_counted_by_other_end(facts):
        yield UNDELIVERED


def _is_counted_by_other_end(facts: Facts) -> bool:
    """Only on the host's word, since no flag would tell of it."""
    is_recorded = any(
        each.first_end or each.second_end for each in filter(None, map(facts.record, sorted(facts.ends)))
    )
    return is_recorded and any(seen.delivery and facts.is_receipt(seen) for seen in facts.twins)


def origin_terms(facts: Facts, standing: Standing) -> Iterator[str]:
    yield from map(Term.SITE.of, standing.origin.sites)
    yield from (term.of(tag) for tag in facts.ends for term in (Term.TAG, Term.END))
    yield from map(Term.RECORDED.of, facts.recorded)
    for each in standing.kin.relatives:
        if each.is_other_end:
            yield Term.OTHER_END.of(each.facts.log)
            vouched = {seen.delivery for seen in facts.later if seen.row.organisation in each.tied_by}
            yield from (
                Term.APART.of(load)
                for load in facts.received_in
                if HOST not in each.tied_by and load not in vouched
            )
        else:
            yield from (Term.SAME_STEM.of(each.facts.log), *map(Term.CUT_FROM.of, _tags_of_stem(each.facts)))
    if standing.kin.opposite:
        yield Term.OPPOSITE.of(standing.kin.opposite.log)
        yield from (Term.APART.of(load) for load in facts.received_in if load not in standing.kin.opposite_in)
    if standing.origin.source is Source.RECORD or Reason.BY_RECORD in standing.graded.reasons:
        yield INHERITED
    if standing.origin.source is Source.PAPERS:
        yield BY_PAPERS


def _tags_of_stem(facts: Facts) -> set[str]:
    return {each for tag in facts.ends for each in facts.line_of(tag)}


def grade_terms(graded: Graded) -> list[str]:
    return [Term.GRADE.of(graded.grade), *map(Term.LACKS.of, graded.reasons)]


def flag_terms(flags: Sequence[Flag]) -> Iterator[str]:
    for flag in flags:
        if flag.dismissed_by is None:
            yield from (FLAGGED, Term.FLAG.of(flag.kind))


def check_terms(standing: Standing) -> Iterator[str]:
    if check := standing.check:
        yield Term.CHECK.of(check.result)
        yield from map(Term.CHECKED.of, check.sites)
