"""All that a due-diligence statement needs for a delivery or a period, and what is not covered."""

import datetime
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from endgrain.basics.text import _
from endgrain.custody.answers.papers import site_named
from endgrain.custody.answers.reconcile import Reconciliation, State
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.species import is_whole_name
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.formats.eudr import eudr_features, feature_collection
from endgrain.custody.reports.totals import Amount, Split
from endgrain.custody.reports.wood import Scope, Wood, reconciled_in, wood_in

ROUNDWOOD = "4403"
MOST_NAMED = 200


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


class Gap(BaseModel):
    kind: GapKind
    delivery: str | None
    detail: str
    amount: Amount = Field(default_factory=Amount)
    logs: list[str] = Field([], description=f"The first {MOST_NAMED}, by id or declared tag")

    def __str__(self) -> str:
        logs = f"{self.amount.logs} log{'s' * (self.amount.logs != 1)}" if self.amount.logs else ""
        volume = f"{self.amount.volume_m3:g} m³" if self.amount.volume_m3 else ""
        about = ", ".join(filter(None, (self.delivery, logs, volume)))
        return f"{about}: {self.detail}" if about else self.detail


class Commodity(Split):
    hs_heading: str
    common_name: str | None
    scientific_name: str | None


class Source(Split):
    site: str
    supplier: str | None = None
    permit: str | None = None
    eudr_reference: str | None = None


class DeliveryNote(BaseModel):
    name: str
    date: datetime.date | None
    supplier: str | None
    certificate: str | None
    claim: str | None
    hs_heading: str | None
    eudr_references: list[str] | None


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


def statement(connection: Connection, scope: Scope) -> Statement:
    scope = scope.resolved(connection)
    total, commodities, sources = Split(), dict[tuple[str, str], Commodity](), dict[str, Source]()
    loads, gaps = dict[str, Delivery](), dict[tuple[str | None, GapKind, str], Gap]()

    def note(kind: GapKind, delivery: str | None, detail: str) -> Gap:
        if (delivery, kind, detail) not in gaps:
            gaps[delivery, kind, detail] = Gap(kind=kind, delivery=delivery, detail=detail)
        return gaps[delivery, kind, detail]

    for wood in wood_in(connection, scope):
        heading = (wood.delivery and wood.delivery.hs_heading) or ROUNDWOOD
        if (key := (heading, wood.scientific_name or wood.species or "")) not in commodities:
            commodities[key] = Commodity(
                hs_heading=heading, common_name=wood.species, scientific_name=wood.scientific_name
            )
        if wood.site and wood.site not in sources:
            sources[wood.site] = Source(site=wood.site)
        for split in (total, commodities[key], *([sources[wood.site]] if wood.site else [])):
            split.add(wood)
        if wood.delivery:
            loads[wood.delivery.name] = wood.delivery
        for kind, detail in _gaps_of(wood):
            gap = note(kind, wood.delivery.name if wood.delivery else None, detail)
            gap.amount.add(wood)
            if wood.line and len(gap.logs) < MOST_NAMED:
                gap.logs.append(
                    wood.line.log.log if wood.line.log and wood.is_received else str(wood.line.declared)
                )
    for result in (result for results in reconciled_in(connection, scope) for result in results):
        load = result.delivery
        is_asked = scope.site in (None, load.site) and scope.supplier in (None, load.supplier)
        has_arrived = any(line.state is not State.MISSING for line in result.lines)
        if load.name not in loads and is_asked and (scope.since or scope.until) and not load.date:
            if not has_arrived:
                note(
                    GapKind.NO_DATE,
                    load.name,
                    _("It is left out, because neither its papers nor a photo date it."),
                )
        elif load.name in loads or (is_asked and not (result.lines or load.lots)):
            loads[load.name] = load
            for kind, detail in _gaps_of_load(result):
                note(kind, load.name, detail)
            if load.site and not (result.lines or load.lots):
                sources.setdefault(load.site, Source(site=load.site))
    sites = [site_named(connection, name) for name in sorted(sources)]
    features, faults = eudr_features(sites)
    for name, fault in faults.items():
        note(GapKind.NO_PLOT, None, f"{fault}. It is not among the plots.").amount = sources[name].received
    for site in sites:
        if site.awaits_approval:
            detail = _("The host has not approved the plot of %(site)s.") % {"site": site.name}
            note(GapKind.NOT_APPROVED, None, detail).amount = sources[site.name].received
    references = [each for load in loads.values() for each in load.eudr_references or ()]
    references += [each for site in sites for each in (site.eudr_reference or "").split(", ") if each]
    return Statement(
        scope=scope,
        made_at=datetime.datetime.now(datetime.UTC),
        total=total,
        commodities=[commodities[key] for key in sorted(commodities)],
        countries=sorted({each["properties"]["ProducerCountry"] for each in features}),
        earlier_statements=sorted(set(references)),
        deliveries=[
            DeliveryNote(**loads[name].model_dump(include=set(DeliveryNote.model_fields)))
            for name in sorted(loads)
        ],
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


def _gaps_of(wood: Wood) -> Iterator[tuple[GapKind, str]]:
    by_papers = (
        " " + _("Only the papers say that it is from %(site)s.") % {"site": wood.site} if wood.site else ""
    )
    card = wood.line.log if wood.line and wood.is_received else None
    if not wood.is_received:
        yield GapKind.UNSEEN, _("It is declared, and no photo shows that it was received.") + by_papers
    elif card is None:
        yield (
            GapKind.NO_ORIGIN,
            _("It is declared without tags, so its volume is traced to no forest photo.") + by_papers,
        )
    elif wood.grade is OriginGrade.NONE:
        yield GapKind.NO_ORIGIN, _("It is traced to no forest photo.") + by_papers
    elif not wood.grade.needs_no_action:
        reasons = " ".join(_(reason.label) for reason in card.origin_reasons)
        yield (
            GapKind.NOT_PROVEN,
            _("Its origin is only %(grade)s. %(why)s") % {"grade": _(wood.grade), "why": reasons},
        )
    if not wood.site:
        yield GapKind.NO_SITE, _("No site is known for it, so it has no plot.")
    is_traced = wood.grade is not OriginGrade.NONE
    if is_traced and wood.delivery and wood.line and wood.line.state is not State.MATCHED:
        yield GapKind.DISPUTED, str(wood.line.note)
    # A lot gives the species and volume of the logs that its papers do not list.
    if not (wood.line and wood.delivery and wood.delivery.lots and wood.volume_m3 is None):
        if not is_whole_name(wood.scientific_name):
            named = (
                _("No single species is known as %(name)s.") % {"name": wood.species}
                if wood.species
                else None
            )
            yield GapKind.NO_SPECIES, named or _("Its species is not given.")
        if wood.volume_m3 is None:
            yield GapKind.NO_VOLUME, _("Its volume is not given.")


def _gaps_of_load(result: Reconciliation) -> Iterator[tuple[GapKind, str]]:
    if not (result.lines or result.delivery.lots):
        site = result.delivery.site
        by_papers = " " + _("Only its papers name %(site)s.") % {"site": site} if site else ""
        yield GapKind.NO_LOGS, _("No log of it is declared, received or traced.") + by_papers
    if uncounted := result.unfinished + result.unusable:
        yield (
            GapKind.PHOTOS,
            _("Of its photos, %(num)d are unfinished or show no usable end. Each may hide a log.")
            % {"num": uncounted},
        )
