"""The Cameras page and its routes."""

import io
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import func, select, update

from browsing import assert_accessible
from console_use import console_page, send, told, visit
from endgrain.custody.history.audit import verify_history
from endgrain.db.camera_tables import camera_snapshots
from endgrain.db.tables import cameras
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.cameras import note_state, register_cameras
from endgrain.ingest.feeds.running import RunningFeed
from endgrain.ingest.snapshots import save_snapshot
from endgrain.monitoring import camera_reports
from trade import answer

MILL = {"stage": "sawmill", "site": "Mill", "time_zone": "UTC"}
BURST = Camera(**MILL, folder="/frames", burst=True)
MIDDLE = {"left": 0.25, "top": 0.1, "right": 0.75, "bottom": 0.9}
MARKUP = "<b id=injected>'%s"


def frame(red=0, size=(1600, 1200), **options):
    Image.new("RGB", size, (red, 90, 40)).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def listed(who):
    return {each["name"]: each for each in answer(who.get("/api/cameras"))}


def shown(who, name):
    return Image.open(io.BytesIO(who.get(listed(who)[name]["picture"]["url"]).content))


def mark(who, name, region, **more):
    return who.put("/api/cameras/region", json={"camera": name, "region": region}, **more)


def upload(trade, name, picture):
    photo = answer(trade.mill.post("/api/frames", params={"camera": name}, content=picture))["id"]
    trade.work()
    return photo


def test_each_state_has_its_advice_and_the_share_is_of_the_latest_photos(trade, monkeypatch):
    entries = {name: Camera(**MILL) for name in ("working", "waiting", "faulty")}
    entries["silent"] = Camera(**MILL, silent_seconds=1e-6)
    entries["switched_off"] = Camera(**MILL, silent_seconds=1e-6, enabled=False)
    trade.desk.change(register_cameras, entries)
    trade.desk.change(note_state, "faulty", None, "Mend it.")
    with trade.desk.database.transaction() as connection:  # as release 0.1.0 stored it
        old = MILL | {"silent_seconds": 600}
        connection.execute(update(cameras).where(cameras.c.name == "waiting").values(profile=old))
    good = trade.picture("one")
    for picture in (trade.picture("old"), good, good, trade.picture(), b"no picture"):
        upload(trade, "working", picture)
    monkeypatch.setattr(camera_reports, "RECENT_PHOTOS", 4)

    found = listed(trade.mill)
    assert {name: (each["state"], bool(each["advice"])) for name, each in found.items()} == {
        name: (name, name != "working") for name in entries
    }
    assert [found["working"]["recent"][key] for key in ("frames", "usable", "share")] == [3, 1, 1 / 3]
    assert (shown(trade.mill, "working").size, found["waiting"]["picture"]) == ((64, 48), None)
    refused = trade.mill.post("/api/frames", params={"camera": "switched_off"}, content=good)
    assert "enabled = true" in answer(refused, 409)["detail"]
    assert "switched off" in trade.mill.get("/").text

    trade.desk.change(register_cameras, {"unread": Camera(**MILL, stream="rtsp://camera.example")})
    trade.desk.change(note_state, "unread", datetime.now(UTC) - timedelta(minutes=1), None)
    assert listed(trade.mill)["unread"]["state"] == "waiting"


def test_a_snapshot_is_small_upright_and_seldom_made(trade):
    trade.desk.change(register_cameras, {"gate": BURST})
    feed, made = RunningFeed(trade.desk.backend, "gate", BURST), []
    (exif := Image.Exif())[0x0112] = 6  # turned by a quarter
    for _ in range(2):
        for red in (0, 200):
            feed.heard(lambda red=red: made.append(red) or frame(red, exif=exif))
        feed.report()
    picture = shown(trade.mill, "gate")
    assert (made, picture.size) == ([200], (600, 800))
    assert picture.getpixel((0, 0))[0] == pytest.approx(200, abs=5)


def test_an_erased_photo_leaves_no_picture_of_its_camera(trade):
    def snapshots():
        kept = select(camera_snapshots.c.camera).where(camera_snapshots.c.jpeg.is_not(None))
        return trade.desk.ask(lambda connection: connection.scalars(kept).all())

    def snap(name, data, seen_at=None):
        save_snapshot(trade.desk.database, name, "host", seen_at or datetime.now(UTC), data)

    trade.desk.change(register_cameras, dict.fromkeys(("gate", "same bytes", "other"), BURST))
    photo = upload(trade, "gate", picture := trade.picture("one"))
    snap("gate", frame()), snap("same bytes", picture), snap("other", frame()), snap("unlisted", frame())
    before = datetime.now(UTC)
    answer(trade.mill.post(f"/api/photos/{photo}/erase", json={"why": "a person", "keep_faces": False}))
    snap("gate", picture), snap("gate", frame(), before)
    assert (snapshots(), listed(trade.mill)["gate"]["picture"]) == (["other"], None)
    snap("gate", frame())
    assert shown(trade.mill, "gate").width == 800


