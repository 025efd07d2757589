"""Awkward files, all the way from the command and the API to the answers."""

import io
import json
import zipfile

import numpy as np
import pytest
import shapely
import xlsxwriter
from alembic import command
from alembic.script import ScriptDirectory
from PIL import Image
from sqlalchemy import insert, select, update

from browsing import assert_accessible, browsing, serving
from endgrain.console.service import create_app
from endgrain.custody.answers.papers import site_named
from endgrain.custody.common.records import Site
from endgrain.custody.land.objections import objections_to
from endgrain.custody.linking.ledger import Ledger
from endgrain.custody.proof.dossier.packing import write_dossier
from endgrain.db.custody_tables import names, sites
from endgrain.db.migrate import alembic_config
from endgrain.db.tables import photos
from endgrain.ingest.cameras import Profile, receive_frame, register_cameras
from land_maps import geojson, raster_file
from trade import answer

UNCUT = geojson(shapely.box(179.998, -16.8, -179.998, -16.798))


def imported(who, kind, name, data, status=200):
    return answer(who.post("/api/imports", data={"kind": kind}, files={"file": (name, data)}), status)


def date_line(desk, is_from_old_release):
    feature = {"type": "Feature", "properties": {"name": "Date line", "country": "FJ"}, "geometry": UNCUT}
    desk.load("sites", json.dumps(feature), "a.geojson")
    if is_from_old_release:
        desk.change(lambda connection: connection.execute(update(sites).values(plot=UNCUT)))
    return desk.ask(site_named, "Date line")


@pytest.mark.parametrize("is_from_old_release", [False, True])
def test_a_plot_across_the_date_line_holds_its_own_land_and_no_other(desk, client, is_from_old_release):
    site, manager = date_line(desk, is_from_old_release), client("manager")
    seen = [
        desk.see("forest", site="Date line", latitude=-16.799, longitude=x) for x in (179.999, -179.999, 30)
    ]
    assert [desk.flags(face) for face in seen] == [set(), set(), {"outside_plot"}]
    assert answer(manager.get("/api/site?name=Date line"))["site"]["name"] == "Date line"
    for east in (179.999, -179.999):
        near = desk.ask(lambda connection, east=east: Ledger(connection, [], []).sites_near((-16.799, east)))
        assert [row.name for row in near] == ["Date line"]

    def against(west, east):
        rival = Site(name="Rival", plot=geojson(shapely.box(west, -16.8, east, -16.798)), country="FJ")
        return {
            each.site: round(each.hectares, 1) for each in desk.ask(objections_to, [rival])[0] if each.site
        }

    assert (against(-179.9995, -179.9985), against(30, 30.001)) == ({"Date line": 2.4}, {})
    layers = {
        "park.geojson": json.dumps(geojson(shapely.box(179.999, -16.9, -179.999, -16.7))).encode(),
        "far.geojson": json.dumps(geojson(shapely.box(30, -16.9, 31, -16.7))).encode(),
        "raster.tif": raster_file(np.ones((200, 200), "uint8"), crs=32760, corner=(818_800, 8_139_300)),
    }
    for name, data in layers.items():
        answer(manager.post("/api/layers", files={"file": (name, data)}, data={"kind": "protected"}), 201)
    [found] = desk.ask(objections_to, [site])
    assert [(each.layer, round(each.hectares, 1)) for each in found] == [("park", 4.7), ("raster", 9.4)]


def test_the_map_draws_a_plot_across_the_date_line_in_one_place(desk):
    date_line(desk, False)
    desk.see("forest", site="Date line", latitude=-16.799, longitude=-179.999)
    with serving(lambda _: create_app(desk.backend)) as base, browsing(base) as browser:
        browser.request.post("/sign-in", form={"token": desk.token("manager").secret})
        page = browser.pages[0]
        page.goto("/site?name=Date line")
        plot, dot = (
            page.locator(f".map {each}").bounding_box() for each in ("path.leaflet-interactive", ".dot")
        )
        assert plot["width"] / plot["height"] == pytest.approx(1.9, abs=0.1)
        assert plot["x"] + plot["width"] / 2 < dot["x"] < plot["x"] + plot["width"]
        assert_accessible(page)


