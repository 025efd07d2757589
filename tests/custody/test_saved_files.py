"""Maps, harvester files and manifests as other programs leave them."""

import io
import json
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import mapping

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.plots import area_of
from endgrain.custody.common.records import Site
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats import hpr, json_stream
from endgrain.custody.formats.features import CoordinateSystem
from endgrain.custody.formats.geojson import read_geojson
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.imports.files import read_records
from endgrain.ingest.bulk.manifest import Manifest

STAND = shapely.box(15, 60, 15.004, 60.002)
FLAT = shapely.Polygon([(15.005, 60), (15.006, 60), (15.007, 60)])
HARVEST = (
    '<HarvestedProduction xmlns="urn:skogforsk:stanford2010"><Machine><Stem><StemKey>1</StemKey>'
    "<ObjectKey>1</ObjectKey><SingleTreeProcessedStem><Log><LogKey>1</LogKey></Log></SingleTreeProcessedStem>"
    "</Stem><MachineKey>M1</MachineKey></Machine></HarvestedProduction>"
)


def read(kind, data, name):
    reading = Reading()
    data = data.encode() if isinstance(data, str) else data
    return read_records(ImportKind(kind), data, name, Options(), reading), " ".join(reading.notes)


def site_of(geometry):
    feature = {
        "type": "Feature",
        "properties": {"name": "A", "permit": np.nan},
        "geometry": mapping(geometry),
    }
    [site], notes = read("sites", json.dumps(feature), "a.geojson")
    assert site.permit is None
    return site, notes


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


@pytest.mark.parametrize(
    ("beside", "what"),
    [
        (shapely.LineString([(15.004, 60), (15.006, 60)]), "line"),
        (shapely.LineString([(15.004, 60), (15.0042, 60), (15.0042, 60.0001)]), "line"),
        (shapely.MultiLineString([[(15, 60), (14.9, 60)], [(15, 60), (15, 59.9)]]), "line"),
        (FLAT, "sliver"),
        (shapely.Polygon([(15.005, 60), (15.006, 60.00000001), (15.007, 60)]), "sliver"),
    ],
)
def test_what_clipping_leaves_beside_a_polygon_is_passed_over(beside, what):
    site, notes = site_of(shapely.GeometryCollection([STAND, beside]))
    assert (round(area_of(site.plot), 2), site.parcels) == (4.97, None)
    assert f"a {what} beside its polygon is passed over" in notes


def test_only_a_sliver_is_dropped_from_a_plot():
    assert round(area_of(Site(name="A", plot=mapping(shapely.MultiPolygon([STAND, FLAT]))).plot), 2) == 4.97
    bow_tie = shapely.Polygon([(15.01, 60), (15.014, 60.002), (15.014, 60), (15.01, 60.002)])
    for faulty in (FLAT, shapely.MultiPolygon([STAND, bow_tie])):
        with pytest.raises(EndgrainError, match="outline is not valid"):
            site_of(faulty)
        with pytest.raises(ValueError, match="outline is not valid"):
            Site(name="A", plot=mapping(faulty))


@pytest.mark.parametrize(
    ("system", "east", "north"),
    [
        ("EPSG:3006", 500_000, 6_700_000),
        ("EPSG:25833", 500_000, 6_700_000),
        ("EPSG:2180", 800_000, 500_000),
        ("EPSG:3460", 2_130_000, 4_020_000),
        ("+proj=tmerc +lon_0=15.3 +x_0=123456 +datum=WGS84", 123_000, 6_700_000),
    ],
)
def test_a_prj_file_knows_where_its_system_is_used(system, east, north):
    named = CoordinateSystem(pyproj.CRS(system).to_wkt("WKT1_ESRI"))
    assert named.in_wgs84(shapely.Point(east, north)).is_valid
    with pytest.raises(ValueError, match="axes swapped"):
        named.in_wgs84(shapely.Point(6_700_000, 500_000))


@pytest.mark.parametrize(("encoding", "is_guessed"), [("UTF-8", False), ("CP1252", True)])
def test_a_shapefile_without_its_code_page_keeps_its_names(tmp_path, encoding, is_guessed):
    shapes, names = np.array([STAND.wkb], object), np.array(["Björkåsen"], object)
    pyogrio.raw.write(
        tmp_path / "a.shp",
        shapes,
        [names],
        ["name"],
        crs="EPSG:4326",
        geometry_type="Polygon",
        encoding=encoding,
    )
    files = {each.name: each.read_bytes() for each in tmp_path.iterdir() if each.suffix != ".cpg"}
    [site], notes = read("sites", zipped(files), "a.zip")
    assert (site.name, "no .cpg" in notes) == ("Björkåsen", is_guessed)


values = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(values, st.lists(values), st.sampled_from([None, 2]), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_json_reads_the_same_a_little_at_a_time(other, items, indent, encoding):
    data = json.dumps({"a": other, "list": items, "z": other}, indent=indent).encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "CHUNK", 3)
        found = list(json_stream.members_of(data, "list"))
    assert found == [("a", other), ("list", []), *((None, each) for each in items), ("z", other)]