def test_a_region_is_its_owners_is_recorded_and_outlasts_its_cameras_absence(trade):
    def register(**owners):
        entries = {name: Camera(**MILL, organisation=owner) for name, owner in owners.items()}
        trade.desk.change(register_cameras, entries)

    def regions():
        return {name: each["region"] for name, each in listed(trade.mill).items()}

    mill, yard = trade.mill, trade.yard
    register(gate="host", quay="Kajen")
    for name, owner in (("gate", "host"), ("quay", "Kajen")):
        save_snapshot(trade.desk.database, name, owner, datetime.now(UTC), frame())
    assert (list(listed(yard)), list(listed(trade.north)), shown(yard, "quay").width) == (["quay"], [], 800)
    assert yard.get(listed(mill)["gate"]["picture"]["url"]).status_code == 404
    assert [mark(*each, MIDDLE).status_code for each in ((yard, "gate"), (mill, "quay"))] == [404, 403]
    for wrong in ({"right": 0.25}, {"top": 0.95}, {"left": -0.1}, {"bottom": 2}, {"top": None}):
        answer(mark(yard, "quay", MIDDLE | wrong), 422)

    stale = {"Endgrain-Seen": yard.get("/api/cameras").headers["Endgrain-Seen"]}
    for _ in range(2):
        answer(mark(yard, "quay", MIDDLE))
    answer(mark(yard, "quay", None, headers=stale), 409)
    assert trade.desk.ask(lambda connection: connection.scalar(select(func.max(cameras.c.region)))) == [
        *MIDDLE.values()
    ]
    register(gate="Kajen", quay="host")
    assert (regions(), listed(yard)["gate"]["picture"]) == ({"gate": None, "quay": None}, None)
    for _ in range(2):
        register(quay="Kajen"), register(quay="Kajen")
        assert regions() == {"quay": MIDDLE}
        register()
    register(quay="Kajen")
    answer(mark(yard, "quay", None))
    register(), register(quay="Kajen")
    assert regions() == {"quay": None}

    entries = [
        each for each in answer(yard.get("/api/history"))["items"] if each["subject"] == "camera_regions"
    ]
    assert [(each["who"], each["row"]["region"]) for each in entries] == [
        ("yarder", None),
        ("yarder", [*MIDDLE.values()]),
    ]
    assert "Region of the camera quay cleared" in yard.get("/history").text
    assert "camera quay" not in trade.north.get("/history").text
    assert trade.desk.ask(verify_history) == []


def test_a_region_is_drawn_typed_and_cleared_in_a_browser(trade):
    def region():
        return listed(trade.mill)["gate"]["region"]

    def corners(*shares):
        box = card.get_by_role("img").bounding_box()
        return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]

    desk = trade.desk
    desk.change(
        register_cameras, {"gate": BURST, "quay": Camera(**MILL | {"site": MARKUP}, organisation="Kajen")}
    )
    with console_page(desk.backend) as page:
        page.clock.install()
        visit(page, trade.mill, "/")
        page.get_by_role("link", name="Pictures and regions").click()
        card = page.get_by_role("article", name="gate")
        expect(card).to_contain_text("No picture yet")
        expect(page.get_by_role("article", name="quay")).to_contain_text(MARKUP)
        page.get_by_text("Mark a region").click()
        card.get_by_label("Why").fill("the sorter's stop")

        save_snapshot(desk.database, "gate", "host", datetime.now(UTC), frame(size=(900, 1200)))
        desk.change(note_state, "gate", None, MARKUP)
        page.clock.fast_forward(5000)
        expect(card.locator(".note")).to_have_text(MARKUP)
        expect(card.get_by_role("img")).to_have_js_property("naturalWidth", 600)
        expect(card.get_by_label("Why")).to_have_value("the sorter's stop")
        start, end = corners((0.75, 0.9), (0.25, 0.1))
        page.mouse.move(*start), page.mouse.down(), page.mouse.move(*end), page.mouse.up()
        page.mouse.click(*start)  # a stray click changes nothing
        assert_accessible(page)
        card.get_by_role("button", name="Save the region").click()
        told(page, "The region of gate is saved.")
        assert region() == pytest.approx(MIDDLE, abs=0.01)

        page.set_viewport_size({"width": 360, "height": 1200})
        page.get_by_text("Change the region").click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        finger = page.context.new_cdp_session(page)
        for kind, (x, y) in zip(("Start", "Move"), corners((0.5, 0.5), (1.05, 1.05)), strict=True):
            finger.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}]}
            )
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(card.get_by_label("Bottom")).to_have_value("100")

        form = send(page, None, "Save the region", Left="60", Right="40", Top="0")
        expect(form).to_contain_text("Give more than the left edge.")
        send(page, None, "Save the region", Right="80.5")
        expect(card).to_contain_text("From 60 to 80.5 % across, and from 0 to 100 % down")
        assert region() == {"left": 0.6, "top": 0, "right": 0.805, "bottom": 1}
        page.get_by_text("Change the region").click()
        card.get_by_role("button", name="Clear the region").click()
        told(page, "The region of gate is cleared.")
        assert region() is None

    typed = {"camera": "gate", "left": 25, "top": 10, "right": 75, "bottom": 90}
    assert (trade.mill.post("/cameras/region", data=typed).status_code, region()) == (303, MIDDLE)
