import csv
import io
import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.plots import area_of, metres_outside
from endgrain.custody.common.records import Site
from endgrain.custody.formats.cells import read_date, read_number
from endgrain.custody.formats.eudr import eudr_features, feature_collection
from endgrain.custody.formats.hpr import read_harvest
from endgrain.custody.formats.notes import read_deliveries
from endgrain.custody.formats.plot_files import read_plots
from endgrain.custody.formats.reading import Options
from endgrain.custody.formats.sheets import read_sites, read_tagged_logs
from endgrain.custody.formats.spreadsheet import write_csv

SQUARE = [[15, 60], [15.01, 60], [15.01, 60.005], [15, 60.005], [15, 60]]


def feature(*rings, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": "Polygon", "coordinates": rings},
    }


def plots(document, site=None):
    return read_plots(json.dumps(document).encode(), "plots.geojson", Options(site))


@given(st.integers(0, 10**8), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_a_number_reads_the_same_in_every_locale(hundredths, marks):
    written = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_number(written, (0, 1)) == hundredths / 100


def test_what_has_two_readings_is_refused_unless_one_is_absurd():
    assert [read_number("1,234", bounds) for bounds in ((0, 500), (20, 15_000))] == [1.234, 1234]
    with pytest.raises(ValueError, match=r"could be 1\.234 or 1234"):
        read_number("1.234", (0, 15_000))
    for text in ("2026-03-14", "14.3.2026", "14/03/2026", "3/14/2026 0:00", "14 Mar 2026", "March 14, 2026"):
        assert read_date(text) == date(2026, 3, 14)
    with pytest.raises(ValueError, match="day or month first"):
        read_date("01/02/2026")


def test_papers_read_the_same_as_a_european_spreadsheet_saves_them():
    clean = b"delivery,tag,site,date\nD,007,A,2026-03-14\nD,008,A,2026-03-14\n"
    saved = "\ufeffWeek 11;;;\r\n\r\nLoad;Log tag;Harvest site;Date\r\n"
    saved += 'D;008 ;A;14.03.2026\r\nD;"007";;\r\n;;;\r\n'
    [delivery] = read_deliveries(saved.encode(), "papers.csv")
    assert [delivery] == read_deliveries(clean, "papers.csv")
    assert [line.tag for line in delivery.declared] == ["007", "008"]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2026-03-24T09:15:30.25+01:00", "2026-03-24T09:15:30.250000+01:00"),
        ("24.03.2026 09:15", "2026-03-24T09:15:00"),
        ("2026/03/24 09:15", "2026-03-24T09:15:00"),
        ("24 Mar 2026 9:15 PM", "2026-03-24T21:15:00"),
        ("46105.5", "2026-03-24T12:00:00"),
    ],
)
def test_the_time_of_a_cut_keeps_its_clock_in_any_spelling(cell, meant):
    [log] = read_tagged_logs(f"tag,cut_at\nT,{cell}".encode(), "logs.csv")
    assert log.cut_at == meant


def test_units_in_cells_and_a_row_of_totals_are_no_records():
    [log] = read_tagged_logs("Tag,Length (cm),Site\nT,430 cm,North\xa0ridge\nTotal,430,".encode(), "logs.csv")
    assert (log.length_cm, log.site) == (430, "North ridge")


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (
            read_deliveries,
            "delivery,date\nD,2026-03-01\nD,2026-03-02",
            "line 3: an earlier row gives D another date",
        ),
        (read_deliveries, "delivery,tag\n,1\nD,2", "line 2: delivery '': every row needs one"),
        (read_deliveries, "delivery,tag\nD,4.00638E+12", "line 2: .*rounded"),
        (read_sites, "site,country\nA,UK", "line 2: country 'UK'.*GB"),
        (read_sites, "site,time zone\nA,../etc", "not a time zone"),
        (read_sites, "site,lat\nA,60", "both a latitude and a longitude"),
        (read_tagged_logs, "tag,length cm\nT,long", "line 2: length_cm 'long': it is not a number"),
        (read_tagged_logs, "tag\nT\0", "control character|NUL"),
    ],
)
def test_a_fault_in_a_sheet_is_named_with_its_line(read, text, message):
    with pytest.raises(EndgrainError, match=message):
        read(text.encode(), "file.csv")


