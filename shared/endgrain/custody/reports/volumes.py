"""Giving each log of a load its one volume, and saying what the papers declare beyond them."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from endgrain.basics.text import folded
from endgrain.custody.answers.reconcile import Line, State
from endgrain.custody.common.certification import certificates_in, claims_in
from endgrain.custody.common.records import Declared, Delivery, Item, Lot
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Bark, OriginGrade, VolumeBasis, VolumeSource
from endgrain.custody.reports.measures import Receipt
from endgrain.custody.reports.sharing_out import Sharer, share_out
from endgrain.custody.reports.stock import Stock
from endgrain.custody.reports.wood import Wood
from endgrain.db.database import AnyRow
from endgrain.loads.volume import most_beside, most_volume


class Figure(NamedTuple):
    """One word on a log's volume. Of several, the least of these tuples holds."""

    turn: float
    """When a supplier gave it, if that was after the receipt. Such a figure only fills a gap."""
    is_over_bark: bool
    rank: int
    volume_m3: float
    record: str = ""
    """The tag of the record that gives it."""

    @property
    def source(self) -> VolumeSource:
        return list(VolumeSource)[self.rank]

    @property
    def fields(self) -> dict[str, Any]:
        bark = Bark.OVER if self.is_over_bark else Bark.UNDER
        return {"volume_m3": self.volume_m3, "source": self.source, "bark": bark}


def _figure(source: VolumeSource, volume_m3: float, bark: str | None, turn: float = 0) -> Figure:
    return Figure(turn, bark == Bark.OVER, list(VolumeSource).index(source), volume_m3)


@dataclass(frozen=True)
class _Log:
    line: Line
    receipt: Receipt | None
    """None if it is missing, or is counted in another delivery."""
    papers: Declared | None
    measured: Figure | None
    """By the receiver."""
    stated: Figure | None
    """By the supplier."""
    species: str | None

    @property
    def figure(self) -> Figure | None:
        return self.measured or self.stated

    @property
    def most_m3(self) -> float | None:
        if self.measured:
            return most_beside(self.measured.volume_m3)
        piece = self.receipt and self.receipt.piece
        return most_volume(piece.diameter_mm, piece.length_m) if piece else None

    @property
    def site(self) -> str | None:
        """By its photos or its record."""
        return next(iter(self.line.log.sites), None) if self.line.log else None

    @property
    def sharer(self) -> Sharer:
        return Sharer(self.receipt.size if self.receipt else 1, self.most_m3)


_NO_PAPERS = Delivery(name="none").model_copy(update={"name": None})


