"""Exports of the logs that a search finds. Each is written page by page from one snapshot."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from sqlalchemy import Connection

from endgrain.custody.chain import sighting
from endgrain.custody.formats.epcis import write_epcis
from endgrain.custody.formats.eudr import eudr_geojson
from endgrain.custody.formats.spreadsheet import write_csv
from endgrain.custody.paging import every, pages
from endgrain.custody.problems import Conflict
from endgrain.custody.reconcile import Reconciliation, reconcile
from endgrain.custody.records import Site
from endgrain.custody.registry import delivery_named, list_sites, site_named
from endgrain.custody.search import LogCard, LogFilter, search_logs
from endgrain.custody.sightings import sightings_by_log
from endgrain.custody.words import Format

SIGHTING_COLUMNS = (
    *("log", "stage", "verdict", "score", "site", "delivery", "tag", "camera", "captured_at", "received_at"),
    *("latitude", "longitude", "diameter_mm", "photo", "sha256"),
)
PAGE = 500


def export(connection: Connection, form: Format, wanted: LogFilter, out: IO[bytes]) -> None:
    found = pages(lambda after: search_logs(connection, wanted, after, PAGE))
    if form is Format.CSV:
        write_csv(out, (*SIGHTING_COLUMNS, "origin", "flags"), _sighting_rows(connection, found))
    elif form is Format.EPCIS:
        write_epcis(connection, out, found)
    elif form is Format.EUDR:
        if not (sites := _sites(connection, wanted, found)):
            raise Conflict("No harvest site is known for that, so there is no plot to export.")
        out.write(eudr_geojson(sites))
    elif wanted.delivery is None:
        raise Conflict("A reconciliation needs a delivery.")
    else:
        [result] = reconcile(connection, [delivery_named(connection, wanted.delivery)])
        write_csv(out, ("delivery", "state", "declared", "log", "origin", "note"), _line_rows(result))


def _sighting_rows(connection: Connection, found: Iterable[Sequence[LogCard]]) -> Iterator[list[object]]:
    for cards in found:
        by_log = sightings_by_log(connection, [card.log for card in cards])
        for card in cards:
            for seen in by_log[card.log]:
                fields = dict(sighting(seen))
                flags = " ".join(flag.kind for flag in card.open_flags if flag.face == seen.row.face)
                yield [*(fields[column] for column in SIGHTING_COLUMNS), " | ".join(card.sites), flags]


def _line_rows(result: Reconciliation) -> Iterator[list[object]]:
    for line in result.lines:
        log, origin = (line.log.log, " | ".join(line.log.sites)) if line.log else (None, None)
        yield [result.delivery.name, line.state, line.declared, log, origin, line.note]


def _sites(connection: Connection, wanted: LogFilter, found: Iterable[Sequence[LogCard]]) -> list[Site]:
    """Where the photos say that the logs grew, and for a delivery also where its papers say."""
    if not any(wanted.model_dump().values()):
        return list(every(lambda after: list_sites(connection, after, PAGE)))
    names: set[str | None] = {site for cards in found for card in cards for site in card.sites}
    if wanted.delivery:
        papers = delivery_named(connection, wanted.delivery)
        names |= {papers.site, *(line.site for line in papers.declared or ())}
    return [
        site_named(connection, name) for name in sorted(filter(None, {wanted.site} if wanted.site else names))
    ]
