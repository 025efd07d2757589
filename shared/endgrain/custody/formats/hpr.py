"""Stems and logs from a StanForD 2010 harvester file. Names, phone numbers and prices are never read."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.records import TaggedLog
from endgrain.custody.common.words import Bark
from endgrain.custody.formats.faults import blaming

UNITS = {"diameterUnit": "mm", "lengthUnit": "cm", "volumeUnit": "m3"}


def read_harvest(data: bytes, name: str, site: str | None) -> list[TaggedLog]:
    """A stem is tagged `machine:stem`, and is the parent of its logs, `machine:stem:log`."""
    try:
        root = ElementTree.fromstring(data, forbid_dtd=True)
    except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise EndgrainError(f"{name} is not a readable harvester file: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "HarvestedProduction":
        raise EndgrainError(f"{name} is not a StanForD 2010 harvested production file.")
    for unit, expected in UNITS.items():
        if root.get(unit, expected) != expected:
            raise EndgrainError(f"{name}: its {unit} is {root.get(unit)}, and only {expected} is read.")
    return [log for machine in root.iterfind("Machine") for log in _of_machine(machine, name, site)]


def _of_machine(machine: Element, name: str, site: str | None) -> Iterator[TaggedLog]:
    with blaming(name):
        key = _key(machine, "MachineKey")
    species = _names(machine, "SpeciesGroup")
    objects = {_text(each, "ObjectKey"): each for each in machine.iterfind("ObjectDefinition")}
    for number, stem in enumerate(machine.iterfind("Stem"), start=1):
        with blaming(f"{name}, stem {number}"):
            tag = f"{key}:{_key(stem, 'StemKey')}"
            common = {
                # An object's own name is free text: it repeats between machines, and is often the owner's.
                "site": site or f"Object {_key(stem, 'ObjectKey')} of machine {key}",
                "species": species.get(_text(stem, "SpeciesGroupKey")),
                **_time_of_cut(stem, objects.get(_text(stem, "ObjectKey"))),
                **_position(stem),
            }
            found = [_record(tag=tag, kind="stem", **common)]
            for log in stem.iterfind("*/Log"):
                found.append(
                    _record(
                        tag=f"{tag}:{_key(log, 'LogKey')}", kind="log", parent=tag, **common, **_size(log)
                    )
                )
        yield from found


def _record(**fields: Any) -> TaggedLog:
    return TaggedLog(**{name: value for name, value in fields.items() if value is not None})


def _time_of_cut(stem: Element, harvest_object: Element | None) -> dict[str, str | None]:
    """Many machines date only the object: the whole job that the stem was cut in."""
    if (own := _text(stem, "HarvestDate")) or harvest_object is None:
        return {"cut_at": own}
    start, end = _text(harvest_object, "StartDate"), _text(harvest_object, "EndDate")
    return {"cut_at": start, "cut_until": end, "cut_at_basis": "object"} if start else {}


def _size(log: Element) -> dict[str, str | None]:
    """The diameter is over bark. A log from a bunch of stems has only an estimate."""
    over, over_estimated, under, under_estimated = (
        _text(log, f"LogVolume[@logVolumeCategory='{category}']")
        for category in ("m3sob", "m3sobEstimated", "m3sub", "m3subEstimated")
    )
    over_bark, under_bark = over or over_estimated, under or under_estimated
    measured = over if over_bark else under
    return {
        "length_cm": _text(log, "LogMeasurement/LogLength"),
        "diameter_mm": _text(log, "LogMeasurement/LogDiameter[@logDiameterCategory='Top ob']"),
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


def _names(machine: Element, kind: str) -> dict[str | None, str | None]:
    return {
        _text(each, f"{kind}Key"): _text(each, f"{kind}Name")
        for each in machine.iterfind(f"{kind}Definition")
    }


def _text(element: Element, path: str) -> str | None:
    return (element.findtext(path) or "").strip() or None


def _key(element: Element, name: str) -> str:
    if (text := _text(element, name)) is None:
        raise ValueError(f"{name} is missing")
    return text