def test_geojson_may_name_its_system_last_and_a_feature_has_a_limit(monkeypatch):
    feature = {"properties": {"name": "A"}, "geometry": mapping(shapely.box(5e5, 67e5, 500_200, 6_700_200))}
    text = json.dumps({"features": [feature], "crs": {"properties": {"name": "EPSG:3006"}}}, indent=1)
    assert round(area_of(read("sites", text, "a.json")[0][0].plot)) == 4
    with pytest.raises(EndgrainError, match="Expecting value, at line 8"):
        read("sites", text.replace('"Polygon"', "Polygon"), "a.json")
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 200)
    with pytest.raises(EndgrainError, match="One feature takes over"):
        read("sites", text, "a.json")


def test_a_packed_harvester_file_reads_as_the_plain_one(monkeypatch):
    logs, _ = read("logs", zipped({"job.hpr": HARVEST}), "job.HPRZ")
    assert [each.tag for each in logs] == ["M1:1", "M1:1:1"]
    assert logs == read("logs", HARVEST, "job.hpr")[0]
    with pytest.raises(EndgrainError, match="Unpack it"):
        read("logs", zipped({"job.hpr": HARVEST}), "job.zip")
    monkeypatch.setattr(hpr, "MOST_ROWS", 30)
    with pytest.raises(EndgrainError, match="over 30 stems, logs"):
        read("logs", HARVEST.replace("<Log>", "<Log><LogKey>2</LogKey></Log>" * 30 + "<Log>"), "job.hpr")


@pytest.mark.parametrize(("kind", "name"), [("logs", "a.fpr"), ("deliveries", "a.fprz"), ("logs", "a.xml")])
def test_a_forwarders_file_is_known(kind, name):
    with pytest.raises(EndgrainError, match=r"is a forwarder's file\. Ask for the harvester's \.hpr"):
        read(kind, "<ForwardedProduction/>", name)


def manifest(headings, cells):
    found = Manifest(f"photo|{headings}\na.jpg|{cells}\n".encode(), "manifest.csv")
    return found.facts_by_file([PurePosixPath("a.jpg")]).popitem()[1], found.notes


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("gps", "60.001 15.002 212.0 4.5"),
        ("gps", "60.001, 15.002, -3"),
        ("geopoint", "60,001 15,002 212,0 4,5"),
        ("_gps_latitude|_gps_longitude", "60.001|15.002"),
        ("lat|lon", "\uff16\uff10\uff0e001|15.002"),
        ("GPSLatitude|GPSLongitude", "60.001|15.002"),
        ("gps|location-Latitude|location-Longitude", "60.001 15.002 0 0|60.001|15.002"),
    ],
)
def test_a_survey_apps_position_is_read(headings, cells):
    assert manifest(headings, cells) == ({"latitude": 60.001, "longitude": 15.002}, [])


def test_a_manifest_names_what_it_leaves_unread_or_cannot_settle():
    assert manifest("Trakten|Empty|site", "North||A")[1] == [
        "These columns of manifest.csv are not read: Trakten."
    ]
    for headings, cells, cause in [
        ("site", "A\0", "control character"),
        ("gps", "60 19.5 15 04.2", "is not a position"),
        ("gps|lat|lon", "60.001 15.002|61.001|15.002", "its latitude column 61.001"),
    ]:
        with pytest.raises(EndgrainError, match=cause):
            manifest(headings, cells)


@pytest.mark.parametrize("name", ["غابة الأرز 12", "יער 7", "درخت\u200cچین"])
def test_marks_of_direction_leave_a_name_and_its_letters_stay(name):
    site = Site(name=f"\u202e{name}\u200f", supplier=f"\u2067{name}")
    assert (site.name, site.supplier) == (name, name)
    for unseen in ("\u202e", "\u200f \u200b", "\u200d"):
        with pytest.raises(ValueError, match="nothing that can be seen"):
            Site(name=unseen)


@pytest.mark.parametrize(
    "members", ['"features": [%(all)s, %(all)s, %(all)s]', '"type": %(waste)s, %(rest)s']
)
def test_geojson_holds_no_more_than_one_features_worth_in_memory(monkeypatch, members):
    waste = "[" + "[]," * 60_000 + "[]]"
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", len(waste) + 1000)
    parts = {
        "waste": waste,
        "all": f'{{"properties": {{"name": "A", "x": {waste}}}, '
        '"geometry": {"type": "Point", "coordinates": [1, 2]}}',
        "rest": f'"geometry": {waste}, "coordinates": {waste}',
    }
    tracemalloc.start()
    try:
        json.loads(waste)
        once = tracemalloc.get_traced_memory()[1]
        with suppress(EndgrainError):
            for _ in read_geojson(f"{{{members % parts}}}".encode(), "a.geojson", Reading()):
                pass
        assert tracemalloc.get_traced_memory()[1] < 1.7 * once
    finally:
        tracemalloc.stop()