def test_the_later_pages_of_a_tiff_are_told_of_however_it_comes(desk, client, run, tmp_path):
    def tiff(shade):
        first, *rest = (Image.new("RGB", (64, 64), (shade, page, 0)) for page in range(3))
        first.save(out := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
        return out.getvalue()

    told = "2 of the file's 3 pages were not read"
    (tmp_path / "a.tif").write_bytes(tiff(1))
    first, later = run("ingest", tmp_path / "a.tif", "--stage", "forest", "--json")
    assert (first["status"], later["status"], told in later["reason"]) == ("pending", "rejected", True)
    sent = client("manager").post(
        "/api/photos", data={"stage": "forest"}, files={"files": ("b.tif", tiff(2))}
    )
    [receipt] = answer(sent, 202)
    assert (receipt["status"], told in receipt["reason"]) == ("pending", True)
    desk.change(register_cameras, {"gate": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    receive_frame(desk.backend, "gate", tiff(3), "c.tif", None, None)
    refusals = select(photos.c.camera).where(photos.c.reason.startswith(told)).order_by(photos.c.id)
    assert desk.ask(lambda connection: connection.scalars(refusals).all()) == [None, None, "gate"]


def test_a_survey_export_gives_its_position_and_names_its_other_columns(desk, run, tmp_path):
    (tmp_path / "end.png").write_bytes(desk.picture())
    (tmp_path / "manifest.csv").write_text(
        "photo;_gps_latitude;_gps_longitude;_index\nend.png;60.001;15.002;1\n"
    )
    assert "are not read: _index." in run("ingest", tmp_path, "--stage", "forest")
    place = select(photos.c.latitude, photos.c.longitude)
    assert desk.ask(lambda connection: connection.execute(place).all()) == [(60.001, 15.002)]


def test_a_workbooks_shown_tags_are_declared_and_its_empty_formulas_refused(desk, client, run, tmp_path):
    for name, tag in (("zeros.xlsx", 123), ("formula.xlsx", "=122+1")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["Delivery", "Tag"])
            sheet.write_row(1, 0, ["D-1", tag], book.add_format({"num_format": "000000"}))
    run("import", "deliveries", tmp_path / "zeros.xlsx")
    manager = client("manager")
    assert '"000123"' in manager.get("/api/delivery?name=D-1").text
    refusal = imported(manager, "deliveries", "a.xlsx", (tmp_path / "formula.xlsx").read_bytes(), 400)
    assert "never calculated" in refusal["detail"]


def test_no_mark_turns_the_text_of_a_report_or_a_page(desk, client):
    name = "غابة 12"
    desk.load("deliveries", f"Delivery,Tag,Site\n\u202eD-1,T\u200e1,{name}")
    forest = desk.see("forest", site=f"\u202b{name}", name="a\u202egpj.png")
    desk.see("sawmill", [forest], delivery="D-1", name="b\u2067.png")
    write_dossier(desk.backend, out := io.BytesIO(), "audi\u202etor", delivery="D-1")
    report = zipfile.ZipFile(out).read("report.html").decode()
    page = client("manager").get(f"/logs/{desk.log(forest)}").text
    assert (f"<bdi>{name}</bdi>" in report, name in page, "agpj.png" in page) == (True, True, True)
    assert not set(report + page) & set("\u202b\u202e\u2067\u200e")


def test_a_name_that_was_stored_with_a_mark_is_still_found(desk, client):
    def store_as_before(connection):
        config = alembic_config(connection)
        command.stamp(config, ScriptDirectory.from_config(config).get_revision("0021").down_revision)
        connection.execute(insert(sites).values(name="Ridge\u200e"))
        connection.execute(insert(names).values(kind="site", name="Ridge\u200e", folded="ridge\u200e"))
        command.upgrade(config, "0021")
        command.stamp(config, "head")

    desk.change(store_as_before)
    assert desk.load("sites", "site,permit\nRidge\u200e,P-1").changed == 1
    assert answer(client("manager").get("/api/site?name=Ridge"))["site"]["permit"] == "P-1"
