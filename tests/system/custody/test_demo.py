"""The demo, and then a person's day on its data: real workers, the commands and a real browser."""

import csv
import io
import json
import os
import random
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import pytest
import schemathesis
from fastapi import FastAPI
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from PIL import Image, ImageOps
from playwright.sync_api import expect

from browsing import assert_accessible, browsing
from endgrain.cli.demo.chain import last_load
from endgrain.console.routes import ROUTERS
from endgrain.matching.policy import COPIED, FACING
from endgrain.simulate.chain import log_photos
from harness import SURFACE_STAGES, User

PLANTED = {
    "AB-203": ["two_sites"],
    "NR-191": ["two_sites"],
    "AB-204": ["two_deliveries"],
    "AB-205": ["outside_plot"],
    "AB-206": ["out_of_order"],
    "": ["no_origin", "reused_photo"],  # the mill's photos of a stray log, and of AB-207
}
EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", "5"))
MARKUP = "<img id=injected src=x>"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, no_outside_settings):
    """The demo's home, started again. `told` is what the demo said."""
    home = tmp_path_factory.mktemp("demo")
    told = (
        User(home, cameras_file=home / "a user's own, which must not be read")
        .run("demo", "--logs", "2", "--truck", "7")
        .stderr
    )
    user = User(home / "demo", vision_workers=1)
    user.told = told
    try:
        user.run("up", "--detach")
        yield user
    finally:
        user.run("down")


@pytest.fixture
def page(demo):
    """A browser that may reach nothing but the console, and whose scripts must not fail."""
    with browsing(demo.system().connect().settings.api_url) as browser:
        yield browser.pages[0]


def test_each_planted_case_is_flagged_and_the_honest_logs_are_not(demo):
    cards = demo.json("search")
    flagged = {}
    for card in (card for card in cards if card["flags"] and "D-1044" not in card["deliveries"]):
        tag = "".join(card["tags"])
        flagged[tag] = sorted([*flagged.get(tag, ()), *(flag["kind"] for flag in card["flags"])])
    assert flagged == PLANTED
    on_truck = [card for card in cards if "D-1044" in card["deliveries"]]
    assert [flag["kind"] for card in on_truck for flag in card["flags"]] == ["no_origin"]
    assert len(cards) - len(on_truck) == 15
    [trimmed] = demo.json("custody", "NR-101")
    assert trimmed["origin_grade"] == "proven"
    assert [each["stage"] for each in trimmed["sightings"]] == ["forest", "sawmill", "disc"]
    assert {"new_cut", "mirrored"} <= {link["relation"] for link in trimmed["links"]}
    [mixed] = demo.json("reconcile", "D-1042")
    assert mixed["counts"] == {
        "matched": 1,
        "missing": 1,
        "extra": 1,
        "other_site": 1,
        "review": 0,
        "flagged": 2,
    }
    assert demo.told.count(", 0 wrong.") == 2
    if "The leaves are left out" not in demo.told:  # their backbone is a download
        assert "sawleaf.jpg: sawleaf." in demo.told
        assert "stranger.jpg: an unknown species." in demo.told


def test_a_sellers_photos_attest_its_logs_and_the_mills_photo_of_a_stump_proves_one(demo):
    cards = demo.json("search", "--delivery", "D-1040")
    assert sorted(
        (card["tags"], card["stages"], card["origin_grade"], card["spot_check"]) for card in cards
    ) == [
        (["Simulated seller/BH-301"], ["forest", "sawmill"], "attested", None),
        (["Simulated seller/BH-302"], ["forest", "sawmill", "stump"], "proven", "proved"),
    ]
    assert "BH-301: origin attested." in demo.told
    assert "BH-302: origin proven." in demo.told
    [load] = demo.json("reconcile", "D-1040")
    assert [line["state"] for line in load["lines"]] == ["matched"] * 2


