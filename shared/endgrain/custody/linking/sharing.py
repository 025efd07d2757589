"""How much of a log each organisation beside the host may know.

One that has grown or photographed it sees its own photos, and those that show that its delivery came.
One that has bought it also learns its origin. None learns who else has claimed it, or where it went next.
"""

from collections.abc import Collection, Iterator, Sequence

from endgrain.basics.domain import HOST
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.grade import Graded, Reason
from endgrain.custody.linking.sightings import Seen
from endgrain.custody.linking.summary import (
    Summary,
    flag_terms,
    grade_terms,
    growers,
    holders,
    origin_terms,
    sighting_terms,
)

OF_DELIVERIES = (Term.DELIVERY, Term.LOADED, Term.RECEIVED)
OF_ORIGIN = (Term.SITE, Term.TAG, Term.END, Term.RECORDED)
UNDISCLOSED = Graded(OriginGrade.NONE, [Reason.UNDISCLOSED])


def shares_of(facts: Facts, whole: Summary) -> Iterator[tuple[str, Summary]]:
    for party in sorted(holders(facts)):
        if sightings := [seen for seen in facts.sightings if _may_see(party, seen, facts)]:
            yield party, _share(party, sightings, facts, whole)


def _may_see(party: str, seen: Seen, facts: Facts) -> bool:
    if party in (seen.row.organisation, seen.claimant):
        return True
    if seen.in_forest:
        return False
    seller = facts.papers.owners.of(seen.delivery)
    # Without papers that say whose load it was, the host's photo is for the only other party.
    return seller == party or (
        seller == seen.row.organisation == HOST and holders(facts) == growers(facts) == {party}
    )


def _share(party: str, sightings: Sequence[Seen], facts: Facts, whole: Summary) -> Summary:
    sellers = {
        facts.papers.owners.of(seen.delivery)
        for seen in sightings
        if (delivery := facts.papers.deliveries.get(seen.delivery)) and delivery.receiver == party
    } - {party}
    has_bought = bool(sellers & holders(facts)) or HOST in sellers
    flags = [_shown(flag, party, sightings, facts) for flag in whole.flags]
    terms = {*sighting_terms(facts, sightings), *flag_terms(flags)}
    if has_bought or party in growers(facts):
        terms |= {
            *origin_terms(facts),
            *(each for each in whole.terms if each.startswith((Term.GRADE, Term.LACKS))),
        }
        terms |= set(map(Term.HOLDER.of, {party, *sellers} & holders(facts)))
    else:
        terms |= set(grade_terms(UNDISCLOSED))
    return Summary(sightings, flags, set(_renamed(terms, party, has_bought, facts)))


def _shown(flag: Flag, party: str, sightings: Sequence[Seen], facts: Facts) -> Flag:
    around = (*facts.sightings, *facts.lookalikes, *facts.inherited)
    own = {seen.row.face for seen in around if party in (seen.row.organisation, seen.claimant)}
    if own >= {flag.face, *flag.rests_on}:
        shown = flag.model_copy(
            update={"detail": flag.detail.replace(f" {party}/", " ").removeprefix(f"{party}/")}
        )
    else:
        shown = flag.without_names()
    is_visible = any(seen.row.face == flag.face for seen in sightings)
    return shown if is_visible else shown.model_copy(update={"face": sightings[0].row.face})


def _renamed(terms: Collection[str], party: str, has_bought: bool, facts: Facts) -> Iterator[str]:
    """With names as the party writes them, and without those that it may not know."""
    owners = facts.papers.owners
    for term in terms:
        kind, _, name = term.partition(":")
        if kind not in (*OF_DELIVERIES, *OF_ORIGIN):
            yield term
            continue
        delivery = facts.papers.deliveries.get(name)
        is_known = has_bought if kind in OF_ORIGIN else bool(delivery and delivery.receiver == party)
        if is_known or owners.of(name) == party:
            yield Term(kind).of(owners.shown_to(party, name))
