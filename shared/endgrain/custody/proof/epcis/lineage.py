"""The events of tagged logs that no photo shows: a stem's felling, and its cutting into logs."""

from collections.abc import Collection
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.tag_ties import with_ancestors
from endgrain.custody.proof.epcis.vocabulary import Event, cutting, observation, present, uri, when, where
from endgrain.db.custody_tables import sites, tagged_logs
from endgrain.db.database import AnyRow


class Lineage:
    """Some tags, with all that they were cut from and what was cut straight from each."""

    def __init__(self, connection: Connection, tags: Collection[str]) -> None:
        line = with_ancestors(connection, tags)
        rows = connection.execute(
            select(tagged_logs, sites.c.time_zone)
            .outerjoin_from(tagged_logs, sites, sites.c.name == tagged_logs.c.site)
            .where(one_of(tagged_logs.c.tag, line) | one_of(tagged_logs.c.parent, line))
        )
        self._records = {row.tag: row for row in rows}
        self._pieces: dict[str, list[AnyRow]] = {}
        for _, row in sorted(self._records.items()):
            self._pieces.setdefault(row.parent, []).append(row)

    def line(self, tag: str) -> list[str]:
        """The tag, its parent, and so on up to the stem."""
        line = [tag]
        while (record := self._records.get(line[-1])) and record.parent:
            line.append(record.parent)
        return line

    def cut_at(self, tag: str) -> datetime | None:
        """When it was cut into pieces, if that is known."""
        return _stated(self._dating(tag)) if tag in self._pieces else None

    def cut(self, tag: str, pieces: list[str] | None = None) -> Event:
        """All the events of one cut have one `transformationID`, which makes them one transformation."""
        outputs = pieces or [uri("tag", row.tag) for row in self._pieces[tag]]
        return cutting(
            uri("tag", tag), outputs, transformationID=uri("cut", tag), **_circumstances(self._dating(tag))
        )

    def events(self, tag: str, is_photographed: bool) -> dict[str, Event]:
        """By slot. A stem that was photographed in the forest is commissioned by its photo."""
        events = {}
        record = self._records.get(tag)
        if not is_photographed and len(self.line(tag)) == 1 and (record or tag in self._pieces):
            dating = record if record and (record.cut_at or tag not in self._pieces) else self._dating(tag)
            events["felling"] = observation("ADD", "commissioning", uri("tag", tag), **_circumstances(dating))
        if tag in self._pieces:
            events["cut"] = self.cut(tag)
        return events

    def _dating(self, tag: str) -> AnyRow:
        """The record that best says when it was cut. A harvester fells and cuts a stem in one go."""
        own = [record] if (record := self._records.get(tag)) and record.kind == "stem" else []
        return min(
            [*self._pieces[tag], *own],
            key=lambda row: (not row.cut_at, bool(row.cut_at_basis), row.recorded_at),
        )


def _stated(record: AnyRow) -> datetime | None:
    stated = datetime.fromisoformat(record.cut_at) if record.cut_at else None
    if stated and not stated.tzinfo and record.time_zone:
        return stated.replace(tzinfo=ZoneInfo(record.time_zone))
    return stated


def _circumstances(record: AnyRow) -> Event:
    basis = present({"endgrain:timeBasis": record.cut_at_basis, "endgrain:until": record.cut_until})
    return (
        basis
        | when(_stated(record), record.recorded_at)
        | where(record.latitude, record.longitude, record.site)
    )
