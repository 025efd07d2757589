"""Stems and logs from a StanForD 2010 harvester file. Names, phone numbers and prices are never read."""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.records import TaggedLog
from endgrain.custody.common.words import Bark
from endgrain.custody.formats.faults import blaming
from endgrain.sheets.archives import ZIP, opened_archive
from endgrain.sheets.limits import MOST_ROWS, refuse_over
from endgrain.sheets.markup import Markup

UNITS = {"diameterUnit": "mm", "lengthUnit": "cm", "volumeUnit": "m3"}
OTHER_MESSAGES = {
    ".fpr": ("ForwardedProduction", "a forwarder's file"),
    ".hqc": ("HarvestingQualityControl", "a harvester's quality control file"),
    ".fqc": ("ForwardingQualityControl", "a forwarder's quality control file"),
    ".mom": ("OperationalMonitoring", "a machine's monitoring file"),
    ".thp": ("TotalHarvestedProduction", "a file of a harvester's totals"),
}
"""The standard's files that name no logs. By suffix: the root element, and what it is."""
ASK_FOR_HPR = "Ask for the harvester's .hpr file, which lists the logs."
LONGEST_TEXT = 300

Fields = dict[str, Any]


class _Stem(NamedTuple):
    key: str
    object_key: str | None
    species_key: str | None
    cut_at: str | None
    position: Fields
    logs: list[tuple[str, Fields]]


@dataclass
class _Machine:
    """Its definitions may stand anywhere among its stems."""

    key: str | None = None
    species: dict[str | None, str | None] = field(default_factory=dict)
    object_times: dict[str | None, Fields] = field(default_factory=dict)
    stems: deque[_Stem] = field(default_factory=deque)


def read_harvest(data: bytes, name: str, site: str | None) -> list[TaggedLog]:
    """A stem is tagged `machine:stem`, and is the parent of its logs, `machine:stem:log`."""
    reader = _Reader(name)
    if data.startswith(ZIP):
        with opened_archive(data, name, "a ZIP file") as archive:
            for member in archive.infolist():
                if member.filename.lower().endswith((".hpr", ".xml")) and "__MACOSX" not in member.filename:
                    with archive.open(member) as file:
                        reader.read(file)
    else:
        reader.read(io.BytesIO(data))
    return [log for machine in reader.machines for log in _records(machine, name, site)]


