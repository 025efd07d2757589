"""A forester's day with the capture app, and an inspector's checks, in a browser against real workers."""

import io
import itertools
import re
from contextlib import closing

import httpx
import pytest
import segno
from PIL import Image, ImageFilter, ImageOps
from playwright.sync_api import expect

from browsing import assert_accessible, browsing
from endgrain.basics.domain import Stage
from endgrain.simulate.chain import empty_scene, log_photos
from endgrain.simulate.leaves import write_leaves
from harness import SURFACE_STAGES, eventually
from phone import Lens, Signal, phone

LOGS = 20
TAGS = [f"K-{number:03}" for number in range(95, 95 + LOGS)]
HERE = (60.505, 15.505)


def square(south, west):
    ring = [[west + x / 100, south + y / 100] for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
    return {"type": "Polygon", "coordinates": [ring]}


def blurred(jpeg):
    Image.open(io.BytesIO(jpeg)).filter(ImageFilter.GaussianBlur(6)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def qr_code(text):
    segno.make_qr(text).save(file := io.BytesIO(), "png", scale=12)
    return file.getvalue()


@pytest.fixture
def signal(stack):
    with closing(Signal(stack.system().connect().settings.api_port)) as signal:
        yield signal


@pytest.fixture
def office(stack):
    settings = stack.system().connect().settings
    headers = {"Authorization": f"Bearer {settings.api_token}"}
    with httpx.Client(base_url=settings.api_url, headers=headers, timeout=60) as office:
        yield office


def test_twenty_photos_taken_offline_arrive_once_and_their_logs_are_attested(stack, office, signal, tmp_path):
    pairs = (
        dict(log_photos(1801, number, SURFACE_STAGES)) for number in itertools.count() if number % 5 != 4
    )
    logs = dict(zip(TAGS, pairs, strict=False))
    office.post("/api/organisations", json={"name": "Kettle growers"}).raise_for_status()
    for name, south in (("Bog side", 60.4), ("Kettle hill", 60.5)):
        office.patch(
            "/api/site", json={"name": name, "organisation": "Kettle growers", "plot": square(south, 15.5)}
        ).raise_for_status()

    codes = {}
    with browsing(signal.address) as desk:
        page = desk.new_page()
        page.goto("/phones")
        page.get_by_label("Your token").fill(office.headers["Authorization"].split()[1])
        page.keyboard.press("Enter")
        for name, role in (
            ("first phone", "forester"),
            ("spare phone", "forester"),
            ("gate phone", "inspector"),
        ):
            page.get_by_label("Person").fill(name)
            page.get_by_label("Job").select_option(role)
            page.get_by_label("Organisation").select_option("Kettle growers" * (role == "forester"))
            page.get_by_role("button", name="Show a QR code").click()
            expect(page.get_by_role("status")).to_contain_text(f"Let {name} scan")
            codes[name] = page.get_by_role("img", name="The QR code").screenshot()
        assert_accessible(page)

    lens = Lens(tmp_path / "camera.y4m")

    def enrol(page, name):
        lens.show(codes[name])
        page.get_by_role("button", name="Scan a QR code").click()
        page.get_by_role("button", name="Sign in this phone").click()
        expect(page.get_by_role("banner")).to_contain_text(name)

    take = lens.take
    with phone(signal.address, tmp_path / "forester", lens, *HERE) as page:
        page.goto("/capture/")
        assert_accessible(page)
        enrol(page, "first phone")
        expect(page.get_by_text("This app now opens with no signal")).to_be_visible()
        assert (
            page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")["installabilityErrors"]
            == []
        )
        signal.is_up = False
        page.reload()
        expect(page.get_by_label("Site")).to_have_value("Kettle hill")
        page.get_by_label("Delivery").fill("K-load")
        page.get_by_label("Count up").check()
        page.get_by_role("button", name="Scan", exact=True).click()
        lens.show(codes["spare phone"], page)  # which is no tag
        page.wait_for_timeout(1000)
        lens.show(qr_code(TAGS[0]))
        expect(page.get_by_label("Tag", exact=True)).to_have_value(TAGS[0])

        take(page, blurred(logs[TAGS[0]]["forest"]), "RetakeBlurred")
        assert_accessible(page)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_have_text("Take it again")
        page.get_by_label("A pile").check()
        take(page, blurred(logs[TAGS[0]]["forest"]), "RetakeEnds that are good enough: 0 of 1")
        page.get_by_role("button", name="Discard and retake").click()
        page.get_by_label("One end").check()
        for latitude, said in ((60.7, "You are outside the plot of Kettle hill"), (HERE[0], "Within the")):
            page.context.set_geolocation({"latitude": latitude, "longitude": HERE[1], "accuracy": 8})
            expect(page.get_by_text(said)).to_be_visible()
        for tag in TAGS[:-1]:
            take(page, logs[tag]["forest"], f"Good photo{tag}")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    with phone(signal.address, tmp_path / "forester", lens, *HERE) as page:
        page.add_init_script("delete window.ImageCapture")  # as on an older iPhone
        page.goto("/capture/")
        expect(page.get_by_text("Within the site's plot")).to_be_visible()
        take(page, logs[TAGS[-1]]["forest"], f"Good photo{TAGS[-1]}")
        expect(page.get_by_role("banner")).to_contain_text(f"No connectionWaiting: {LOGS}")
        assert signal.posts == []

        def until_signal_is_lost(*faults):
            signal.faults, signal.is_up = list(faults), True
            page.evaluate("dispatchEvent(new Event('online'))")
            eventually(lambda: not signal.is_up)

        until_signal_is_lost(None, "cut")
        until_signal_is_lost(None, "unanswered")
        expect(page.get_by_role("banner")).to_contain_text(f"Waiting: {LOGS - 2}")
        assert signal.posts[:2] == ["hashes", "photos"]

        # The truck outruns most of the photos, but not their hashes.
        files = [("files", (f"{tag} at the mill.jpg", log["sawmill"])) for tag, log in logs.items()]
        at_the_mill = office.post(
            "/api/photos", files=files, data={"stage": "sawmill", "delivery": "K-load"}
        ).raise_for_status()
        [token] = (each for each in office.get("/api/tokens").json() if each["name"] == "first phone")
        office.delete(f"/api/tokens/{token['id']}").raise_for_status()
        signal.is_up = True
        expect(page.get_by_role("button", name="Save a copy")).to_have_count(LOGS - 2)
        enrol(page, "spare phone")
        expect(page.get_by_text("Sent. 1 of 1 recorded")).to_have_count(LOGS, timeout=240_000)
        expect(page.get_by_role("banner")).to_contain_text("All sent")

    assert signal.posts.count("photos") == LOGS + 1  # only the one that was cut off went twice
    grower = {"name": "grower", "role": "supplier", "organisation": "Kettle growers"}
    as_grower = {"Authorization": f"Bearer {office.post('/api/tokens', json=grower).json()['secret']}"}
    for receipt in at_the_mill.json():
        eventually(lambda id=receipt["id"]: office.get(f"/api/photos/{id}").json()["status"] == "done")
    stored, cards = (
        office.get(path, headers=as_grower).json()["items"] for path in ("/api/photos", "/api/search")
    )
    assert sorted((each["tag"], each["status"]) for each in stored) == [(tag, "done") for tag in TAGS]
    assert sorted((card["tags"], card["stages"], card["origin_grade"]) for card in cards) == [
        ([tag], ["forest", "sawmill"], "attested") for tag in TAGS
    ]

    with phone(signal.address, tmp_path / "inspector", lens, *HERE) as page:
        page.goto("/capture/")
        enrol(page, "gate phone")
        take(page, logs[TAGS[3]]["sawmill"], "✓ Origin attestedKettle growers/Kettle hill")
        assert_accessible(page)
        page.get_by_role("button", name="Next photo").click()
        load = Image.new("RGB", (2048, 768))
        for left, picture in ((0, logs[TAGS[0]]["sawmill"]), (1024, next(pairs)["sawmill"])):
            load.paste(Image.open(io.BytesIO(picture)), (left, 0))
        load.save(file := io.BytesIO(), "PNG")
        take(page, file.getvalue(), "Of 2: 0 proven, 1 attested")
        expect(page.get_by_role("heading", level=3)).to_have_text(
            ["2. No known origin", "1. ✓ Origin attested"]
        )
        assert_accessible(page)


def test_a_forester_photographs_a_leaf_offline_for_the_site_that_they_stand_in(
    stack, office, signal, tmp_path
):
    folder, known, _ = write_leaves(tmp_path / "leaves", seed=0, photos=3)
    stack.run("leaf", "train", folder)
    office.patch("/api/site", json={"name": "Leaf dell", "plot": square(63.5, 15.5)}).raise_for_status()
    invitation = office.post("/phones", data={"name": "leaf phone", "role": "forester"}).raise_for_status()
    lens = Lens(tmp_path / "camera.y4m")
    with phone(signal.address, tmp_path / "forester", lens, 63.505, 15.505) as page:
        page.goto("/capture/" + re.search(r"#code=[\w-]+", invitation.text)[0])
        page.get_by_role("button", name="Sign in this phone").click()
        expect(page.get_by_label("Site")).to_have_value("Leaf dell")
        page.get_by_label("Tag", exact=True).fill("kept for the next end")
        page.get_by_label("A leaf").check()
        expect(page.locator("#verdict")).to_have_text("Put one leaf in the middle, and come close")
        signal.is_up = False
        lens.take(page, known.read_bytes(), "The leaf is keptLeaf dell")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        signal.faults, signal.is_up = ["unanswered"], True
        eventually(lambda: not signal.is_up)
        signal.is_up = True
        expect(page.locator("#photos")).to_contain_text("Sent. It is sawleaf.", timeout=120_000)
        expect(page.get_by_label("One end")).to_be_checked()
        expect(page.get_by_label("Tag", exact=True)).to_have_value("kept for the next end")
    assert [each["species"] for each in stack.json("leaf", "results", "--site", "Leaf dell")] == ["sawleaf"]


def sent(office, jpeg, stage, **claims):
    given = {"files": [("files", ("photo.jpg", jpeg))], "data": {"stage": stage, **claims}}
    [receipt] = office.post("/api/photos", **given).raise_for_status().json()
    eventually(lambda: office.get(f"/api/photos/{receipt['id']}").json()["status"] == "done")


def sign_in_inspector(office, page, name):
    invitation = office.post("/phones", data={"name": name, "role": "inspector"}).raise_for_status()
    page.goto("/capture/" + re.search(r"#code=[\w-]+", invitation.text)[0])
    page.get_by_role("button", name="Sign in this phone").click()
    expect(page.get_by_text("This app now opens with no signal")).to_be_visible()
    expect(page.locator("#verdict")).to_have_text("Photograph an end or a load")


def test_an_inspector_records_stumps_offline_and_learns_what_they_showed(stack, office, signal, tmp_path):
    early, late = (dict(log_photos(2602, number, (Stage.SAWMILL, Stage.STUMP))) for number in (1, 2))
    site, inside, outside = "Stump growers/<b>Fox wood", (62.505, 15.505), (62.7, 15.505)
    office.post("/api/organisations", json={"name": "Stump growers"}).raise_for_status()
    record = {"name": "<b>Fox wood", "organisation": "Stump growers", "plot": square(62.5, 15.5)}
    office.patch("/api/site", json=record).raise_for_status()
    overlapping = record | {"name": "A copy", "plot": square(62.508, 15.5)}
    office.patch("/api/site", json=overlapping).raise_for_status()
    sent(office, early["sawmill"], "sawmill")
    lens = Lens(tmp_path / "camera.y4m")

    with phone(signal.address, tmp_path / "inspector", lens, *inside) as page:
        sign_in_inspector(office, page, "stump phone")
        lens.take(page, early["sawmill"], "No known origin")
        signal.is_up = False
        page.get_by_label("Record a stump").check()
        expect(page.locator("#verdict")).to_have_text("Brush the stump, and stand over it")
        page.context.clear_permissions()
        page.context.grant_permissions(["camera"])
        page.reload()
        expect(page.locator("#place")).to_contain_text("No position yet")
        page.context.grant_permissions(["camera", "geolocation"])
        page.reload()
        for (latitude, longitude), accuracy, said, proposed in (
            (inside, 500, "only known to 500 m", site),
            (outside, 8, "You are in no plot", ""),
            ((62.509, 15.505), 9, "Position known to 9 m", ""),  # in both plots
            (inside, 8, "Within the site's plot", site),
        ):
            page.context.set_geolocation({"latitude": latitude, "longitude": longitude, "accuracy": accuracy})
            expect(page.locator("#place")).to_contain_text(said)
            expect(page.get_by_label("Site")).to_have_value(proposed)
        expect(page.locator("#claims input:visible")).to_have_count(1)

        lens.take(page, empty_scene(0), "No log end was found. Check the focus")
        expect(page.get_by_label("Look up an end")).to_be_disabled()
        page.get_by_role("button", name="Discard and retake").click()
        for log in (early, late):
            lens.take(page, log["stump"], "Good photo")
        expect(page.get_by_role("banner")).to_contain_text("No connectionWaiting: 2")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        signal.is_up = True
        rows, proved = page.locator("#photos li"), re.compile(rf"Sent. Proved its log: L-\w+ · {site}\.")
        expect(rows).to_contain_text(["Sent. Fits no log yet.", proved], timeout=120_000)
        assert "hashes" not in signal.posts
        sent(office, late["sawmill"], "sawmill")
        page.reload()
        expect(rows).to_contain_text([proved, proved])
        assert_accessible(page)

        page.get_by_label("Look up an end").check()
        lens.take(page, early["sawmill"], f"★ Origin proven{site}")
        expect(page.locator("#verdict")).to_have_class("verdict good")
        assert_accessible(page)

        page.get_by_label("Record a stump").check()
        ImageOps.mirror(Image.open(io.BytesIO(late["sawmill"]))).save(flipped := io.BytesIO(), "PNG")
        lens.take(page, flipped.getvalue(), "Good photo")
        expect(rows.first).to_contain_text("Sent. Waits for a person's review.", timeout=120_000)


def test_an_inspector_is_told_that_an_end_is_claimed_twice(stack, office, signal, tmp_path):
    views = dict(log_photos(2603, 1, SURFACE_STAGES))
    for site, jpeg in zip(("First claim", "Second claim"), views.values(), strict=True):
        sent(office, jpeg, "forest", site=site)
    lens = Lens(tmp_path / "camera.y4m")
    with phone(signal.address, tmp_path / "inspector", lens, *HERE) as page:
        sign_in_inspector(office, page, "yard phone")
        lens.take(page, views["sawmill"], "Claimed twiceTwo different sites claim this end.")
        expect(page.locator("#verdict")).to_have_class("verdict bad")
        assert_accessible(page)
