"""A log's standing: its origin, its flags and its grade. One pure function gives it, from the log's facts."""

from collections.abc import Sequence
from dataclasses import dataclass

from endgrain.custody.common.words import CheckResult, FlagKind, NameKind, OriginGrade
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flag_rules import flags_of
from endgrain.custody.linking.flags import Flag, FlagEvidence
from endgrain.custody.linking.grade import Graded, grade_of
from endgrain.custody.linking.origins import Origin, origin_of
from endgrain.db.rows import ReviewRow


@dataclass(frozen=True)
class SpotCheck:
    result: CheckResult
    sites: frozenset[str]
    """Those whose claim it tests, or else the one where the stump stands."""


@dataclass(frozen=True)
class Standing:
    origin: Origin
    flags: Sequence[Flag]
    graded: Graded
    check: SpotCheck | None


def standing_of(facts: Facts) -> Standing:
    origin = origin_of(facts)
    flags = [_with_dismissal(flag, facts) for flag in flags_of(facts, origin)]
    graded = grade_of(facts, origin, flags)
    return Standing(origin, flags, graded, _spot_check(facts, origin, flags, graded))


def _with_dismissal(flag: Flag, facts: Facts) -> Flag:
    """A person has accepted the evidence that they saw, and nothing that has come or grown since."""
    covering = [row.id for row in facts.rulings if row.flag == flag.kind and _covers(row, flag, facts)]
    return flag.model_copy(update={"dismissed_by": max(covering, default=None)})


def _covers(dismissal: ReviewRow, flag: Flag, facts: Facts) -> bool:
    assert flag.evidence
    renames = facts.renames(dismissal.decided_at)
    for seen in dismissal.evidence or ():
        if "detail" in seen:  # release 0.2.0 kept only the sentence
            if flag.evidence.sentence() in seen["detail"]:
                return True
            continue
        accepted = FlagEvidence.model_validate(seen).renamed(
            lambda name: renames.today(NameKind.SITE, name),
            lambda name: renames.today(NameKind.DELIVERY, name),
        )
        if accepted.covers(flag.evidence):
            return True
    return False


def _spot_check(facts: Facts, origin: Origin, flags: Sequence[Flag], graded: Graded) -> SpotCheck | None:
    """A seller's photo of a stump checks nothing. Until one fits a log, only its owner is ruled out."""
    stands_in = frozenset(filter(None, origin.places.values()))
    if facts.stumps and not (facts.forest or facts.later):
        own = {facts.owners.of(site) for site in stands_in}
        is_others = any(seen.row.organisation not in own - origin.buyers for seen in facts.stumps)
        return SpotCheck(CheckResult.UNMATCHED, stands_in) if is_others else None
    if not origin.checks:
        return None
    if any(flag.kind is FlagKind.STUMP_ELSEWHERE for flag in flags):
        return SpotCheck(CheckResult.ELSEWHERE, frozenset().union(*origin.claimed) - stands_in or stands_in)
    has_proved = graded.grade is OriginGrade.PROVEN and graded.by is not None and graded.by.is_stump
    return SpotCheck(CheckResult.PROVED if has_proved else CheckResult.INCONCLUSIVE, origin.sites)
