"""A delivery's one state."""

import math
from collections.abc import Sequence

from endgrain.custody.answers.reconcile import Reconciliation, State, Summary
from endgrain.custody.common.words import DeliveryState, OriginGrade
from endgrain.custody.reports.wood import Wood

MOST_UNSEEN = 0.2
"""Of a load whose papers give no count. Two honest measures differ by less."""


def summary_of(result: Reconciliation, exceeds_size: bool, wood: Sequence[Wood]) -> Summary:
    """From all its lines, as the host sees them."""
    papers, came = result.delivery, [line for line in result.lines if line.state is not State.MISSING]
    pieces = len([line for line in came if line.declared]) - len(
        {line.declared for line in came if line.declared}
    )
    listed = len({line.declared for line in result.lines if line.declared})
    declared = papers.log_count or (None if papers.lots else listed or None)
    grades = {line.origin_grade for line in came}
    one_ended = sum(len(line.ends) < 2 for line in came)
    expected = len(came) - one_ended + math.ceil(one_ended / 2)
    traced = sum(line.origin_grade is not OriginGrade.NONE for line in came)
    # Two standard deviations more show that both sides photographed the same ends.
    could_be_chance = traced < len(came) and traced <= expected + math.sqrt(one_ended)
    is_by_chance = one_ended and could_be_chance and (listed or traced)
    unseen = sum(each.volume_m3 or 0 for each in wood if not each.is_received)
    lacks_wood = declared is None and unseen > MOST_UNSEEN * sum(each.volume_m3 or 0 for each in wood)
    return Summary(
        state=_state(result, declared, len(came) - pieces, grades, exceeds_size, lacks_wood),
        logs_declared=declared,
        logs_received=len(came),
        expected_matches=expected if is_by_chance else None,
        exceeds_size=exceeds_size,
    )


def _state(
    result: Reconciliation,
    declared: int | None,
    seen: int,
    grades: set[OriginGrade],
    exceeds_size: bool,
    lacks_wood: bool,
) -> DeliveryState:
    """`seen` counts a stem that was declared whole as one, into however many logs it was cut."""
    papers, counts = result.delivery, result.counts
    has_papers = bool(papers.site or papers.lots or declared)
    is_surplus = declared is not None and seen > declared
    is_short = counts[State.MISSING] or seen < (declared or 0) or lacks_wood
    in_doubt = counts[State.FLAGGED] + counts[State.OTHER_SITE] + counts[State.REVIEW]
    holding = {
        DeliveryState.DISPUTED: has_papers
        and (in_doubt or exceeds_size or (counts[State.EXTRA] and not is_surplus)),
        DeliveryState.SURPLUS: is_surplus,
        DeliveryState.SHORT: (is_short or not seen) and (seen or result.unusable) and not result.unfinished,
        DeliveryState.NO_PAPERS: seen and not has_papers,
        DeliveryState.CLAIMED: OriginGrade.CLAIMED in grades,
        DeliveryState.UNFINISHED: result.unfinished,
        DeliveryState.AWAITED: not seen,
        DeliveryState.RECORDED: OriginGrade.RECORDED in grades,
    }
    return next((state for state, holds in holding.items() if holds), DeliveryState.MATCHED)
