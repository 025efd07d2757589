"""Exports of the logs that a search finds. Each is written page by page from one snapshot."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO

from sqlalchemy import Connection

from endgrain.custody.answers.evidence import sighting
from endgrain.custody.answers.papers import delivery_named, list_sites, site_named
from endgrain.custody.answers.reconcile import Reconciliation, reconcile
from endgrain.custody.answers.search import LogCard, LogFilter, search_logs
from endgrain.custody.common.paging import every, pages
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.words import Bark, Format, OriginGrade
from endgrain.custody.formats.eudr import eudr_features, feature_collection, refuse_faults
from endgrain.custody.formats.spreadsheet import write_csv
from endgrain.custody.linking.sightings import sightings_by_log
from endgrain.custody.proof.epcis.document import write_epcis
from endgrain.custody.reports.statement import GapKind, statement
from endgrain.custody.reports.wood import Scope
from endgrain.queues.current_job import JobStep, report

SIGHTING_COLUMNS = (
    *("log", "stage", "verdict", "score", "site", "delivery", "tag", "camera", "captured_at", "received_at"),
    *("latitude", "longitude", "diameter_mm", "photo", "sha256"),
)
GRADE_COLUMNS = ("origin_grade", "origin_reasons")
NOT_OF_PLOTS = (
    GapKind.NO_SPECIES,
    GapKind.NO_VOLUME,
    GapKind.NO_PLOT,
    GapKind.NOT_APPROVED,
    GapKind.NO_REFERENCE,
    GapKind.EXCEEDS_SIZE,
)
PAGE = 500


def export(connection: Connection, form: Format, wanted: LogFilter, out: IO[bytes]) -> list[str]:
    """Returns what the plots or the statement do not cover, which the file also lists."""
    wanted = wanted.resolved(connection)
    report(JobStep.GATHERING)
    found = _counted(pages(lambda after: search_logs(connection, wanted, after, PAGE)))
    if form is Format.EUDR:
        return _write_plots(connection, wanted, found, out)
    if form is Format.STATEMENT:
        made = statement(connection, _scope(wanted))
        out.write(made.as_json().encode())
        return list(map(str, made.not_covered))
    if form is Format.CSV:
        write_csv(
            out, (*SIGHTING_COLUMNS, "origin", "flags", *GRADE_COLUMNS), _sighting_rows(connection, found)
        )
    elif form is Format.EPCIS:
        write_epcis(connection, out, wanted, found)
    elif wanted.delivery is None:
        raise Conflict("A reconciliation needs a delivery.")
    else:
        [result] = reconcile(connection, [delivery_named(connection, wanted.delivery)])
        header = (
            "delivery",
            "state",
            "declared",
            "log",
            "origin",
            "note",
            "origin_grade",
            "volume_m3",
            "volume_source",
            "bark",
            "over_bark_m3",
            "delivery_state",
        )
        write_csv(out, header, _line_rows(result))
    return []


def _counted(found: Iterable[list[LogCard]]) -> Iterator[list[LogCard]]:
    done = 0
    for cards in found:
        yield cards
        report(JobStep.GATHERING, done := done + len(cards))


def _scope(wanted: LogFilter) -> Scope:
    given = wanted.model_dump(exclude_defaults=True)
    if others := given.keys() - Scope.model_fields.keys():
        raise Conflict(
            f"A statement is for a delivery, a supplier, a site or a period, and takes no {min(others)}."
        )
    return Scope(**given)


def _sighting_rows(connection: Connection, found: Iterable[Sequence[LogCard]]) -> Iterator[list[object]]:
    for cards in found:
        by_log = sightings_by_log(connection, [card.log for card in cards])
        for card in cards:
            for seen in by_log[card.log]:
                fields = dict(sighting(seen))
                flags = " ".join(flag.kind for flag in card.open_flags if flag.face == seen.row.face)
                yield [
                    *(fields[column] for column in SIGHTING_COLUMNS),
                    " | ".join(card.sites),
                    flags,
                    card.origin_grade,
                    " ".join(card.origin_reasons),
                ]


def _line_rows(result: Reconciliation) -> Iterator[list[object]]:
    for line in result.lines:
        log, origin = (line.log.log, " | ".join(line.log.sites)) if line.log else (None, None)
        # In two columns, so that each can be summed.
        under, over = (None, line.volume_m3) if line.bark is Bark.OVER else (line.volume_m3, None)
        yield [
            result.delivery.name,
            line.state,
            line.declared,
            log,
            origin,
            line.note,
            line.origin_grade,
            *(under, line.volume_source, line.bark, over),
            result.state,
        ]


def _write_plots(
    connection: Connection, wanted: LogFilter, found: Iterable[Sequence[LogCard]], out: IO[bytes]
) -> list[str]:
    """Where the photos say that the logs grew, and for a delivery also where its papers say."""
    names: set[str | None] = set()
    gaps: list[str] = []
    if any(wanted.model_dump().values()):
        cards = Counter((card.origin_grade, *card.sites) for page in found for card in page)
        names = {wanted.site} if wanted.site else {site for _, *own in cards for site in own}
        gaps = list(_unproven(cards))
    else:
        names = {site.name for site in every(lambda after: list_sites(connection, after, PAGE))}
    if wanted.delivery:
        papers = delivery_named(connection, wanted.delivery)
        lines = [*(papers.declared or ()), *(papers.lots or ())]
        names |= set() if wanted.site else {papers.site, *(line.site for line in lines)}
        not_covered = statement(connection, Scope(delivery=wanted.delivery)).not_covered
        gaps = [str(gap) for gap in not_covered if gap.kind not in NOT_OF_PLOTS]
    sites = [site_named(connection, name) for name in sorted(filter(None, names))]
    if not sites:
        raise Conflict("No harvest site is known for that, so there is no plot to export.")
    features, faults = eudr_features(sites)
    # Part of one load's plots would pass for all of them. One site must not hold up all the others.
    if not features or wanted.delivery or wanted.log or wanted.tag:
        refuse_faults(faults)
    gaps = [
        *(f"The host has not approved the plot of {site.name}." for site in sites if site.awaits_approval),
        *gaps,
    ]
    gaps = [*(f"{fault}, so it is left out." for fault in faults.values()), *gaps]
    out.write(feature_collection(features, **({"not_covered": gaps} if gaps else {})).encode())
    return gaps


def _unproven(cards: Mapping[tuple[str, ...], int]) -> Iterator[str]:
    """`cards` counts the logs by their grade and sites."""
    for (grade, *sites), count in sorted(cards.items()):
        ends = f"{count} log end{'s' * (count != 1)}"
        if not sites:
            yield f"No site is known for {ends} with the origin grade {grade}."
        elif not OriginGrade(grade).needs_no_action:
            yield f"The origin of {ends} from {', '.join(sites)} is only {grade}."
