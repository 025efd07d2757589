"""Where a log is said to come from, and by whom."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from endgrain.basics.domain import HOST, Verdict
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.placing import holds, is_approved
from endgrain.custody.linking.sightings import Seen


class Source(Enum):
    PHOTOS = auto()
    """Of it or its kin in the forest, or of their stump."""
    RECORD = auto()
    """Of its other end, or of what it was cut from."""
    PAPERS = auto()
    NONE = auto()


@dataclass(frozen=True)
class Origin:
    source: Source
    sites: frozenset[str]
    growers: frozenset[str]
    sellers: frozenset[str]
    """Its growers, and those who have bought it and sold it on."""
    buyers: frozenset[str]
    """The host, and the one other organisation that has bought it and not sold it."""
    checks: Sequence[Seen]
    """The photos of its stump that were sent by someone who has bought it, at any time."""
    places: Mapping[int, str | None]
    """By face, the site at which each photo of its stump was taken."""
    claimed: Sequence[frozenset[str]]
    """For a log with a stump: the sites by its forest photos, and those by each delivery's papers."""

    @property
    def is_known(self) -> bool:
        return self.source is not Source.NONE


def origin_of(facts: Facts, of_kin: Sequence[Origin] = ()) -> Origin:
    """`of_kin` are the origins that its other end and its stem's other logs have by themselves."""
    felled = [*facts.forest, *facts.inherited]
    sites = frozenset(site for seen in felled for site in seen.sites)
    by_papers = [facts.papers_sites(load) for load in facts.received_in] if facts.stumps else []
    claimed = list(dict.fromkeys(filter(None, (sites, *by_papers))))
    places = {seen.row.face: _place_of(seen, claimed, facts) for seen in facts.stumps}
    growers = {seen.claimant for seen in felled if seen.claimant}
    lenders = [each for each in of_kin if each.source is Source.PHOTOS]
    if facts.forest or (facts.stumps and facts.later) or lenders:
        source, sites = Source.PHOTOS, sites or frozenset(filter(None, places.values()))
    elif facts.inherited or (lenders := [each for each in of_kin if each.source is Source.RECORD]):
        source = Source.RECORD
    elif declared := _by_papers_alone(facts):
        source, sites = Source.PAPERS, declared if len(declared) == 1 else frozenset()
    else:
        source = Source.NONE
    sites = sites or frozenset(site for each in lenders for site in each.sites)
    growers = growers or {grower for each in lenders for grower in each.growers}
    growers = growers or set(map(facts.owners.of, sites))
    sales = {
        (seller, seen.row.organisation)
        for seen in facts.later
        if seen.delivery and (seller := facts.owners.of(seen.delivery)) != seen.row.organisation
    }
    have_sold, have_bought = {seller for seller, _ in sales}, {buyer for _, buyer in sales}
    have_kept = {seen.row.organisation for seen in facts.later} - have_sold
    buyers = frozenset({HOST, *((have_kept & have_bought) - growers if len(have_kept) == 1 else ())})
    sellers = growers | (have_sold & have_bought)
    checks = [seen for seen in facts.stumps if seen.row.organisation in {HOST, *(have_bought - growers)}]
    return Origin(source, sites, frozenset(growers), frozenset(sellers), buyers, checks, places, claimed)


def _place_of(stump: Seen, claimed: Sequence[Collection[str]], facts: Facts) -> str | None:
    """Its position decides. Where plots overlap, approved ones go first, and then the claimed or named."""
    named = facts.site(stump.row.site or "")
    if position := stump.own_position:
        likely = (*(facts.site(name) for names in claimed for name in sorted(names)), named)
        holding = [each for each in likely if each and each.plot and holds(each, position)]
        if approved := next(filter(is_approved, holding), None):
            return approved.name
        around = [site for site in facts.sites_near(position) if is_approved(site) and holds(site, position)]
        if found := around if len(around) == 1 else holding:
            return found[0].name
    return named.name if named and named.plot else None


def _by_papers_alone(facts: Facts) -> frozenset[str]:
    """The approved plots that its papers name. They do not cover a stranger in a photographed load."""
    if facts.lookalikes or any(seen.row.verdict == Verdict.REVIEW for seen in facts.sightings):
        return frozenset()
    declared = frozenset(site for load in facts.received_in for site in facts.papers_sites(load))
    is_covered = declared and all(is_approved(facts.site(name)) for name in sorted(declared))
    return (
        declared if is_covered and not any(map(facts.has_forest_photos, facts.received_in)) else frozenset()
    )
