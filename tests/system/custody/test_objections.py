import numpy as np
import pytest
import shapely
from shapely import Point, box
from sqlalchemy import update

from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.records import Parcel, Site
from endgrain.custody.land import layer_cover, overlaps
from endgrain.custody.land.layers import NewLayer, import_layer
from endgrain.custody.land.objections import objections_to
from endgrain.custody.registry.catalogue import save_sites
from endgrain.db.actors import Actor
from endgrain.db.custody_tables import sites
from land_maps import geojson, placed, polygon_file, raster_file, site

STAND = box(0, 0, 500, 400)


def found(desk, *asked):
    return [
        [(each.kind, each.site or each.layer, round(each.hectares, 1)) for each in own]
        for own in desk.ask(objections_to, asked)
    ]


def test_a_rivals_copy_objects_and_a_neighbour_or_the_sites_own_old_plot_does_not(desk, trade):
    desk.change(save_sites, [site("Nordskog/Ridge", STAND), Site(name="No plot")])
    for asked in (site("Nordskog/Ridge", box(0, 0, 600, 400)), site("Next", box(488, 0, 900, 400))):
        assert found(desk, asked) == [[]]
    assert (found(desk, Site(name="No plot")), found(desk)) == ([[]], [])

    [[copy]] = desk.ask(objections_to, [site("Sydvirke/Ridge", STAND)])
    assert (copy.share, copy.same_owner) == (1, False)
    assert (
        copy.model_dump()["detail"]
        == "It shares 20.0 ha (100%) with Nordskog/Ridge, which has another owner."
    )
    [[own]] = desk.ask(objections_to, [site("Nordskog/Slope", box(400, 0, 800, 400))])
    assert (own.share, own.same_owner) == (pytest.approx(0.25, abs=0.001), True)
    assert shapely.geometry.shape(own.geometry).hausdorff_distance(placed(box(400, 0, 500, 400))) < 1e-5


def test_proposed_plots_are_held_against_each_other_and_a_site_is_named_once(desk):
    desk.change(save_sites, [stored := site("A", STAND)])
    assert found(desk, stored, site("B", STAND), site("C", box(0, 0, 250, 400))) == [
        [("overlap", "B", 20), ("overlap", "C", 10)],
        [("overlap", "A", 20), ("overlap", "C", 10)],
        [("overlap", "A", 10), ("overlap", "B", 10)],
    ]


def test_ones_own_sites_cannot_crowd_a_rival_out_of_the_list(desk, trade):
    own = [site(f"Nordskog/{number}", STAND) for number in range(overlaps.MOST_OVERLAPS + 5)]
    desk.change(save_sites, [*own, site("Sydvirke/Ridge", STAND)])
    [listed] = found(desk, own[0])
    assert (len(listed), listed[0][1]) == (overlaps.MOST_OVERLAPS, "Sydvirke/Ridge")


def test_points_stand_for_their_circles(desk):
    parcels = [
        Parcel(plot=geojson(placed(Point(x, 5000))), area_ha=area) for x, area in ((0, 50), (9000, None))
    ]
    stored = [site("Small", Point(0, 0)), site("Wide", Point(5000, 0), area_ha=100)]
    desk.change(save_sites, [*stored, Site(name="Two", parcels=parcels)])
    asked = {
        "its neighbour": Point(200, 0),
        "in a stated circle": box(5400, 0, 5500, 100),
        "in a parcel's circle": box(-350, 5000, -250, 5100),
        "between parcels": box(4000, 5000, 4100, 5100),
    }
    assert found(desk, *(site(*each) for each in asked.items())) == [
        [],
        [("overlap", "Wide", 1)],
        [("overlap", "Two", 1)],
        [],
    ]
    assert found(desk, site("Copy", Point(0, 0))) == [[("overlap", "Small", 4)]]


def test_a_stored_plot_that_crosses_itself_is_still_found(desk):
    desk.change(save_sites, [site("Old", STAND)])
    crossed = geojson(placed(shapely.Polygon([(0, 0), (500, 400), (500, 0), (0, 400)])))
    desk.change(lambda connection: connection.execute(update(sites).values(plot=crossed)))
    assert found(desk, site("New", STAND)) == [[("overlap", "Old", 10)]]


@pytest.mark.parametrize("far", [box(0, 225_000, 5, 225_005), box(0, 0, 0.5, 225_000)], ids=["speck", "spur"])
def test_a_plot_cannot_reach_a_distant_photo_unseen(desk, far):
    [[objection]] = desk.ask(objections_to, [site("A", STAND | far)])
    assert objection.detail.startswith("It is 225 km across.")
    assert found(desk, site("A", STAND | box(0, 15_000, 500, 15_400))) == [[]]


