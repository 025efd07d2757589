"""A log in brief: its flags, its grade, and the terms under which it is found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from endgrain.basics.domain import HOST, Stage, Verdict
from endgrain.custody.common.terms import FLAGGED, IN_REVIEW, INHERITED, UNDELIVERED, Term
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flags import Flag, flags_of
from endgrain.custody.linking.grade import Graded, grade_of
from endgrain.custody.linking.rulings import Rulings
from endgrain.custody.linking.sightings import Seen


@dataclass(frozen=True)
class Summary:
    sightings: Sequence[Seen]
    flags: Sequence[Flag]
    terms: set[str]


def summary_of(facts: Facts, rulings: Rulings) -> Summary:
    flags = [_with_dismissal(flag, facts, rulings) for flag in flags_of(facts)]
    own = {seen.row.face for seen in facts.sightings}
    graded = grade_of(facts, flags, any(own.intersection(pair) for pair in rulings.confirmed))
    terms = {*sighting_terms(facts, facts.sightings), *origin_terms(facts), *grade_terms(graded)}
    terms |= {*map(Term.HOLDER.of, holders(facts)), *flag_terms(flags)}
    return Summary(facts.sightings, flags, terms)


def growers(facts: Facts) -> set[str]:
    return {seen.claimant for seen in (*facts.sightings, *facts.inherited) if seen.claimant} - {HOST}


def holders(facts: Facts) -> set[str]:
    """The organisations beside the host that have grown or photographed it."""
    return growers(facts) | {seen.row.organisation for seen in facts.sightings} - {HOST}


def sighting_terms(facts: Facts, sightings: Sequence[Seen]) -> Iterator[str]:
    for seen in sightings:
        yield from (Term.STAGE.of(seen.stage), Term.DAY.of(seen.moment.date()))
        yield Term.SEEN.of(f"{seen.stage}:{seen.moment.date()}")
        yield from map(Term.TAG.of, seen.tags)
        if delivery := seen.row.delivery:
            yield Term.DELIVERY.of(delivery)
            yield (Term.RECEIVED if facts.papers.is_receipt(seen) else Term.LOADED).of(delivery)
        if seen.row.verdict == Verdict.REVIEW:
            yield IN_REVIEW
    later = [seen for seen in sightings if not seen.in_forest]
    if any(seen.stage is not Stage.DISC for seen in later) and not any(seen.row.delivery for seen in later):
        yield UNDELIVERED


def origin_terms(facts: Facts) -> Iterator[str]:
    yield from (Term.SITE.of(site) for seen in (*facts.sightings, *facts.inherited) for site in seen.sites)
    yield from (term.of(tag) for tag in facts.ends for term in (Term.TAG, Term.END))
    yield from map(Term.RECORDED.of, facts.recorded)
    if facts.inherited:
        yield INHERITED


def grade_terms(graded: Graded) -> list[str]:
    return [Term.GRADE.of(graded.grade), *map(Term.LACKS.of, graded.reasons)]


def flag_terms(flags: Sequence[Flag]) -> Iterator[str]:
    for flag in flags:
        if flag.dismissed_by is None:
            yield from (FLAGGED, Term.FLAG.of(flag.kind))


def _with_dismissal(flag: Flag, facts: Facts, rulings: Rulings) -> Flag:
    """A person has not accepted a rival's photo that came after they decided."""
    causes = [seen.row.received_at for seen in facts.lookalikes if seen.row.face in flag.rests_on]
    dismissals = [
        row.id
        for row in rulings.rows
        if (row.flag, row.face_id) == (flag.kind, flag.face) and all(came < row.decided_at for came in causes)
    ]
    return flag.model_copy(update={"dismissed_by": max(dismissals, default=None)})