class _Reader:
    def __init__(self, name: str) -> None:
        self._name, self._markup, self._count = name, Markup(name), 0
        self.machines: list[_Machine] = []

    def read(self, file: IO[bytes]) -> None:
        pieces = self._markup.pieces(
            file, {"MachineKey", "SpeciesGroupDefinition", "ObjectDefinition", "Stem"}
        )
        machine = None
        try:
            for depth, element in pieces:
                if depth == 0:
                    self._check_root(element)
                elif depth == 1:
                    machine = _Machine() if element.tag == "Machine" else None
                    self.machines += filter(None, [machine])
                    refuse_over(len(self.machines), MOST_ROWS // 10, "machines", self._name)
                elif depth == 2 and machine:
                    self._add(element, machine)
        except ValueError as error:
            raise EndgrainError(f"{self._name} is not a readable harvester file: {error}.") from None

    def _check_root(self, root: Element) -> None:
        if what := dict(OTHER_MESSAGES.values()).get(root.tag):
            raise EndgrainError(f"{self._name} is {what}. {ASK_FOR_HPR}")
        if root.tag != "HarvestedProduction":
            raise EndgrainError(f"{self._name} is not a StanForD 2010 harvested production file.")
        for unit, expected in UNITS.items():
            if (given := root.get(unit, expected)) != expected:
                raise EndgrainError(f"{self._name}: its {unit} is {given[:40]}, and only {expected} is read.")

    def _add(self, element: Element, machine: _Machine) -> None:
        if element.tag == "MachineKey":
            machine.key = machine.key or _trimmed(element.text)
        elif element.tag == "SpeciesGroupDefinition":
            machine.species[_text(element, "SpeciesGroupKey")] = _text(element, "SpeciesGroupName")
            self._count += 1
        elif element.tag == "ObjectDefinition":
            machine.object_times[_text(element, "ObjectKey")] = _times_of(element)
            self._count += 1
        elif element.tag == "Stem":
            with blaming(f"{self._name}, stem {len(machine.stems) + 1}"):
                machine.stems.append(_stem(element))
            self._count += 1 + len(machine.stems[-1].logs)
        refuse_over(self._count, MOST_ROWS, "stems, logs and definitions", self._name)


def _stem(stem: Element) -> _Stem:
    texts = (_text(stem, tag) for tag in ("ObjectKey", "SpeciesGroupKey", "HarvestDate"))
    logs = [(_key(log, "LogKey"), _size(log)) for part in stem for log in part.findall("Log")]
    return _Stem._make([_key(stem, "StemKey"), *texts, _position(stem), logs])


def _records(machine: _Machine, name: str, site: str | None) -> Iterator[TaggedLog]:
    if machine.key is None:
        raise EndgrainError(f"{name}: MachineKey is missing.")
    for number in range(1, len(machine.stems) + 1):
        stem = machine.stems.popleft()
        with blaming(f"{name}, stem {number}"):
            if not (site or stem.object_key):
                raise ValueError("ObjectKey is missing")
            tag = f"{machine.key}:{stem.key}"
            common = {
                # An object's own name is free text: it repeats between machines, and is often the owner's.
                "site": site or f"Object {stem.object_key} of machine {machine.key}",
                "species": machine.species.get(stem.species_key),
                **({"cut_at": stem.cut_at} if stem.cut_at else machine.object_times.get(stem.object_key, {})),
                **stem.position,
            }
            found = [_record(tag=tag, kind="stem", **common)]
            found += [
                _record(tag=f"{tag}:{key}", kind="log", parent=tag, **common, **size)
                for key, size in stem.logs
            ]
        yield from found


def _record(**fields: Any) -> TaggedLog:
    return TaggedLog(**{name: value for name, value in fields.items() if value is not None})


def _times_of(harvest_object: Element) -> Fields:
    """Many machines date only the object: the whole job that the stem was cut in."""
    start, end = _text(harvest_object, "StartDate"), _text(harvest_object, "EndDate")
    return {"cut_at": start, "cut_until": end, "cut_at_basis": "object"} if start else {}


def _size(log: Element) -> dict[str, str | None]:
    """The diameter is over bark. A log from a bunch of stems has only an estimate."""
    volumes = _by_category(log.findall("LogVolume"), "logVolumeCategory")
    over, over_estimated, under, under_estimated = map(
        volumes.get, ("m3sob", "m3sobEstimated", "m3sub", "m3subEstimated")
    )
    diameters = _by_category(log.findall("LogMeasurement/LogDiameter"), "logDiameterCategory")
    over_bark, under_bark = over or over_estimated, under or under_estimated
    measured = over if over_bark else under
    return {
        "length_cm": _text(log, "LogMeasurement/LogLength"),
        "diameter_mm": diameters.get("Top ob"),
        "volume_m3": over_bark or under_bark,
        "bark": Bark.OVER if over_bark else under_bark and Bark.UNDER,
        "under_bark_m3": over_bark and under_bark,
        "volume_basis": measured and "measured",
        "measured_by": measured and "harvester",
    }


def _position(stem: Element) -> dict[str, float]:
    """The crane's tip is at the tree; the base machine is up to ten metres away."""
    at_tree_first = sorted(
        stem.iterfind("StemCoordinates"), key=lambda each: "Crane" not in each.get("receiverPosition", "")
    )
    for place in at_tree_first:
        position = {}
        for axis, negative in (("latitude", "South"), ("longitude", "West")):
            if (element := place.find(axis.title())) is not None and (element.text or "").strip():
                degrees = float(element.text or "")
                position[axis] = -abs(degrees) if element.get(f"{axis}Category") == negative else degrees
        if len(position) == 2 and any(position.values()):
            return position
    return {}


def _by_category(elements: list[Element], attribute: str) -> dict[str | None, str | None]:
    """The first of each."""
    return {each.get(attribute): _trimmed(each.text) for each in reversed(elements)}


def _text(element: Element, path: str) -> str | None:
    return _trimmed(element.findtext(path))


def _trimmed(text: str | None) -> str | None:
    if len(text := (text or "").strip()) > LONGEST_TEXT:
        raise ValueError(f"{text[:40]!r} goes on for over {LONGEST_TEXT} characters")
    return text or None


def _key(element: Element, name: str) -> str:
    if (text := _text(element, name)) is None:
        raise ValueError(f"{name} is missing")
    return text
