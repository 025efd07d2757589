"""Plots as foresters have them, and as the EUDR takes them."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import mapping, shape

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.plots import metres_outside
from endgrain.custody.formats.eudr import eudr_features, feature_collection, refuse_faults
from endgrain.custody.formats.plot_files import read_plots
from endgrain.custody.formats.reading import Options

PLOT = shapely.box(15, 60, 15.004, 60.002)
RING = " ".join(f"{x},{y},0" for x, y in PLOT.exterior.coords)
KML = (
    '<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder><Placemark><name>Åsen</name><MultiGeometry>'
    "<Point><coordinates>15.001,60.001</coordinates></Point><Polygon><outerBoundaryIs><LinearRing>"
    f"<coordinates>{RING}</coordinates></LinearRing></outerBoundaryIs></Polygon>"
    "</MultiGeometry></Placemark></Folder></Document></kml>"
).encode()


def gpx(points):
    track = "".join(f'<trkpt lon="{x}" lat="{y}"/>' for x, y in points)
    return (
        '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        '<wpt lon="15.1" lat="60"><name>Car</name></wpt>'
        f"<trk><name>Åsen</name><trkseg>{track}</trkseg></trk></gpx>"
    ).encode()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def written(path, crs):
    """The files that a GIS program saves the plot as."""
    project = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    shapes = np.array([shapely.transform(PLOT, project, interleaved=False).wkb], dtype=object)
    columns = [np.array([text], dtype=object) for text in ("Åsen", "Sweden")]
    pyogrio.raw.write(path, shapes, columns, ["NAME", "country"], geometry_type="Polygon", crs=f"EPSG:{crs}")
    return {each.name: each.read_bytes() for each in path.parent.glob(f"{path.stem}.*")}


def collection(*shapes):
    features = [
        {"type": "Feature", "properties": {"name": "A", "country": "SE"}, "geometry": mapping(each)}
        for each in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def exported(sites):
    """The features, once they are seen to meet the rules."""
    found, faults = eudr_features(sites)
    refuse_faults(faults)
    features = json.loads(feature_collection(found))["features"]
    for each in features:
        plot, points = shape(each["geometry"]), shapely.get_coordinates(shape(each["geometry"]))
        assert plot.is_valid
        if plot.area:
            assert (plot.geom_type, len(plot.interiors)) == ("Polygon", 0)
            assert len(np.unique(points, axis=0)) == len(points) - 1
        assert 0.0001 <= each["properties"]["Area"] <= (1e6 if plot.area else 4)
    return features


def test_every_format_and_grid_gives_the_same_plot(tmp_path):
    files = {
        "sweref.zip": zipped(
            {f"maps/{name}": data for name, data in written(tmp_path / "a.shp", 3006).items()}
        ),
        "rt90.gpkg": written(tmp_path / "b.gpkg", 3021)["b.gpkg"],
        "mercator.gpkg": written(tmp_path / "c.gpkg", 3857)["c.gpkg"],
        "earth.kmz": zipped({"doc.kml": KML}),
        "walk.GPX": gpx(PLOT.exterior.coords),
    }
    for name, data in files.items():
        [site] = read_plots(data, name)
        assert (site.name, site.parcels) == ("Åsen", None), name
        assert shape(site.plot).hausdorff_distance(PLOT) < 2e-6, name


def test_a_map_that_cannot_be_placed_names_the_cause(tmp_path):
    parts = written(tmp_path / "a.shp", 3006)
    for name, data, cause in (
        ("a.shp", parts["a.shp"], r"lacks its \.shx and \.prj"),
        ("a.zip", zipped(parts | {"a.prj": b"SWEREF"}), "SWEREF, is not known"),
        ("a.zip", zipped(parts)[:-40], "not a ZIP file"),
        ("a.gpkg", b"text", "not a GeoPackage"),
        ("a.gpx", gpx(PLOT.exterior.coords[:3]), "a line that ends 315 m from its start"),
    ):
        with pytest.raises(EndgrainError, match=cause):
            read_plots(data, name)


def test_a_map_cannot_make_gdal_or_proj_open_another_file(tmp_path):
    (other := tmp_path / "other.geojson").write_bytes(collection(PLOT))
    pointer = (
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    ).encode()
    assert len(pyogrio.raw.read(pointer)[2]) == 1, "GDAL would follow it"
    with pytest.raises(EndgrainError, match="cannot be read as a map"):
        read_plots(pointer, "a.kml")
    parts = written(tmp_path / "a.shp", 3006)
    with_grid = parts["a.prj"][:-1] + f',EXTENSION["PROJ4","+proj=utm +nadgrids={other}"]]'.encode()
    with pytest.raises(EndgrainError, match="refers to other files"):
        read_plots(zipped(parts | {"a.prj": with_grid}), "a.zip")
    written(package := tmp_path / "b.gpkg", 3006)
    with closing(sqlite3.connect(package)) as database:
        database.execute("CREATE VIEW more AS SELECT * FROM b")
    with pytest.raises(EndgrainError, match="a view or a virtual table"):
        read_plots(package.read_bytes(), "b.gpkg")


def test_the_sample_plots_export_as_valid_or_name_their_cause(shared_data):
    def read(name, **options):
        path = shared_data / f"formats/plots/{name}.geojson"
        return read_plots(path.read_bytes(), path.name, Options(**options))

    hectares = {
        **{"halfmoons": 32.32, "halfmoons_multi": 32.32, "three_stands": 31.08, "point_and_polygon": 64.16},
        **{"area_m2": 4.97, "ed50": 4.97, "sweref": 1.0, "two_producers": 9.8},
    }
    for name, area in hectares.items():
        assert sum(each["properties"]["Area"] for each in exported(read(name))) == pytest.approx(
            area, abs=0.02
        ), name
    producers = [each["properties"] for each in exported(read("two_producers"))]
    assert [(each["ProducerName"], each["ProducerCountry"]) for each in producers] == [
        ("Anna", "SE"),
        ("Bo", "NO"),
    ]
    assert 40 < metres_outside(read("ed50")[0].plot, None, 60.002, 15.004) < 120
    [mixed] = read("point_and_polygon")
    assert [metres_outside(mixed.plot, None, north, 15.1) > 0 for north in (60.1006, 60.1008)] == [
        False,
        True,
    ]
    with pytest.raises(EndgrainError, match="over 4 ha"):
        exported(read("points_7ha_and_1ha"))
    assert [site.supplier for site in read("three_sites", site="Tallmon")] == ["Tall & Co"]
    with pytest.raises(EndgrainError, match="holds 3 sites"):
        read("three_sites", site="Ekbacken")


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans())
def test_any_stands_with_any_holes_export_as_the_same_land_without_holes(seed, as_stands):
    chance = np.random.default_rng(seed)
    spots = shapely.points(chance.uniform((15, 60), (15.004, 60.002), (chance.integers(2, 9), 2)))
    land = PLOT.difference(shapely.union_all(shapely.buffer(spots, chance.uniform(1e-5, 3e-4), quad_segs=2)))
    stands = shapely.intersection(
        shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(spots), extend_to=PLOT)), land
    )
    sites = read_plots(collection(*(stands[shapely.area(stands) > 0] if as_stands else [land])), "a.geojson")
    pieces = [shape(each["geometry"]) for each in exported(sites)]
    assert shapely.union_all(pieces).symmetric_difference(land).area < 0.003 * land.area
    assert sum(piece.area for piece in pieces) == pytest.approx(land.area, rel=0.003)
