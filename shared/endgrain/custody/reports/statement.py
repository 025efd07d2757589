"""All that a due-diligence statement needs for a delivery or a period, and what is not covered."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from endgrain.basics.text import N_, _, folded
from endgrain.custody.answers.papers import site_named
from endgrain.custody.answers.reconcile import State, Summary
from endgrain.custody.common.certification import ROUNDWOOD
from endgrain.custody.common.records import Delivery, Site
from endgrain.custody.common.species import is_whole_name
from endgrain.custody.common.words import DeliveryState, OriginGrade
from endgrain.custody.formats.eudr import eudr_features, feature_collection
from endgrain.custody.reports.selecting import Account, accounts_in, is_supplier
from endgrain.custody.reports.totals import Amount, Split
from endgrain.custody.reports.wood import Scope, Wood

MOST_NAMED = 200
DISPUTES: dict[State | None, str] = {
    State.EXTRA: N_("It is not in the papers."),
    State.OTHER_SITE: N_("It is from another site or seller than the papers say."),
    State.REVIEW: N_("A link waits for a person's decision."),
    State.FLAGGED: N_("It has an open flag."),
}


class GapKind(StrEnum):
    NO_ORIGIN = "no_origin"
    NO_SITE = "no_site"
    NOT_PROVEN = "not_proven"
    UNSEEN = "unseen"
    DISPUTED = "disputed"
    NO_PLOT = "no_plot"
    NOT_APPROVED = "not_approved"
    NO_SPECIES = "no_species"
    NO_VOLUME = "no_volume"
    NO_LOGS = "no_logs"
    PHOTOS = "photos"
    NO_DATE = "no_date"
    NO_REFERENCE = "no_reference"
    RECEIVED_TWICE = "received_twice"
    COUNT = "count"
    EXCEEDS_SIZE = "exceeds_size"


class Gap(BaseModel):
    kind: GapKind
    delivery: str | None
    detail: str
    amount: Amount = Field(default_factory=Amount)
    logs: list[str] = Field([], description=f"The first {MOST_NAMED}, by id or declared tag")

    def __str__(self) -> str:
        logs = f"{self.amount.logs} log{'s' * (self.amount.logs != 1)}" if self.amount.logs else ""
        volume = f"{self.amount.volume_m3:g} m³" if self.amount.volume_m3 else ""
        over_bark = f"{self.amount.over_bark_m3:g} m³ over bark" if self.amount.over_bark_m3 else ""
        about = ", ".join(filter(None, (self.delivery, logs, volume, over_bark)))
        return f"{about}: {self.detail}" if about else self.detail


class Commodity(Split):
    hs_heading: str
    common_name: str | None
    scientific_name: str | None
    claims: list[str]
    certificates: list[str]


class Source(Split):
    site: str
    supplier: str | None = None
    permit: str | None = None
    eudr_reference: str | None = None


class DeliveryNote(Summary):
    id: int | None
    name: str
    day: datetime.date | None = Field(description="On which its wood counts")
    total: Split
    date: datetime.date | None
    supplier: str | None
    certificate: str | None
    claim: str | None
    hs_heading: str | None
    eudr_references: list[str] | None
    verification_numbers: dict[str, str] | None
    declaration_identifiers: list[str] | None


class Statement(BaseModel):
    scope: Scope
    made_at: datetime.datetime
    total: Split
    commodities: list[Commodity]
    countries: list[str]
    earlier_statements: list[str]
    deliveries: list[DeliveryNote]
    sites: list[Source]
    not_covered: list[Gap]
    features: list[dict[str, Any]] = Field(exclude=True)

    def as_json(self) -> str:
        """The plots are written apart, because they need their six decimals."""
        figures = self.model_dump_json(indent=1).removesuffix("\n}")
        return f'{figures},\n "geolocation": {feature_collection(self.features)}}}\n'


class _Gaps(dict[tuple[str | None, GapKind, str], Gap]):
    def note(self, kind: GapKind, delivery: str | None, detail: str) -> Gap:
        return self.setdefault((delivery, kind, detail), Gap(kind=kind, delivery=delivery, detail=detail))

    def add(self, wood: Wood) -> None:
        for kind, detail in _gaps_of(wood):
            gap = self.note(kind, wood.delivery, detail)
            gap.amount.add(wood)
            if (name := wood.log or wood.declared) and len(gap.logs) < MOST_NAMED and name not in gap.logs:
                gap.logs.append(name)


def statement(connection: Connection, scope: Scope) -> Statement:
    """Call it inside `accounting`."""
    scope = scope.resolved(connection)
    total, commodities, sources = Split(), dict[tuple[object, ...], Commodity](), dict[str, Source]()
    notes, sites_of, gaps = dict[str, DeliveryNote](), dict[str, set[str]](), _Gaps()
    for account in accounts_in(connection, scope):
        of_load = Split()
        for wood in account.wood:
            of_site = [sources.setdefault(wood.site, Source(site=wood.site))] if wood.site else []
            for split in (total, of_load, _commodity(commodities, wood), *of_site):
                split.add(wood)
            gaps.add(wood)
        if (load := account.papers) is None:
            continue
        is_asked = scope.site in (None, load.site) and is_supplier(scope, load.supplier)
        if is_asked and (scope.since or scope.until) and account.day is None:
            gaps.note(
                GapKind.NO_DATE,
                load.name,
                _("It is left out, because neither its papers nor a photo date it."),
            )
        elif account.wood or (is_asked and account.is_empty):
            given = load.model_dump(include=set(DeliveryNote.model_fields), warnings=False)
            notes[load.name] = DeliveryNote(**given, **dict(account.summary), day=account.day, total=of_load)
            sites_of[load.name] = {
                site for site in (*(wood.site for wood in account.wood), load.site) if site
            }
            for kind, detail in _gaps_of_load(load, account):
                gaps.note(kind, load.name, detail)
            if load.site and account.is_empty:
                sources.setdefault(load.site, Source(site=load.site))
    sites = [site_named(connection, name) for name in sorted(sources)]
    features, faults = eudr_features(sites)
    for name, kind, detail in _gaps_of_sites(sites, faults):
        gaps.note(kind, None, detail).amount = sources[name].received
    referenced = {site.name for site in sites if site.eudr_reference}
    for name, note in notes.items():
        own = sites_of[name] & sources.keys()
        if not (note.eudr_references or note.declaration_identifiers or (own and own <= referenced)):
            gaps.note(
                GapKind.NO_REFERENCE, name, _("It has no EUDR reference number or declaration identifier.")
            )
    references = [each for note in notes.values() for each in note.eudr_references or ()]
    references += [each for site in sites for each in (site.eudr_reference or "").split(", ") if each]
    return Statement(
        scope=scope,
        made_at=datetime.datetime.now(datetime.UTC),
        total=total,
        commodities=[commodities[key] for key in sorted(commodities)],
        countries=sorted({each["properties"]["ProducerCountry"] for each in features}),
        earlier_statements=sorted(set(references)),
        deliveries=[notes[name] for name in sorted(notes)],
        sites=[
            sources[site.name].model_copy(
                update=site.model_dump(include={"supplier", "permit", "eudr_reference"})
            )
            for site in sites
        ],
        not_covered=sorted(
            gaps.values(), key=lambda gap: (gap.delivery or "", list(GapKind).index(gap.kind))
        ),
        features=features,
    )


def _commodity(known: dict[tuple[object, ...], Commodity], wood: Wood) -> Commodity:
    heading, species = wood.hs_heading or ROUNDWOOD, wood.scientific_name or folded(wood.species or "")
    key = (heading, species, *(tuple(sorted(map(folded, each))) for each in (wood.claims, wood.certificates)))
    if key not in known:
        named = wood.model_dump(include={"scientific_name", "claims", "certificates"})
        known[key] = Commodity(hs_heading=heading, common_name=wood.species, **named)
    return known[key]


def _gaps_of(wood: Wood) -> Iterator[tuple[GapKind, str]]:
    by_papers = (
        " " + _("Only the papers say that it is from %(site)s.") % {"site": wood.site} if wood.site else ""
    )
    if wood.is_repeat:
        yield GapKind.RECEIVED_TWICE, _("Its photo shows a log that is counted in an earlier delivery.")
        return
    if not wood.is_received:
        yield GapKind.UNSEEN, _("It is declared, and no photo shows that it was received.") + by_papers
    elif wood.grade is OriginGrade.NONE:
        yield GapKind.NO_ORIGIN, _("It is traced to no forest photo.") + by_papers
    elif not wood.grade.needs_no_action:
        told = {"grade": _(wood.grade), "why": " ".join(_(reason.label) for reason in wood.reasons)}
        yield GapKind.NOT_PROVEN, _("Its origin is only %(grade)s. %(why)s") % told
    if not wood.site:
        yield GapKind.NO_SITE, _("No site is known for it, so it has no plot.")
    if wood.grade is not OriginGrade.NONE and wood.delivery and wood.state in DISPUTES:
        yield GapKind.DISPUTED, _(DISPUTES[wood.state])
    if not is_whole_name(wood.scientific_name):
        named = wood.species and _("No single species is known as %(name)s.") % {"name": wood.species}
        yield GapKind.NO_SPECIES, named or _("Its species is not given.")
    if wood.volume_m3 is None:
        yield GapKind.NO_VOLUME, _("Its volume is not given.")


def _gaps_of_load(load: Delivery, account: Account) -> Iterator[tuple[GapKind, str]]:
    summary = account.summary
    if account.is_empty:
        by_papers = " " + _("Only its papers name %(site)s.") % {"site": load.site} if load.site else ""
        yield GapKind.NO_LOGS, _("No log of it is declared, received or traced.") + by_papers
    if account.uncounted_photos:
        yield (
            GapKind.PHOTOS,
            _("Of its photos, %(num)d are unfinished or show no usable end. Each may hide a log.")
            % {"num": account.uncounted_photos},
        )
    if summary.state is DeliveryState.SURPLUS:
        counts = {"declared": summary.logs_declared, "received": summary.logs_received}
        yield GapKind.COUNT, _("The papers count %(declared)d logs, and %(received)d were received.") % counts
    if summary.exceeds_size:
        yield GapKind.EXCEEDS_SIZE, _("As measured, its logs cannot hold the volume that is declared.")


def _gaps_of_sites(sites: Sequence[Site], faults: Mapping[str, str]) -> Iterator[tuple[str, GapKind, str]]:
    for site in sites:
        if site.name in faults:
            yield site.name, GapKind.NO_PLOT, f"{faults[site.name]}. It is not among the plots."
        if site.awaits_approval:
            detail = _("The host has not approved the plot of %(site)s.") % {"site": site.name}
            yield site.name, GapKind.NOT_APPROVED, detail
