"""The columns of each kind of sheet, and the headings that the trade gives them."""

import re

from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.measures import amount_meant, unit_among, unit_in
from endgrain.sheets.headings import Column, Layout, OwnUnits

_METRES = {
    **{"mm": 0.001, "cm": 0.01, "dm": 0.1, "ft": 0.3048, "feet": 0.3048},
    **dict.fromkeys(("m", "metres", "meters", "meter"), 1.0),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
}
_MEASURES = ("", "f", "fub", "fpb", "sub", "sob", "ub", "ob", "sk", "to", "toub")
"""A permit is a limit, and is read as it stands in any of these."""
CENTIMETRES = {unit: metres * 100 for unit, metres in _METRES.items()}
MILLIMETRES = {unit: metres * 1000 for unit, metres in _METRES.items()}
PERMITTED = {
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


def _of_its_row(*headings: str) -> Column:
    return Column(headings, is_shared=True, fills_down=False)


def _of_units(*headings: str) -> Column:
    return Column(headings, is_shared=True, holds_units=True)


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
_AMOUNT = Column(units={"m3": 1.0}, own_units=OwnUnits(unit_in, unit_among))
"""`amount_meant` knows its headings."""
_SIZE = {
    "length_cm": Column(("log length", "len", "längd", "lengde", "länge", "pituus"), CENTIMETRES),
    "diameter_mm": Column(("top diameter", "diam", "dia", "toppdiameter", "durchmesser"), MILLIMETRES),
    **dict.fromkeys(("volume_m3", "under_bark_m3", "quantity", "weight"), _AMOUNT),
    "unit": _of_units("volume unit", "unit of measure", "uom", "enhet", "måttslag", "einheit", "yksikkö"),
    "bark": _of_units("bark basis", "rinde"),
    "factor": _of_its_row(
        "conversion factor", "faktor", "omräkningsfaktor", "omräkningstal", "umrechnungsfaktor"
    ),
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
            "permit_volume_m3": Column(("permitted volume", "permit_vol"), PERMITTED),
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
            "certificate": _shared("fsc certificate", "certificates", "certifikat", "cert", "fsc cert"),
            "pefc_certificate": _shared("pefc cert"),
            "claim": _of_its_row("fsc claim", "claims", "certification claim", "certification"),
            "pefc_claim": _of_its_row(),
            "hs_heading": _shared("hs", "cn code", "commodity code"),
            "eudr_references": _shared("eudr reference", "dds reference", "dds references", "eudr", "dds"),
            "verification_numbers": _of_its_row(
                *(
                    "verification",
                    "eudr verification",
                    "dds verification",
                    "verifikationsnummer",
                    "prüfnummer",
                )
            ),
            "declaration_identifiers": _shared(
                *("declaration identifier", "declaration id", "eudr declaration identifier"),
                *("simplified declaration", "simplified declaration identifier"),
            ),
            "species": Column(_SPECIES, is_shared=True),
            **_SIZE,
            "log_count": Column(("number of logs", "no of logs", "pieces", "antal"), {"pcs": 1.0, "st": 1.0}),
        },
        required=("delivery",),
        item="tag",
        other_heading=amount_meant,
    ),
    ImportKind.LOGS: Layout(
        {
            "tag": TAG,
            "site": SITE,
            "parent": Column(("parent tag", "cut from")),
            "species": Column(_SPECIES, is_shared=True),
            **_SIZE,
            **dict.fromkeys(("measured_volume_m3", "measured_under_bark_m3"), _AMOUNT),
            "cut_at": Column(("cut", "cut date", "felled", "harvest date", "date")),
            **_POSITION,
            "first_end": Column(("end", "end 1")),
            "second_end": Column(("other end", "end 2")),
        },
        required=("tag",),
        other_heading=amount_meant,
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
