"""A plot at the 180th meridian measures as it would anywhere else."""

import json

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import mapping, shape

from endgrain.console.corners import corners_of, plot_from
from endgrain.console.drawing import plot_drawing
from endgrain.custody.common.plots import area_of, as_polygons, clean_plot, metres_outside
from endgrain.custody.common.records import Site
from endgrain.custody.formats.eudr import eudr_features
from endgrain.custody.formats.plot_files import read_plots
from endgrain.custody.land.countries import outside_of
from endgrain.custody.land.ground import common_ground, ground_of, hectares_of

UNCUT = json.loads(shapely.to_geojson(shapely.box(179.998, -16.8, -179.998, -16.798)))
HALVES = shapely.MultiPolygon(
    [shapely.box(179.998, -16.8, 180, -16.798), shapely.box(-180, -16.8, -179.998, -16.798)]
)


def read(geometry):
    feature = {"type": "Feature", "properties": {"name": "A", "country": "FJ"}, "geometry": geometry}
    return read_plots(json.dumps(feature).encode(), "a.geojson")[0]


@pytest.mark.parametrize(
    "site",
    [
        read(UNCUT),
        read(mapping(HALVES)),
        read(mapping(shapely.box(179.998, -16.8, 180.002, -16.798))),
        read({"type": "LineString", "coordinates": UNCUT["coordinates"][0]}),
        Site(name="A", country="FJ", plot=plot_from(corners_of(UNCUT))),
        Site.model_construct(name="A", country="FJ", plot=UNCUT),
    ],
    ids=["uncut", "cut", "running on", "walked", "typed", "stored by 0.2.0"],
)
def test_it_is_the_same_land_however_it_is_given(site):
    assert area_of(site.plot) == pytest.approx(9.44, abs=0.01)
    assert [metres_outside(site.plot, None, -16.799, east) for east in (179.999, 180, -179.999)] == [0, 0, 0]
    assert metres_outside(site.plot, None, -16.799, -179.997) == pytest.approx(106.6, abs=1)
    assert metres_outside(site.plot, None, -16.799, 30) > 10_000_000
    assert shape({"type": "MultiPolygon", "coordinates": as_polygons(site.plot, None)}).equals(HALVES)
    features, _ = eudr_features([site])
    assert shapely.union_all([shape(each["geometry"]) for each in features]).equals(HALVES)
    assert sum(each["properties"]["Area"] for each in features) == pytest.approx(9.44, abs=0.01)
    ground = ground_of(site)
    assert ground.across_km == pytest.approx(0.48, abs=0.01)
    assert outside_of("FJ", ground.shape).is_empty
    assert hectares_of(outside_of("ZM", ground.shape)) == pytest.approx(9.44, abs=0.01)
    assert plot_drawing(site.plot).bar_metres == 100


def test_a_circle_and_a_neighbour_reach_across():
    point = {"type": "Point", "coordinates": [179.9999, -16.799]}
    assert metres_outside(point, 4, -16.799, -179.9995) == 0
    ground = ground_of(Site(name="A", plot=point))
    assert (ground.hectares, ground.shape.bounds[::2]) == (pytest.approx(4, abs=0.02), (-180, 180))
    # Where the plot was cut is no border, so a narrow strip along the cut lies deep in it.
    strip = shapely.box(179.9999, -16.81, 180, -16.79)
    assert hectares_of(common_ground(HALVES, strip, 20)) == pytest.approx(0.236, abs=0.01)


def test_a_distant_speck_does_not_make_a_band_round_the_world():
    speck = mapping(shapely.box(-10, 0, -9.9999, 0.0001))["coordinates"]
    given = {
        "type": "MultiPolygon",
        "coordinates": [
            UNCUT["coordinates"],
            speck,
            mapping(shapely.box(10, 0, 10.0001, 0.0001))["coordinates"],
        ],
    }
    for plot in (given, clean_plot(given)):
        assert metres_outside(plot, None, -16.799, 30) > 1_000_000
        assert (
            metres_outside(plot, None, -16.799, -179.999) == metres_outside(plot, None, -16.799, 179.999) == 0
        )


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.floats(-0.004, 0.004), st.floats(-70, 70))
def test_an_uneven_plot_with_a_hole_agrees_with_the_plane(seed, east, north):
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 20, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(150, 300, (20, 1))
    flat, spot = shapely.Polygon(ring, [ring / 4]), shapely.Point(rng.uniform(-400, 400, 2))
    plane = pyproj.Proj(proj="laea", lon_0=180 + east, lat_0=north, ellps="WGS84")
    outline, position = shapely.transform(
        [flat, spot], lambda xy: np.column_stack(plane(*xy.T, inverse=True))
    )
    plot = clean_plot(mapping(outline))
    assert shape(clean_plot(plot)).equals_exact(shape(plot), 0)
    assert area_of(plot) == pytest.approx(flat.area / 10_000, rel=0.002)
    assert metres_outside(plot, None, position.y, position.x) == pytest.approx(flat.distance(spot), abs=0.5)