def test_parcels_of_one_name_are_one_site_whatever_their_winding_or_height():
    other = [[x + 0.02, y, 130] for x, y in SQUARE[::-1]]
    parcels = [feature(SQUARE, ProductionPlace="A", ProducerName="S"), feature(other, Name="A")]
    [site] = plots({"type": "FeatureCollection", "features": parcels})
    assert (site.name, site.supplier, site.plot["type"]) == ("A", "S", "MultiPolygon")
    assert area_of(site.plot) == pytest.approx(2 * 31.08, abs=0.05)
    assert metres_outside(site.plot, None, 60.002, 15.015) == pytest.approx(279, abs=1)


@pytest.mark.parametrize("spelling", ["Ås ", " Ås", "A\u030as"])
def test_a_name_in_another_spelling_neither_costs_a_parcel_nor_hides_a_contradiction(spelling):
    parcels = [feature(SQUARE, name="Ås"), feature([[x + 0.02, y] for x, y in SQUARE], name=spelling)]
    [site] = plots({"type": "FeatureCollection", "features": parcels})
    assert (site.name, site.plot["type"]) == ("Ås", "MultiPolygon")
    with pytest.raises(EndgrainError, match="another permit"):
        read_sites(f"site,permit\nÅs,1\n{spelling},2".encode(), "sites.csv")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (feature(SQUARE), "no `name`"),
        (feature([[15, 60], [16, 61], [16, 60], [15, 61]], name="A"), "Self-intersection"),
        (feature([[500_000 + x, 6_700_000 + y] for x, y in SQUARE], name="A"), "not in WGS84"),
        (feature([[15, 60], ["x"]], name="A"), "malformed"),
        ({"type": "Feature", "properties": {"name": "A"}, "geometry": None}, "no geometry"),
        ([1], "not a GeoJSON"),
    ],
)
def test_a_fault_in_a_plot_is_named(document, message):
    with pytest.raises(EndgrainError, match=message):
        plots(document)


@pytest.mark.parametrize("column", ["receiver", "supplier", "sent_from", "vehicle"])
def test_rows_of_one_delivery_agree_whatever_their_letter_case(column):
    def read(second):
        return read_deliveries(f"delivery,tag,{column}\nD,1,North mill\nD,2,{second}".encode(), "note.csv")

    assert read("NORTH  MILL") == read("North mill")
    with pytest.raises(EndgrainError, match=f"another {column}"):
        read("South mill")


def test_eudr_refuses_a_large_plot_given_as_a_point():
    point = {"name": "B", "country": "SE", "plot": {"type": "Point", "coordinates": [15, 60]}}
    assert "[15.000000, 60.000000]" in feature_collection(eudr_features([Site(**point, area_ha=4)])[0])
    features, faults = eudr_features(
        [*plots(feature(SQUARE, name="A", country="SE")), Site(**point, area_ha=4.1)]
    )
    assert (len(features), faults) == (1, {"B": "B is over 4 ha at one point, and needs a polygon"})


def test_a_harvester_file_gives_the_crane_tips_hemisphere_and_refuses_entities():
    def place(receiver, degrees):
        return (
            f'<StemCoordinates receiverPosition="{receiver}">'
            f'<Latitude latitudeCategory="South">{degrees}</Latitude>'
            '<Longitude longitudeCategory="West">72.5</Longitude></StemCoordinates>'
        )

    harvest = (
        '<HarvestedProduction xmlns="urn:skogforsk:stanford2010"><Machine><MachineKey>m</MachineKey><Stem>'
        f"<StemKey>1</StemKey><ObjectKey>2</ObjectKey>{place('Base machine', 37.1)}{place('Crane tip', 37.2)}"
        "</Stem></Machine></HarvestedProduction>"
    )
    [stem] = read_harvest(harvest.encode("utf-16"), "a.hpr", None)
    assert (stem.tag, stem.site, stem.latitude, stem.longitude) == (
        "m:1",
        "Object 2 of machine m",
        -37.2,
        -72.5,
    )
    for broken in (
        '<!DOCTYPE x [<!ENTITY e "e">]>' + harvest,
        harvest[:-9],
        "<Other/>",
        harvest.replace(">1<", "><"),
    ):
        with pytest.raises(EndgrainError, match=r"a\.hpr"):
            read_harvest(broken.encode(), "a.hpr", None)


@given(st.lists(st.text('=+-@;,\t\r\n "a'), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(cells, separator):
    out = io.BytesIO()
    write_csv(out, ["first"], [["x", *cells]])
    read = csv.reader(io.StringIO(out.getvalue().decode("utf-8-sig"), newline=""), delimiter=separator)
    assert not [cell for row in read for cell in row if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_a_negative_number_stays_a_number():
    out = io.BytesIO()
    write_csv(out, ["latitude", "tag"], [[-37.2, "-5"]])
    assert out.getvalue().splitlines()[1] == b"-37.2,'-5"
