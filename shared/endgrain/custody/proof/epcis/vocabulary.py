"""Ids, times and places as EPCIS writes them."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

Event = dict[str, Any]
"""Without its `eventID`, which it gets when it is first exported."""


def uri(kind: str, name: str) -> str:
    return f"urn:endgrain:{kind}:{quote(name, safe='')}"


def when(stated: datetime | None, recorded: datetime) -> Event:
    """A time without a zone cannot be an event's: the time of record stands in, with the other beside it."""
    moment = stated if stated and stated.tzinfo else recorded.astimezone(UTC)
    offset = moment.strftime("%z")
    if len(offset) > 5 or offset[1:] > "1400":  # not a zone that the standard allows
        moment, offset = moment.astimezone(UTC), "+0000"
    return present(
        {
            "eventTime": moment.isoformat(),
            "eventTimeZoneOffset": f"{offset[:3]}:{offset[3:]}",
            "endgrain:timeBasis": not (stated and stated.tzinfo) and "record",
            "endgrain:localTime": stated and not stated.tzinfo and stated.isoformat(),
        }
    )


def where(latitude: float | None, longitude: float | None, site: str | None) -> Event:
    is_placed = latitude is not None and longitude is not None
    return present(
        {
            "readPoint": is_placed and {"id": f"geo:{latitude:.6f},{longitude:.6f}"},
            "bizLocation": site and {"id": uri("site", site)},
        }
    )


def observation(action: str, step: str, epc: str, **more: object) -> Event:
    return {"type": "ObjectEvent", "action": action, "bizStep": step, "epcList": [epc], **more}


def cutting(source: str, pieces: list[str], **more: object) -> Event:
    return {
        "type": "TransformationEvent",
        "bizStep": "commissioning",
        "inputEPCList": [source],
        "outputEPCList": pieces,
        **more,
    }


def present(fields: Event) -> Event:
    return {name: value for name, value in fields.items() if value}