def test_the_demo_ends_with_a_signed_month_that_holds_every_load(demo, tmp_path):
    """It comes before the tests that change the records."""
    [closed] = demo.json("closing", "list")
    assert (closed["version"], closed["state"], closed["later_facts"]) == (1, "closed", 0)
    statement = demo.home / "answers" / f"statement-{closed['name']}.zip"
    [key] = demo.json("key")
    [checked] = User(tmp_path / "no server here").json("verify-dossier", statement, "--key", key["key"])
    assert checked["statement"]["fingerprint"] == closed["fingerprint"]
    with zipfile.ZipFile(statement) as archive:
        assert archive.read("statement.pdf").startswith(b"%PDF")
        signed = json.loads(archive.read("statement.json"))
    loads, total = signed["figures"]["by_delivery"], signed["figures"]["total"]
    assert [load["name"] for load in loads] == [
        "D-1041",
        "D-1042",
        "D-1043",
        "D-1044",
        "Simulated seller/D-1040",
    ]
    told, received = " ".join(demo.told.split()), total["received"]
    assert f"The month {closed['name']} is closed and signed." in told
    assert f"received {received['logs']} logs and {received['volume_m3']:.2f} m³" in told
    for grade in ("proven", "attested"):
        assert total["grades"][grade]["volume_m3"] > 0
        assert f"{total['grades'][grade]['volume_m3']:.2f} {grade}" in told
    assert f"Open matters that stand in it: {len(signed['open'])}." in told
    assert "Its statement verifies with the mill's key" in told


@pytest.mark.parametrize(("today", "last"), [(1, "02-28"), (8, "02-28"), (9, "03-09"), (31, "03-31")])
def test_the_loads_come_in_one_month_on_whatever_day_the_demo_runs(today, last):
    assert f"{last_load(datetime(2026, 3, today, tzinfo=UTC)):%m-%d}" == last


def test_the_truck_is_traced_counted_and_measured_and_two_clicks_give_it_another_scale(demo, page, tmp_path):
    [tally] = demo.json("tally", "--delivery", "D-1044", "--pictures", tmp_path)
    [truck] = tally["photos"]
    assert (tally["outcomes"]["traced"], tally["outcomes"]["new"], tally["declared"]) == (5, 1, 6)
    assert (truck["scaled_by"], tally["sizes"]["formula"]) == ("marker", "Huber")
    assert "5 of the pile's 6 logs found on the truck" in demo.told
    assert [path.name for path in tmp_path.iterdir()] == ["sawmill-D-1044-truck.answer.jpg"]

    page.goto(demo.run("console").stdout.strip() + "&back=/delivery%3Fname%3DD-1044")
    page.get_by_role("img", name=tally["sentence"]).click()
    page.get_by_text("Give the scale").click()
    expect(page.locator(".points svg[viewBox]")).to_have_count(1)
    picture = page.locator(".points img")
    picture.scroll_into_view_if_needed()
    shown = picture.evaluate("image => image.decode().then(() => image.width)")
    for share in (0.25, 0.75):
        picture.click(position={"x": share * shown, "y": 100})
    page.get_by_label("Between them").fill("5000")
    page.get_by_role("button", name="Measure").click()
    expect(page.get_by_text("Measured by a known length")).to_be_visible()
    [given] = page.request.get(f"/api/tally?photo={truck['id']}").json()["dimensions"].values()
    width = page.request.get(f"/api/photos/{truck['id']}/size").json()["width"]
    assert given["known_length"]["x2"] - given["known_length"]["x1"] == pytest.approx(width / 2, rel=0.02)
    [again] = demo.json("dimensions", truck["photo"], "--clear", "--length", "4.2")
    assert again["sizes"] == tally["sizes"]