def test_each_parcel_is_held_against_its_own_country(desk):
    def details(**fields):
        [objections] = desk.ask(objections_to, [Site(name="A", **fields)])
        return [each.detail for each in objections if each.kind != "far_flung"]

    here, norway, sea = (geojson(placed(box(x, 0, x + 500, 400))) for x in (0, -250_000, -750_000))
    assert details(country="SE", parcels=[Parcel(plot=here), Parcel(plot=norway, country="NO")]) == []
    assert details(country="SE", parcels=[Parcel(plot=here), Parcel(plot=norway)]) == [
        "It is said to lie in SE, but has 20.0 ha (50%) in NO."
    ]
    assert details(country="SE", plot=sea) == ["It is said to lie in SE, but has 19.7 ha (100%) at sea."]
    assert details(parcels=[Parcel(plot=here), Parcel(plot=norway, country="NO")]) == [
        "It names no country for 20.0 ha (50%). The map puts that in SE."
    ]


@pytest.mark.parametrize(
    "plot",
    [box(-180, -90, 180, 90), box(14, 60, 16, 61), box(0, 89.5, 90, 90), Point(180, 90), Point(15, 60)],
)
def test_a_vast_plot_objects_wherever_it_is(desk, plot):
    loss = raster_file(np.ones((300, 300), "uint8"))
    import_layer(desk.database, loss, "loss.tif", NewLayer(kind="forest_loss"), "manager")
    desk.change(save_sites, [site("Honest", STAND), Site(name="Stored", plot=geojson(plot), area_ha=1e6)])
    [[first, *others]] = desk.ask(
        objections_to, [Site(name="A", plot=geojson(plot), area_ha=1e6, country="SE")]
    )
    assert (first.kind, first.limit_ha) == ("very_large", 10_000)
    assert "Stored" in {each.site for each in others}


def test_a_layer_of_polygons_counts_ground_once_and_spares_a_plot_beside_it(desk):
    reserves = polygon_file(box(400, 0, 1000, 400), box(450, 0, 1000, 400))
    import_layer(desk.database, reserves, "Reserves.geojson", NewLayer(kind="protected"), "manager")
    [[inside], beside] = desk.ask(objections_to, [site("A", STAND), site("B", box(995, 0, 1500, 400))])
    assert (inside.detail, beside) == ("It has 4.0 ha (20%) in the protected areas of Reserves.", [])


def test_a_raster_counts_late_loss_across_its_tiles_and_not_nodata(desk):
    years = np.zeros((600, 600), "uint8")
    years[330:360, 240:270], years[:40, :50], years[100:140, :50], years[210, 10] = 22, 20, 255, 24
    asked = NewLayer(kind="forest_loss", name="Loss", least_value=21)
    import_layer(desk.database, raster_file(years, nodata=255), "a.tif", asked, "manager")
    plots = [box(2000, 3000, 3000, 4000), STAND, box(0, 1000, 500, 1400), box(0, 2000, 500, 2400)]
    objections = desk.ask(objections_to, [site(str(number), each) for number, each in enumerate(plots)])
    assert [[round(each.hectares, 2) for each in own] for own in objections] == [[9.01], [], [], [0.01]]


def test_a_plot_inside_one_coarse_pixel_is_found(desk):
    coarse = raster_file(np.ones((2, 2), "float32"), 0.5, 4326, (14.6, 59.6))
    import_layer(desk.database, coarse, "Parks.tif", NewLayer(kind="protected"), "manager")
    assert found(desk, site("A", STAND)) == [[("layer", "Parks", 20)]]


def test_too_much_to_measure_is_said_and_hides_nothing(desk, monkeypatch):
    monkeypatch.setattr(layer_cover, "MOST_MEASURED_POINTS", 5)
    reserves = polygon_file(box(495, 0, 900, 400), box(100, 100, 200, 200), box(300, 100, 400, 200))
    import_layer(desk.database, reserves, "R.json", NewLayer(kind="protected"), "manager")
    [[objection]] = desk.ask(objections_to, [site("A", STAND)])
    assert objection.detail == "It has at least 1.0 ha (5%) in the protected areas of R."


def test_only_the_host_may_ask(desk):
    supplier = desk.database.acting_as(Actor("norther", "Nordskog"))
    with supplier.transaction() as connection, pytest.raises(Forbidden):
        objections_to(connection, [site("A", STAND)])
