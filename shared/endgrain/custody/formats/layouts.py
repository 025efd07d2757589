"""The columns of each kind of sheet, and the headings that the trade gives them."""

import re

from endgrain.custody.common.words import ImportKind
from endgrain.sheets.headings import Column, Layout

_METRES = {
    **{"mm": 0.001, "cm": 0.01, "dm": 0.1, "ft": 0.3048, "feet": 0.3048},
    **dict.fromkeys(("m", "metres", "meters", "meter"), 1.0),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
}
_MEASURES = ("", "f", "fub", "fpb", "sub", "sob", "ub", "ob", "sk", "to", "toub")
"""Solid or by the top, under or over bark. They are all cubic metres, and are never converted."""
CENTIMETRES = {unit: metres * 100 for unit, metres in _METRES.items()}
MILLIMETRES = {unit: metres * 1000 for unit, metres in _METRES.items()}
CUBIC_METRES = {
    **{f"m3{measure}": 1.0 for measure in _MEASURES},
    **dict.fromkeys(("cbm", "fm", "fm3", "cubicmetres", "cubicmeters"), 1.0),
    **dict.fromkeys(("dm3", "l", "litres", "liters"), 0.001),
    **dict.fromkeys(("ft3", "cuft"), 0.028316846592),
}
HECTARES = {
    **dict.fromkeys(("ha", "hectares"), 1.0),
    **dict.fromkeys(("ac", "acre", "acres"), 0.40468564224),
    **{"m2": 0.0001, "sqm": 0.0001, "km2": 100.0, "daa": 0.1, "dekar": 0.1},
}


def _name(*headings: str) -> Column:
    return Column(headings, is_shared=True, is_name=True)


def _shared(*headings: str) -> Column:
    return Column(headings, is_shared=True)


SITE = _name("harvest site", "site name", "site id", "trakt", "avverkningsplats")
TAG = Column(
    (
        *("tag id", "tag no", "tag number", "log tag", "log id", "log", "log number", "log no"),
        *("tags", "barcode", "rfid", "märke", "stock nr", "stocknummer", "stammnummer"),
    )
)
MAY_BE_TAGS = re.compile(r"(?<![a-z])(tags?|barcodes?|rfid)(?![a-z])", re.IGNORECASE)
"""A heading that is not known, and that it would be unsafe to pass over in a sheet without tags."""
DELIVERY = _name(
    *("delivery note", "delivery number", "delivery no", "delivery id", "load", "waybill", "consignment"),
    *("leverans", "leveranse", "följesedel", "lieferschein"),
)
_SUPPLIER = ("leverantör", "leverandør", "lieferant", "toimittaja")
_SPECIES = ("tree species", "wood species", "trädslag", "treslag", "puulaji", "holzart", "baumart")
_VOLUME = ("vol", "net volume", "log volume", "volym", "volum", "volumen", "tilavuus")
_SIZE = {
    "length_cm": Column(("log length", "len", "längd", "lengde", "länge", "pituus"), CENTIMETRES),
    "diameter_mm": Column(("top diameter", "diam", "dia", "toppdiameter", "durchmesser"), MILLIMETRES),
    "volume_m3": Column(_VOLUME, CUBIC_METRES),
}
_POSITION = {"latitude": Column(("lat",)), "longitude": Column(("lon", "lng", "long"))}

LAYOUTS = {
    ImportKind.SITES: Layout(
        {
            # A Shapefile cuts a property's name to ten letters.
            "site": Column(
                (*SITE.headings[:2], "ProductionPlace", "name", "Production", "namn", "navn", "trakt")
            ),
            "supplier": _shared("producer", "ProducerName", "ProducerNa", *_SUPPLIER),
            "country": _shared("ProducerCountry", "ProducerCo", "country of harvest", "land"),
            "permit": Column(("permit number", "felling permit", "felling licence")),
            "permit_volume_m3": Column(("permitted volume", "permit_vol"), CUBIC_METRES),
            "eudr_reference": Column(("eudr", "dds reference", "reference", "eudr_refer")),
            "time_zone": _shared(),
            "area_ha": Column(("areal", "hectares"), HECTARES),
            "margin_m": Column(units={"m": 1.0, "km": 1000.0}),
            **_POSITION,
        },
        required=("site",),
    ),
    ImportKind.DELIVERIES: Layout(
        {
            "delivery": _name(*DELIVERY.headings, "name"),
            "tag": TAG,
            "site": SITE,
            "supplier": _shared(*_SUPPLIER),
            "receiver": _shared("receiving organisation"),
            "sent_from": _shared("from yard"),
            "vehicle": _shared("truck", "lorry", "vehicle reg", "registration", "fordon"),
            "date": _shared("delivery date", "delivered", "datum", "dato", "leveransdatum"),
            "certificate": _shared("fsc certificate", "pefc certificate", "certifikat", "cert"),
            "claim": _shared("fsc claim", "pefc claim", "certification claim", "certification"),
            "hs_heading": _shared("hs", "cn code", "commodity code"),
            "eudr_references": _shared("eudr reference", "dds reference", "dds references", "eudr", "dds"),
            "species": Column(_SPECIES, is_shared=True),
            **_SIZE,
            "log_count": Column(("number of logs", "no of logs", "pieces", "antal"), {"pcs": 1.0, "st": 1.0}),
        },
        required=("delivery",),
        item="tag",
    ),
    ImportKind.LOGS: Layout(
        {
            "tag": TAG,
            "site": SITE,
            "parent": Column(("parent tag", "cut from")),
            "species": Column(_SPECIES, is_shared=True),
            **_SIZE,
            "measured_volume_m3": Column(("volume measured", "scaled volume"), CUBIC_METRES),
            "cut_at": Column(("cut", "cut date", "felled", "harvest date", "date")),
            **_POSITION,
            "first_end": Column(("end", "end 1")),
            "second_end": Column(("other end", "end 2")),
        },
        required=("tag",),
    ),
    ImportKind.SPECIES: Layout(
        {
            "name": Column(("species", "code", *_SPECIES)),
            "scientific_name": Column(("scientific", "latin name", "latin", "botanical name")),
            "common_name": Column(("common", "english name")),
        },
        required=("name", "scientific_name"),
    ),
}
