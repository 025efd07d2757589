import io

import numpy as np
import pyogrio.raw
import pytest
import shapely
from PIL import Image
from shapely import box
from sqlalchemy import func, select
from sqlalchemy.exc import ProgrammingError

from browsing import assert_accessible, browsing, serving
from endgrain.console.service import create_app
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.land import layers, polygon_files, raster_files
from endgrain.custody.land.objections import objections_to
from endgrain.db.actors import Actor
from endgrain.db.land_tables import layer_pieces, map_layers
from land_maps import ORIGIN, polygon_file, raster_file, site
from trade import answer

STAND = box(0, 0, 500, 400)


def send(who, data, file="map.tif", kind="forest_loss", **fields):
    return who.post("/api/layers", files={"file": (file, data)}, data={"kind": kind, **fields})


def values(*each, dtype="uint16", **options):
    return raster_file(np.array([each], dtype), **options)


def touched(desk):
    return [each.layer for each in desk.ask(objections_to, [site("A", STAND)])[0]]


def test_a_layer_is_imported_replaced_and_removed_and_the_history_tells(desk, client):
    manager = client("manager")
    first = answer(send(manager, polygon_file(STAND, shapely.Point(0, 0)), "Parks.geojson", "protected"), 201)
    assert (first["name"], first["polygons"], first["replaced"], touched(desk)) == (
        "Parks",
        1,
        False,
        ["Parks"],
    )
    assert first["notes"] == ["Features that are not polygons are left out: 1 of 2."]
    assert (send(manager, b"II*\0", name="Parks").status_code, touched(desk)) == (400, ["Parks"])

    second = answer(send(manager, values(0, 1, corner=ORIGIN + 9000), name=" parks "), 201)
    assert (second["replaced"], second["polygons"], touched(desk)) == (True, None, [])
    assert [each["kind"] for each in answer(manager.get("/api/layers"))] == ["forest_loss"]
    assert answer(manager.get("/api/audit"))["problems"] == []

    removal = {"name": "PARKS", "why": "outdated"}
    assert [manager.post("/api/layers/remove", json=removal).status_code for _ in range(2)] == [200, 404]
    assert desk.ask(lambda connection: connection.scalar(select(func.count()).select_from(layer_pieces))) == 0
    entries = answer(manager.get("/api/history", params={"topic": "records"}))["items"]
    assert [(each["change"], each["who"], each["why"]) for each in entries] == [
        ("delete", "manager", "outdated"),
        ("update", "manager", None),
        ("insert", "manager", None),
    ]
    assert "Map layer Parks added" in manager.get("/history").text
    assert answer(manager.get("/api/audit"))["problems"] == []


def test_the_least_value_is_only_assumed_where_the_values_leave_no_doubt(client):
    manager = client("manager")
    for data, fields, expected in [
        (values(0, 2001, 2020, 2021, 2024), {}, (2, 2021)),
        (values(0, 1, 1), {}, (2, 1)),
        (values(1, 9999, nodata=9999), {}, (1, 1)),
        (values(np.nan, -9999, 1, dtype="float32"), {}, (1, 1)),
        (values(0, 1, 20, 21, 24), {"least_value": "21"}, (2, 21)),
        (values(0, 3, 7, 2005), {"kind": "protected"}, (3, 3)),
    ]:
        layer = answer(send(manager, data, **fields), 201)
        assert (layer["pixels"], layer["least_value"]) == expected
    for data, fields, cause in [
        (values(0, 1, 24), {}, "values from 1 to 24, which may be years since 2000"),
        (values(0, 15), {}, "Give the least value that counts"),
        (values(2001, 2024), {"least_value": "21"}, "must be a whole year"),
        (values(1, 24), {"least_value": "2021"}, "no pixel counts: its values run from 1 to 24"),
        (values(0, 0), {}, "no value above 0"),
    ]:
        assert cause in answer(send(manager, data, **fields), 400)["detail"]