class Load:
    """A delivery's lines and papers as wood. With no delivery, the logs that came in none."""

    def __init__(
        self,
        papers: Delivery | None,
        lines: Sequence[Line],
        receipts: Sequence[Receipt | None],
        records: Mapping[str, AnyRow],
    ) -> None:
        self._papers, self._records = papers or _NO_PAPERS, records
        self._lines, self._receipts = lines, receipts
        self._listed = {each.tag: each for each in self._papers.declared or ()}
        self._lots = _merged(
            [
                lot.model_copy(update={"site": lot.site or self._papers.site})
                for lot in self._papers.lots or ()
            ]
        )
        self._logs = list(self._described(lines, receipts))
        self._first = min((each for each in receipts if each), key=lambda each: each.came_at, default=None)
        self.seen_on = min((each.day for each in receipts if each), default=None)

    @property
    def day(self) -> datetime.date | None:
        """Papers that came after the wood cannot date it."""
        is_late = self._first and _turn(self._papers.stated_at, self._first)
        return self.seen_on if is_late else self._papers.date or self.seen_on

    @property
    def exceeds_size(self) -> bool:
        """Whether the logs that were measured, if they are most of the count, are too small for the lots."""
        count, declared = self._lot_count, sum(lot.volume_m3 or 0 for lot in self._lots)
        limits = [most for log in self._logs if log.receipt and not log.papers and (most := log.most_m3)]
        return bool(count and 2 * len(limits) >= count and declared * len(limits) / count > sum(limits))

    def with_records(self, may_read: Callable[[str], bool]) -> "Load":
        """As it is to one who knows only some tags' records."""
        records = {tag: row for tag, row in self._records.items() if may_read(tag)}
        return Load(self._papers, self._lines, self._receipts, records)

    def wood(self) -> list[Wood]:
        by_line = defaultdict(list)
        for log in self._logs:
            by_line[log.papers and log.papers.tag].append(log)
        unlisted = by_line.pop(None, [])
        return [
            *(each for logs in by_line.values() for each in self._of_line(logs)),
            *self._of_lots(unlisted),
        ]

    @property
    def _lot_count(self) -> int | None:
        return self._papers.log_count and max(0, self._papers.log_count - len(self._listed))

    def _described(self, lines: Sequence[Line], receipts: Sequence[Receipt | None]) -> Iterator[_Log]:
        missing = {line.declared: line for line in lines if line.state is State.MISSING}
        for line, receipt in zip(lines, receipts, strict=True):
            if line.state is State.MISSING:
                continue
            name = line.declared
            if name is None and line.origin_grade is OriginGrade.NONE:
                # Its tag proves nothing of its origin, but says which of the declared logs it is meant to be.
                name = next((tag for card in line.ends for tag in card.tags if missing.pop(tag, None)), None)
            is_repeat = any(Term.REPEAT.of(self._papers.name) in card.terms for card in line.ends)
            yield self._log(line, None if is_repeat else receipt, name)
        yield from (self._log(line, None, name) for name, line in missing.items())

    def _log(self, line: Line, receipt: Receipt | None, name: str | None) -> _Log:
        papers, of_papers = self._listed.get(name or ""), _turn(self._papers.stated_at, receipt)
        given_at = {
            tag: float(time)
            for card in line.ends
            for time, _, tag in (each.partition(":") for each in Term.LATE.values(card.terms))
        }
        tags = dict.fromkeys(
            [name or "", *(tag for card in line.ends for tag in Term.END.values(card.terms))]
        )
        rows = [self._records[tag] for tag in tags if tag in self._records]
        dated = [(max(_turn(row.stated_at, receipt), given_at.get(row.tag, 0)), row) for row in rows]
        if not papers and any(lot.volume_m3 for lot in self._lots):  # the lot was the first word on it
            dated = [(turn, row) for turn, row in dated if turn <= of_papers or _is_receivers(row)]
        given = [(turn, row) for turn, row in dated if row.volume_m3 is not None]
        figures = [_of_record(row, turn) for turn, row in given if not row.is_cut]
        is_alone = not (name or figures or any(card.same_stem for card in line.ends))
        figures += [  # the receiver measured what came, whatever its seller says was cut from it
            _of_record(row, turn)
            for turn, row in given
            if row.is_cut and _is_receivers(row) and (row.tag == name or is_alone)
        ]
        if papers and papers.volume_m3 is not None:
            figures.append(_figure(VolumeSource.PAPERS, papers.volume_m3, papers.bark, of_papers))
        measured = [each for each in figures if each.source is VolumeSource.RECEIVER]
        stated = [each for each in figures if each not in measured]
        if receipt and receipt.scanned:
            measured.append(_figure(VolumeSource.RECEIVER, *receipt.scanned))
        if receipt and receipt.piece and (volume := receipt.piece.volume_m3) is not None:
            measured.append(_figure(VolumeSource.PHOTOS, round(volume, 6), Bark.UNDER))
        named = [(of_papers, papers.species if papers else None), *((at, row.species) for at, row in dated)]
        _, species = min((each for each in named if each[1]), key=lambda each: each[0], default=(0, None))
        best = min(measured, key=lambda each: each.rank, default=None)
        return _Log(line, receipt, papers, best, min(stated, default=None), species)

    def _of_line(self, logs: Sequence[_Log]) -> Iterator[Wood]:
        """The pieces of a stem that was declared whole share its volume."""
        scaled = [log.measured for log in logs if log.measured and log.measured.record]
        of_stem = scaled if len(scaled) == len(logs) and len(set(scaled)) == 1 else []
        whole = min(of_stem or (log.stated for log in logs if log.stated), default=None)
        if len(logs) == 1 or whole is None:
            yield from (self._row(log, log.papers, log.figure) for log in logs)
            return
        shares, _ = share_out(whole.volume_m3, [Sharer(log.sharer.size) for log in logs], 0)
        for log, share in zip(logs, shares, strict=True):
            part = _figure(VolumeSource.SHARE, share, whole.fields["bark"])
            yield self._row(log, log.papers, part if of_stem else log.measured or part)

    def _of_lots(self, logs: Sequence[_Log]) -> Iterator[Wood]:
        declared = sum(lot.volume_m3 or 0 for lot in self._lots)
        if not declared:
            yield from (self._row(log, self._lot_of(log), log.figure) for log in logs)
            uncounted = (self._lot_count or 0) - len(logs)
            if uncounted > 0 or (self._lots and not logs):
                yield self._rest(next(iter(self._lots), Lot()), None, max(uncounted, 0))
            return
        seen, barks = [log for log in logs if log.receipt], {lot.bark == Bark.OVER for lot in self._lots}
        # A volume on the other side of the bark cannot be taken from the lots', so that log uses up a share.
        sharing = [log for log in seen if not (log.figure and {log.figure.is_over_bark} == barks)]
        used = sum(log.figure.volume_m3 for log in seen if log.figure and {log.figure.is_over_bark} == barks)
        unseen, stock = self._unseen(logs), Stock(self._lots)
        shares, _ = share_out(
            declared - used, [log.sharer for log in sharing], unseen, self._lot_count is not None
        )
        share_of = {id(log): share for log, share in zip(sharing, shares, strict=True)}
        for log in sorted(seen, key=lambda log: log.site is None):
            parts = stock.take(share_of.get(id(log), log.figure.volume_m3 if log.figure else 0), log.site)
            if log.figure or not parts:
                yield self._row(log, self._lot_of(log), log.figure)
                continue
            for number, (lot, volume) in enumerate(parts):
                part = self._row(log, lot, _figure(VolumeSource.SHARE, volume, lot.bark))
                yield part.model_copy(
                    update={"logs": int(number == 0), "species": lot.species or log.species}
                )
        for number, (lot, volume) in enumerate(stock.left() or [(self._lots[0], 0)] * bool(unseen)):
            yield self._rest(lot, volume or None, (unseen or 0) * (number == 0))
        for log in logs:
            if log.line.ends and not log.receipt:
                yield self._row(log, None, None).model_copy(update={"logs": 0})

    def _unseen(self, logs: Sequence[_Log]) -> int | None:
        """By the papers' count, or else by the forest photos that name the delivery."""
        seen = sum(bool(log.receipt) for log in logs)
        loaded = sum(bool(log.line.declared) for log in logs)
        count = loaded or None if self._lot_count is None else self._lot_count
        return None if count is None else max(0, count - seen)

    def _lot_of(self, log: _Log) -> Lot | None:
        """The one that it must be from."""
        possible = [lot for lot in self._lots if log.site in (None, lot.site or log.site)]
        alike = [lot for lot in possible if folded(lot.species or "") == folded(log.species or "")]
        return next((lots[0] for lots in (alike, possible) if len(lots) == 1), None)

    def _row(self, log: _Log, item: Declared | Lot | None, figure: Figure | None) -> Wood:
        line, card = log.line, log.line.log if log.receipt else None
        wood = self._declared(item).model_copy(
            update={"declared": log.papers.tag if log.papers else line.declared, "state": line.state}
            | (figure.fields if figure else {})
        )
        wood.species = log.species or wood.species
        if line.ends and line.log:
            wood.log, wood.is_repeat = line.log.log, log.receipt is None
            wood.flags = sorted({flag.kind for end in line.ends for flag in end.open_flags})
        if card and log.receipt:
            wood.is_received, wood.grade, wood.reasons = True, line.origin_grade, card.origin_reasons
            wood.site, wood.day = next(iter(card.sites), wood.site), wood.day or log.receipt.day
            wood.spot_check = next(filter(None, (end.spot_check for end in line.ends)), None)
        return wood

    def _rest(self, lot: Lot, volume_m3: float | None, logs: int) -> Wood:
        figure = _figure(VolumeSource.PAPERS, volume_m3, lot.bark).fields if volume_m3 is not None else {}
        return self._declared(lot).model_copy(update={"logs": logs, **figure})

    def _declared(self, item: Declared | Lot | None) -> Wood:
        """What a line does not say, its delivery does."""
        papers, line = self._papers, item or Lot()

        return Wood(
            delivery=papers.name,
            day=self.day if papers.name else None,
            site=line.site or papers.site,
            supplier=papers.supplier,
            species=line.species,
            claims=claims_in(papers.claim) if line.claims is None else line.claims,
            certificates=certificates_in(papers.certificate)
            if line.certificates is None
            else line.certificates,
            hs_heading=line.hs_heading or papers.hs_heading,
        )


