"""The geometry behind objections, with no server."""

import numpy as np
import pycountry
import pyproj
import pytest
import shapely
import shapely.affinity
from hypothesis import given, settings
from hypothesis import strategies as st

from endgrain.custody.land import countries
from endgrain.custody.land.ground import MOST_DRAWN_POINTS, common_ground, drawing_of, hectares_of
from endgrain.custody.land.polygon_files import MOST_PIECE_POINTS, read_polygons
from endgrain.custody.land.raster_files import read_raster
from endgrain.custody.land.tiles import Grid
from endgrain.custody.land.words import LayerKind
from land_maps import placed, polygon_file, raster_file

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)


def stand(rng, corners=30):
    """An uneven outline of about 15 ha, in metres."""
    angles, radii = np.linspace(0, 2 * np.pi, corners, endpoint=False), rng.uniform(150, 300, corners)
    return shapely.Polygon(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]))


def anywhere(shape, longitude, latitude):
    flat = pyproj.Proj(proj="laea", lon_0=longitude, lat_0=latitude, ellps="WGS84")
    return shapely.transform(shape, lambda points: np.column_stack(flat(*points.T, inverse=True)))


@seeded
@given(seeds, st.floats(-179, 179), st.floats(-70, 70), st.floats(0, 600))
def test_common_ground_agrees_with_the_plane_anywhere_on_earth(seed, longitude, latitude, apart):
    rng = np.random.default_rng(seed)
    flat = stand(rng), shapely.affinity.translate(stand(rng), apart)
    first, second = (anywhere(each, longitude, latitude) for each in flat)
    common, true = common_ground(first, second, 20), flat[0] & flat[1]
    assert (common is None) == (common_ground(second, first, 20) is None)
    if any((each.buffer(-23) & true).area > 40 for each in flat):
        assert hectares_of(common) == pytest.approx(true.area / 10_000, rel=0.005)
    if all((each.buffer(-17) & true).is_empty for each in flat):
        assert common is None


@seeded
@given(seeds, st.floats(-179, 179), st.floats(-70, 70))
def test_two_surveys_of_one_border_leave_only_a_sliver(seed, longitude, latitude):
    rng = np.random.default_rng(seed)
    border = np.column_stack([rng.uniform(-30, 30, 12), np.linspace(0, 1000, 12)])
    sides = [
        shapely.Polygon([*(border + rng.uniform(-6, 6, border.shape)), (far, 1000), (far, 0)])
        for far in (-300, 300)
    ]
    assert common_ground(*(anywhere(each, longitude, latitude) for each in sides), 20) is None


def test_narrow_strips_across_a_plot_are_no_sliver_and_nor_is_a_narrow_copy():
    strips = [shapely.box(0, y, 1000, y + 5) for y in range(50, 400, 50)]
    comb = placed(shapely.union_all([shapely.box(500, 0, 1500, 400), *strips]))
    assert common_ground(comb, placed(shapely.box(0, 0, 400, 400)), 20)
    assert common_ground(placed(strips[0]), placed(strips[0]), 20)


@seeded
@given(seeds, st.sampled_from([3006, 3035, 3857, "+proj=sinu +datum=WGS84"]))
def test_a_rasters_tiles_give_back_its_pixels(seed, crs):
    rng = np.random.default_rng(seed)
    values = (rng.random(rng.integers(1, 300, 2)) < 0.002).astype("uint8")
    values[-1, -1] = 1
    from_wgs84 = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    corner = from_wgs84.transform(15, 60)
    layer = read_raster(raster_file(values, 30, crs, corner), "a.tif", LayerKind.PROTECTED, None)
    grid = Grid(**layer.grid)
    land = shapely.union_all(
        [each for piece in layer.pieces for each in grid.polygons(piece.data, piece[:4])]
    )
    rows, columns = np.indices(values.shape) + 0.5
    centres = from_wgs84.transform(corner[0] + 30 * columns, corner[1] + 30 * rows, direction="INVERSE")
    assert (shapely.contains_xy(land, *centres) == values).all()


def test_a_detailed_outline_is_cut_into_pieces_of_the_same_land_and_drawn_lightly():
    holes = [shapely.Point(x, y).buffer(20) for x in range(-900, 900, 60) for y in range(-900, 900, 60)]
    reserve = shapely.Point(0, 0).buffer(3000, quad_segs=2000) - shapely.union_all(holes)
    pieces = shapely.from_wkb([each.data for each in read_polygons(polygon_file(reserve), "a.json").pieces])
    assert shapely.get_num_coordinates(pieces).max() <= MOST_PIECE_POINTS
    assert shapely.area(pieces).sum() == pytest.approx(placed(reserve).area)
    drawn = shapely.geometry.shape(drawing_of(placed(reserve)))
    assert shapely.get_num_coordinates(drawn) <= MOST_DRAWN_POINTS
    assert drawn.area == pytest.approx(placed(reserve).area, rel=0.05)


def test_every_country_has_an_outline():
    drawn = {code for code, outline in countries.outlines().items() if outline.is_valid and outline.area}
    assert drawn == {country.alpha_2 for country in pycountry.countries}


@pytest.mark.parametrize(
    ("place", "country", "latitude", "longitude", "found_in"),
    [
        ("Sandhamn, in the outer archipelago", "SE", 59.288, 18.912, None),
        ("Gotska Sandön", "SE", 58.37, 19.25, None),
        ("Haparanda, on the border", "SE", 65.835, 24.137, None),
        ("Tornio, across it", "FI", 65.848, 24.147, None),
        ("Åland as Finland", "FI", 60.2, 20.0, None),
        ("Åland as itself", "AX", 60.2, 20.0, None),
        ("French Guiana", "GF", 4.0, -53.0, None),
        ("Taveuni, at the 180th meridian", "FJ", -16.8, -179.95, None),
        ("Chukotka", "RU", 67.0, -177.0, None),
        ("Crimea", "UA", 44.8, 34.3, None),
        ("Karelia", "FI", 62.0, 33.0, ["RU"]),
        ("Paris", "GF", 48.85, 2.35, ["FR"]),
        ("Kongsvinger, near the border", "SE", 60.19, 12.0, ["NO"]),
        ("Lesotho, a hole in South Africa", "ZA", -29.5, 28.2, ["LS"]),
        ("The Bothnian Sea", "SE", 61.5, 19.3, []),
        ("No position at all", "SE", 0, 0, []),
    ],
)
def test_a_plot_is_in_its_country_or_else_where_the_map_says(place, country, latitude, longitude, found_in):
    outside = countries.outside_of(country, anywhere(shapely.box(0, 0, 300, 300), longitude, latitude))
    assert (countries.countries_under(outside) if outside else None) == found_in