def test_a_bad_or_oversized_file_is_refused_with_its_cause(client, monkeypatch):
    def refusal(data, file="map.tif", **fields):
        return answer(send(manager, data, file, **fields), 400)["detail"]

    manager, plain, whole = client("manager"), io.BytesIO(), raster_file(np.ones((400, 400), "uint8"))
    Image.new("L", (4, 4), 1).save(plain, "TIFF")
    assert "does not say where it lies" in refusal(plain.getvalue())
    assert "damaged or cut short" in refusal(whole[: len(whole) // 2])
    assert "it has 3 bands" in refusal(raster_file(np.ones((3, 4, 4), "uint8")))
    assert "outside its coordinate system" in refusal(values(1, crs=4326))
    assert "is not a GeoTIFF" in refusal(b"text")
    assert "is not GeoJSON" in refusal(b"", "map.json")
    assert "holds no polygon" in refusal(polygon_file(shapely.Point(0, 0)), "map.json")
    assert "not in WGS84" in refusal(shapely.to_geojson(STAND).encode(), "map.json")
    assert "Only a GeoTIFF" in refusal(polygon_file(STAND), "map.json", least_value="21")
    assert "cannot give the layer its name" in refusal(whole, "a" * 300 + ".tif")
    assert send(manager, whole, least_value="nan").status_code == 422
    monkeypatch.setattr(raster_files, "MOST_PIXELS", 1000)
    assert "400 by 400 pixels" in refusal(whole)
    monkeypatch.setattr(polygon_files, "LARGEST_FILE", 10)
    assert "Cut out the part" in refusal(polygon_file(STAND), "map.json")
    monkeypatch.setattr(layers, "LARGEST_LAYER_FILE", 10)
    assert "Cut out the part" in refusal(whole)
    assert answer(manager.get("/api/layers")) == []


def test_other_organisations_neither_read_nor_change_layers(desk, trade):
    answer(send(trade.mill, values(1), name="Secret map"), 201)
    for other in (trade.north, trade.yard):
        removal = other.post("/api/layers/remove", json={"name": "Secret map", "why": "mine"})
        answers = [other.get("/api/layers"), other.get("/layers"), send(other, values(1)), removal]
        assert {each.status_code for each in answers} == {403}
        assert "Secret map" not in other.get("/api/history").text
        assert "/layers" not in other.get("/sites").text
    supplier = desk.database.acting_as(Actor("norther", "Nordskog"))
    with pytest.raises(Forbidden):
        layers.remove_layer(supplier, "Secret map", "norther", "mine")
    with supplier.snapshot() as connection, pytest.raises(ProgrammingError):
        connection.execute(select(map_layers))


def test_the_commands_read_a_shapefile_in_a_national_grid_and_a_backup_holds_it(user, tmp_path):
    shapes = shapely.to_wkb([shapely.transform(STAND, lambda points: points + ORIGIN)])
    pyogrio.raw.write(tmp_path / "Parks.shp", shapes, [], [], geometry_type="Polygon", crs="EPSG:3006")
    user.run("up", "--detach")
    [layer] = user.json("layer", "import", tmp_path / "Parks.shp", "--kind", "protected")
    assert (layer["name"], layer["form"]) == ("Parks", "Shapefile in SWEREF99 TM")
    user.run("backup", tmp_path / "backup")
    user.run("layer", "remove", "parks", "--why", "outdated")
    assert user.json("layer", "list") == []
    user.run("down")
    restored = type(user)(tmp_path / "restored", vision_workers=1)
    try:
        restored.run("restore", tmp_path / "backup")
        restored.run("up", "--detach")
        assert "polygons: 1" in restored.run("layer", "list").stdout
        database = restored.system().connect().database
        with database.snapshot() as connection:
            assert [each.layer for each in objections_to(connection, [site("A", STAND)])[0]] == ["Parks"]
        database.engine.dispose()
    finally:
        restored.run("down")


def test_the_page_imports_and_removes_a_layer_whose_name_stays_text(desk, tmp_path):
    name = "<b id=injected>{{7*7}}%s"
    (tmp_path / "loss.tif").write_bytes(values(1, 24))
    with serving(lambda _: create_app(desk.backend)) as base, browsing(base) as context:
        page = context.new_page()
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto("/sites")
        page.get_by_label("Your token").fill(desk.token("manager").secret)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Map layers").click()
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "loss.tif")
        page.get_by_label("Kind").select_option("forest_loss")
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Import the layer").click()
        page.get_by_text("which may be years since 2000").wait_for()
        page.get_by_label("Least value").fill("21")
        page.get_by_role("button", name="Import the layer").click()
        page.get_by_text(f"The layer {name} is imported.").wait_for()
        assert "Pixels: 1, with values from 21 to 24" in page.inner_text("table")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_text("Remove…").click()
        assert_accessible(page)
        page.get_by_label("Why").fill("a trial")
        page.get_by_role("button", name="Remove", exact=True).click()
        page.get_by_text("No layers yet").wait_for()