def _turn(stated_at: datetime.datetime | None, receipt: Receipt | None) -> float:
    return stated_at.timestamp() if stated_at and receipt and stated_at > receipt.came_at else 0


def _is_receivers(record: AnyRow) -> bool:
    return bool(record.measured_by == VolumeSource.RECEIVER)


def _of_record(record: AnyRow, turn: float) -> Figure:
    is_measured = record.volume_basis == VolumeBasis.MEASURED
    source = (
        VolumeSource.RECEIVER
        if _is_receivers(record)
        else VolumeSource.HARVESTER
        if is_measured
        else VolumeSource.PAPERS
    )
    if record.under_bark_m3 is not None:
        return _figure(source, record.under_bark_m3, Bark.UNDER, turn)._replace(record=record.tag)
    return _figure(source, record.volume_m3, record.bark, turn)._replace(record=record.tag)


def _merged(lots: Sequence[Lot]) -> list[Lot]:
    """One for each kind of wood, the largest first."""
    alike = defaultdict(list)
    for lot in lots:
        alike[repr([getattr(lot, name) for name in ("site", "species", *Item.model_fields)])].append(lot)
    merged = [
        own[0].model_copy(update={"volume_m3": round(sum(lot.volume_m3 or 0 for lot in own), 6) or None})
        for own in alike.values()
    ]
    return sorted(merged, key=lambda lot: -(lot.volume_m3 or 0))
