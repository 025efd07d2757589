"""How much of a log each organisation beside the host may know.

One that has grown or photographed it sees its own photos, and those that show that its delivery came.
One that has bought it also learns its origin. None learns who else has claimed it, or where it went next.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from endgrain.basics.domain import HOST
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.card_terms import (
    Card,
    check_terms,
    contested_receipts,
    flag_terms,
    grade_terms,
    holders,
    origin_terms,
    sighting_terms,
)
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.grade import Graded, Reason
from endgrain.custody.linking.sightings import Seen
from endgrain.custody.linking.standing import Standing

OF_DELIVERIES = (Term.DELIVERY, Term.LOADED, Term.RECEIVED, Term.CONTESTED, Term.APART)
OF_ORIGIN = (Term.SITE, Term.TAG, Term.END, Term.RECORDED, Term.CHECKED, Term.CUT_FROM)
UNDISCLOSED = Graded(OriginGrade.NONE, [Reason.UNDISCLOSED])


def shares_of(facts: Facts, standing: Standing) -> Iterator[tuple[str, Card]]:
    checkers = {seen.row.organisation for seen in facts.stumps} - {HOST}
    for party in sorted(holders(facts, standing) | checkers):
        if sightings := [seen for seen in facts.sightings if _may_see(party, seen, facts, standing)]:
            yield party, _share(party, sightings, facts, standing)


def _may_see(party: str, seen: Seen, facts: Facts, standing: Standing) -> bool:
    if party in (seen.row.organisation, seen.claimant):
        return True
    if not seen.has_left_forest:
        return False
    seller = facts.owners.of(seen.delivery)
    # Without papers that say whose load it was, the host's photo is for the only other party.
    is_only_party = holders(facts, standing) == standing.origin.growers - {HOST} == {party}
    return seller == party or (seller == seen.row.organisation == HOST and is_only_party)


def _share(party: str, sightings: Sequence[Seen], facts: Facts, standing: Standing) -> Card:
    sellers = {
        facts.owners.of(seen.delivery)
        for seen in sightings
        if (delivery := facts.delivery(seen.delivery)) and delivery.receiver == party and not seen.is_stump
    } - {party}
    has_held = holders(facts, standing)
    has_bought = bool(sellers & has_held) or HOST in sellers
    flags = [_shown(flag, party, sightings, facts) for flag in standing.flags]
    terms = {*sighting_terms(facts, sightings), *flag_terms(flags)}
    terms |= {Term.CONTESTED.of(seen.delivery) for seen in contested_receipts(facts, standing)}
    if has_bought or party in standing.origin.growers:
        terms |= {*origin_terms(facts, standing), *grade_terms(standing.graded), *check_terms(standing)}
        terms |= set(map(Term.HOLDER.of, {party, *sellers} & has_held))
    elif len(facts.stumps) == len(facts.sightings):
        terms |= {*grade_terms(standing.graded), *check_terms(standing)}
    else:
        terms |= set(grade_terms(UNDISCLOSED))
    if has_bought:
        gone = (
            seen for seen in facts.withdrawn if seen.row.organisation in {*sellers, *standing.origin.growers}
        )
        terms |= {Term.WITHDRAWN.of(f"{seen.stage}:{seen.row.face}") for seen in gone}
    named = {seen.row.site for seen in sightings if seen.is_stump and seen.row.site}
    return Card(sightings, flags, set(_renamed(terms, party, has_bought, named, facts)))


def _shown(flag: Flag, party: str, sightings: Sequence[Seen], facts: Facts) -> Flag:
    assert flag.evidence
    around = (*facts.sightings, *facts.lookalikes, *facts.withdrawn, *facts.inherited)
    own = {seen.row.face for seen in around if party in (seen.row.organisation, seen.claimant)}
    places = {*flag.evidence.sites, *flag.evidence.tags} - {party}
    if own >= {flag.face, *flag.rests_on} and all(facts.owners.of(name) == party for name in places):
        name = partial(facts.owners.shown_to, party)
        evidence = flag.evidence.renamed(name, name)
        tags = {"tags": tuple(map(name, evidence.tags))}
        shown = flag.model_copy(update={"evidence": evidence.model_copy(update=tags)})
    else:
        shown = flag.without_evidence()
    is_visible = any(seen.row.face == flag.face for seen in sightings)
    return shown if is_visible else shown.model_copy(update={"face": sightings[0].row.face})


def _renamed(
    terms: Collection[str], party: str, has_bought: bool, named: Collection[str], facts: Facts
) -> Iterator[str]:
    """With names as the party writes them, and without those that it may not know. It has `named` some."""
    for term in terms:
        kind, _, name = term.partition(":")
        if kind in OF_ORIGIN:
            is_known = has_bought or (kind == Term.CHECKED and name in named)
        elif kind in OF_DELIVERIES:
            is_known = bool((delivery := facts.delivery(name)) and delivery.receiver == party)
        else:
            yield term
            continue
        if is_known or facts.owners.of(name) == party:
            yield Term(kind).of(facts.owners.shown_to(party, name))
