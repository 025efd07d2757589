"""A log's standing: its origin, its flags and its grade. One pure function gives it, from the log's facts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from endgrain.basics.domain import HOST
from endgrain.custody.common.words import CheckResult, FlagKind, NameKind, OriginGrade
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flag_rules import ends_apart, flags_of
from endgrain.custody.linking.flags import Flag, FlagEvidence
from endgrain.custody.linking.grade import Graded, Lead, grade_of
from endgrain.custody.linking.kin import Kin, kin_of
from endgrain.custody.linking.origins import Origin, origin_of
from endgrain.custody.linking.placing import metres_beyond_margin
from endgrain.db.rows import ReviewRow


@dataclass(frozen=True)
class SpotCheck:
    result: CheckResult
    sites: frozenset[str]
    """Those whose claim it tests, or else the one where the stump stands."""


@dataclass(frozen=True)
class Standing:
    origin: Origin
    kin: Kin
    flags: Sequence[Flag]
    graded: Graded
    check: SpotCheck | None


def standing_of(facts: Facts) -> Standing:
    kin = kin_of(facts)
    of_kin = {each.facts: origin_of(each.facts) for each in kin.relatives}
    origin = origin_of(facts, list(of_kin.values()))
    found = [
        *flags_of(facts, origin),
        *ends_apart(facts, [origin_of(facts), *of_kin.values()] if of_kin else []),
    ]
    if kin.opposite:
        # Only one side of the pile was photographed in the forest.
        if origin_of(kin.opposite).is_known and all(load in kin.opposite_in for load in facts.received_in):
            found = [flag for flag in found if flag.kind is not FlagKind.NO_ORIGIN]
        facts.share_reads(kin.opposite)
    flags = [_with_dismissal(flag, facts) for flag in found]
    graded = grade_of(facts, origin, kin, list(_leads(facts, origin, flags, kin, of_kin)))
    for each in kin.relatives:
        facts.share_reads(each.facts)
    return Standing(origin, kin, flags, graded, _spot_check(facts, origin, flags, graded))


def _leads(
    facts: Facts, origin: Origin, flags: Sequence[Flag], kin: Kin, of_kin: Mapping[Facts, Origin]
) -> Iterator[Lead]:
    in_doubt = {
        each
        for each, its_own in of_kin.items()
        if _is_in_doubt(_with_dismissal(flag, each) for flag in flags_of(each, its_own))
    }
    is_flagged = _is_in_doubt(flags) or any(
        each.is_other_end and each.facts in in_doubt for each in kin.relatives
    )
    for seen in (*facts.stumps, *facts.forest):
        yield Lead(seen, origin.sites if seen.is_stump else seen.sites, True, is_flagged)
    for each in kin.relatives:
        for seen in (*each.facts.stumps, *each.facts.forest):
            sites = of_kin[each.facts].sites if seen.is_stump else seen.sites
            if sites <= origin.sites:
                yield Lead(seen, sites, False, is_flagged or not in_doubt.isdisjoint(each.way))


def _is_in_doubt(flags: Iterable[Flag]) -> bool:
    """A picture that stands for two stages is no evidence, whoever has accepted it."""
    return any(
        flag.kind is FlagKind.REUSED_PHOTO
        or (flag.dismissed_by is None and flag.kind is not FlagKind.NO_ORIGIN)
        for flag in flags
    )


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


def _refuted(facts: Facts) -> frozenset[str]:
    """The sites that claim the host's stump and do not hold it. A second claim breaks only the link."""
    return frozenset(
        site.name
        for stump, seen in facts.mirrored
        if stump.row.organisation == HOST and stump.own_position and seen.in_forest
        for site in filter(None, map(facts.site, sorted(seen.sites)))
        if (metres_beyond_margin(site, stump.own_position) or 0) > (stump.row.own_accuracy_m or 0)
    )


def _spot_check(facts: Facts, origin: Origin, flags: Sequence[Flag], graded: Graded) -> SpotCheck | None:
    """A seller's photo of a stump checks nothing. Until one fits a log, only its owner is ruled out."""
    stands_in = frozenset(filter(None, origin.places.values()))
    if facts.stumps and not (facts.forest or facts.later):
        own = {facts.owners.of(site) for site in stands_in}
        is_others = any(seen.row.organisation not in own - origin.buyers for seen in facts.stumps)
        if refuted := _refuted(facts):
            return SpotCheck(CheckResult.ELSEWHERE, refuted)
        return SpotCheck(CheckResult.UNMATCHED, stands_in) if is_others else None
    if not origin.checks:
        return None
    if any(flag.kind is FlagKind.STUMP_ELSEWHERE for flag in flags):
        return SpotCheck(CheckResult.ELSEWHERE, frozenset().union(*origin.claimed) - stands_in or stands_in)
    has_proved = graded.grade is OriginGrade.PROVEN and any(graded.by is seen for seen in facts.stumps)
    return SpotCheck(CheckResult.PROVED if has_proved else CheckResult.INCONCLUSIVE, origin.sites)
