"""Telling a log that was sold on from one that was delivered twice."""

from collections.abc import Collection, Iterator
from itertools import pairwise, permutations

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.sightings import Seen

MOST_DELIVERIES = 6
"""Every order of them is tried, and no honest log changes hands more often."""


def is_one_journey(receipts: Collection[Seen], facts: Facts) -> bool:
    """Whether in some order each delivery took the log on from where the one before left it.

    Clocks and times of receipt play no part, so neither does the order in which photos come.
    """

    def rank(seen: Seen) -> tuple[bool, int]:
        """The last stands for its delivery. Its sender's photo does so only if nobody else has one."""
        return seen.row.organisation != facts.owners.of(seen.delivery), -seen.stage.order

    by_delivery = {seen.delivery: seen for seen in sorted(receipts, key=rank)}
    return len(by_delivery) <= MOST_DELIVERIES and any(
        all(_is_sold_on(first, second, facts) for first, second in pairwise(order))
        for order in permutations(by_delivery.values())
    )


def repeats(facts: Facts, twins: Collection[Seen]) -> Iterator[str]:
    """The deliveries that received the log, or its other end, after it had come to stay elsewhere."""
    receipts = [seen for seen in (*facts.later, *twins) if seen.delivery and facts.is_receipt(seen)]
    receipts.sort(key=lambda seen: (seen.row.received_at, seen.delivery))
    if not is_one_journey(receipts, facts):
        counted: list[Seen] = []
        for load in dict.fromkeys(seen.delivery for seen in receipts):
            own = [seen for seen in receipts if seen.delivery == load]
            if is_one_journey([*counted, *own], facts):
                counted += own
            else:
                yield load


def _is_sold_on(first: Seen, second: Seen, facts: Facts) -> bool:
    earlier_seller, seller = (facts.owners.of(seen.delivery) for seen in (first, second))
    if first.row.organisation != second.row.organisation and seller == first.row.organisation:
        return True
    if seller == earlier_seller != first.row.organisation or HOST != first.row.organisation != seller != HOST:
        return False  # its seller no longer had it
    delivery = facts.delivery(second.delivery)
    if delivery and delivery.sent_from and first.row.site:
        return bool(delivery.sent_from == first.row.site != second.row.site)
    return first.stage is Stage.YARD and second.stage is not Stage.YARD