def test_a_manager_uploads_finds_decides_undoes_and_takes_a_dossier(demo, page, tmp_path):
    forest, mill = tmp_path / f"{MARKUP}.jpg", tmp_path / "mill.jpg"
    for path, (_, jpeg) in zip((forest, mill), log_photos(77, 1, SURFACE_STAGES), strict=True):
        path.write_bytes(jpeg)
    page.goto("/photos")
    page.get_by_label("Your token").fill(
        demo.run("token", "create", "night shift", "--role", "manager").stdout.strip()
    )
    page.keyboard.press("Enter")
    page.wait_for_url("**/photos")
    display = page.context.new_page()
    display.goto("/line")

    page.bring_to_front()
    page.get_by_label("Photos", exact=True).set_input_files(forest)
    page.get_by_label("Stage").select_option("forest")
    page.get_by_label("Harvest site").fill(MARKUP)
    page.get_by_role("button", name="Upload").click()
    row = page.get_by_role("row").filter(has_text=forest.name)
    expect(row).to_contain_text(f"recorded at {MARKUP}")
    log = row.locator(".id").inner_text()
    expect(display.locator(".earlier .result").first).to_contain_text(f"Recorded {MARKUP} {log}")
    assert display.locator("#injected").count() == page.locator("#injected").count() == 0
    display.close()

    received = page.request.get("/api/status").json()["received"]
    page.get_by_role("link", name="Search by photo").click()
    page.get_by_label("Photo", exact=True).set_input_files(mill)
    page.get_by_role("button", name="Search").click(timeout=60_000)
    page.get_by_role("link", name=log).click()
    expect(page.locator(".head")).to_contain_text("1 sighting")
    page.go_back()
    expect(page.get_by_role("heading", name=f"It is {log}, from {MARKUP}")).to_be_visible()
    assert page.locator(".found img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    assert_accessible(page)
    assert page.request.get("/api/status").json()["received"] == received

    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("article")).to_have_count(2)
    doubt = page.get_by_role("article").filter(has_text="would join two harvest sites")
    doubt.get_by_label("Why", exact=True).fill("The same knot")
    page.keyboard.press("Enter")  # decides nothing
    doubt.get_by_role("button", name="Different logs").click()
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_role("article")).to_contain_text("one of them is a copy")
    expect(page.get_by_role("row").nth(1)).to_contain_text("night shift")
    page.get_by_text("Undo…").click()
    page.get_by_label("Why undo").fill("The wrong button")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("article")).to_have_count(2)
    assert [each["action"] for each in page.request.get("/api/reviews?limit=2").json()["items"]] == [
        "undo",
        "reject",
    ]

    page.goto("/logs?tag=NR-101")
    page.locator("a.id").click()
    assert (
        page.locator(".overlay").first.evaluate("image => image.decode().then(() => image.naturalWidth)")
        > 1000
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download dossier").click()
    dossier, key = tmp_path / "dossier.zip", page.request.get("/api/key").json()["key"]
    download.value.save_as(dossier)
    folders = [name.split("/")[0] for name in zipfile.ZipFile(dossier).namelist()]
    assert (folders.count("originals"), folders.count("evidence") >= 2) == (3, True)
    auditor = User(tmp_path / "no server here")
    assert "Not verified" in auditor.run("verify-dossier", dossier, status=3).stderr
    assert auditor.json("verify-dossier", dossier, "--key", key)[0]["signer_checked"]
    data = bytearray(dossier.read_bytes())
    data[random.Random(0).randrange(len(data))] ^= 1
    dossier.write_bytes(data)
    assert "has been changed" in auditor.run("verify-dossier", dossier, status=1).stderr
    assert not auditor.home.exists()


def test_a_link_signs_in_once_and_every_page_fits_a_phone_and_is_accessible(demo, page):
    link = demo.run("console").stdout.strip()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(link)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    paths = page.locator("nav a[href^='/']").evaluate_all("links => links.map(link => link.pathname)")
    log = page.locator("a.id").first.get_attribute("href")
    for path in {
        *paths,
        log,
        "/site?name=Alder brook",
        "/delivery?name=D-1042",
        "/tag?name=AB-201",
        "/supplier?name=Simulated seller",
        "/delivery?name=D-1044",
        "/photos/1",
        f"{log}/cut",
    }:
        assert page.goto(path).status == 200
        page.locator("main details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        # The reference repeats one card hundreds of times, which takes axe-core many seconds.
        page.locator(".shapes > :nth-child(n + 4), main > section ~ section ~ section").evaluate_all(
            "all => location.pathname == '/docs' && all.forEach(each => each.remove())"
        )
        assert_accessible(page)
    page.context.clear_cookies()
    assert page.goto(link).status == 401


def test_a_manager_maps_a_heading_in_a_preview_sees_the_totals_and_undoes_the_import(demo, page, tmp_path):
    note = tmp_path / "note.csv"
    note.write_bytes(
        "Leverantör;Björk AB\nDelivery;D-3000\nEtikett;Volym\nA1;0,5\nA2;0,75\n".encode("cp1252")
    )
    page.goto(demo.run("console").stdout.strip())
    page.goto("/import")
    page.get_by_label("File", exact=True).first.set_input_files(note)
    page.get_by_role("button", name="Preview deliveries").click()
    page.get_by_label("Meaning of Etikett").select_option("tag")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("row").filter(has_text="Delivery D-3000")).to_contain_text("2 (A1, A2), 1.25 m³")
    assert_accessible(page)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Deliveries")
    page.goto("/totals?by=supplier")
    expect(page.get_by_role("row").filter(has_text="Björk AB")).to_contain_text("1.25 m³")
    page.goto("/import")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("is undone")
    assert page.request.get("/api/delivery?name=D-3000").status == 404


def test_the_commands_import_decide_export_and_prove(demo, tmp_path):
    papers = tmp_path / "papers.csv"
    papers.write_text("Delivery;Tag;Date\r\nD-2000;AB-202;24.12.2026\r\n")
    assert demo.json("import", "deliveries", papers, "--who", "office")[0]["added"] == 1
    assert "office" in demo.run("history", "--limit", "1").stdout
    [doubt] = [each for each in demo.json("review", "list") if each["face"]["stage"] == "forest"]
    [done] = demo.json("review", "confirm", doubt["face"]["log"], "--why", "the same end")
    assert "Claimed by two sites" in demo.run("custody", doubt["face"]["log"]).stdout
    demo.run("review", "undo", done["id"], "--why", "not yet")
    photo = demo.home / "photos/sawmill/D-1042/AB-201.jpg"
    assert demo.json("search", "--photo", photo)[0]["candidates"][0]["log"]["tags"] == ["AB-201"]
    ImageOps.mirror(Image.open(photo)).save(facing := tmp_path / "facing.jpg")
    [found], [as_disc] = (demo.json("search", "--photo", facing, *more) for more in ((), ("--stage", "disc")))
    assert (found["verdict"], found["reason"], as_disc["reason"]) == ("review", FACING, COPIED)
    sheet = demo.run("export", "csv", "--delivery", "D-1041").stdout.removeprefix("\ufeff")
    assert {row["origin"] for row in csv.DictReader(io.StringIO(sheet))} == {"North ridge"}
    demo.run("dossier", tmp_path / "load.zip", "--delivery", "D-1041")
    assert "already exists" in demo.run("dossier", papers, "--delivery", "D-1041", status=1).stderr
    assert "another key" in demo.run("verify-dossier", tmp_path / "load.zip", "--key", "00", status=1).stderr
    assert demo.json("audit")[0]["problems"] == []


def test_schemathesis_finds_no_server_error(demo):
    """It comes last, because it fills the records with nonsense."""
    base, console, statuses = demo.system().connect().settings.api_url, FastAPI(), []
    [token] = demo.json("token", "create", "schemathesis", "--role", "admin")
    headers = {"Authorization": f"Bearer {token['secret']}"}
    for router in ROUTERS:
        console.include_router(router)

    def call(case):
        if "stream" in case.path:
            case.query = {**(case.query or {}), "seconds": 0}
        if f"/tokens/{token['id']}" not in case.formatted_path:
            response = case.call(base_url=base, headers=headers, timeout=120, allow_redirects=False)
            assert response.status_code < 500, case.as_curl_command()
            statuses.append(response.status_code)

    quickly = settings(
        max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    for document in (httpx.get(f"{base}/api/openapi.json", headers=headers).json(), console.openapi()):
        for methods in document["paths"].values():  # or its wrong inputs would mostly be wrong tokens
            for described in methods.values():
                described.pop("security", None)
        for operation in schemathesis.openapi.from_dict(document).get_all_operations():
            for mode in schemathesis.GenerationMode:
                with suppress(Unsatisfiable):  # a route without parameters has no wrong input
                    quickly(given(operation.ok().as_strategy(generation_mode=mode))(call))()
    assert sum(status < 400 for status in statuses) > 100
    assert statuses.count(401) < len(statuses) / 20
