"""The console's forms in a real browser, as a supplier, a yard and the mill use them."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from browsing import assert_accessible
from console_use import console_page, secret_of, send, told, visit
from endgrain.db.access_tables import sessions
from trade import NORTH, SOUTH, answer


@pytest.fixture
def page(desk):
    with console_page(desk.backend) as page:
        yield page


def test_an_upload_outlasts_its_session_and_results_come_while_the_form_is_in_use(desk, trade, page):
    trade.site(trade.north, "Ridge", NORTH)
    visit(page, trade.north, "/photos")
    files = {"good.jpg": trade.picture("one", at=NORTH), "notes.jpg": b"text"}
    page.get_by_label("Photos", exact=True).set_input_files(
        [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in files.items()]
    )
    with desk.database.transaction() as connection:
        connection.execute(update(sessions).values(expires_at="2000-01-01"))
    send(page, None, "Upload", Harvest_site="Ridge")
    page.get_by_label("Your token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
    assert_accessible(page)

    held = []
    page.route("**/photos", lambda route: held.append(route), times=1)
    page.get_by_label("Your token").fill(secret_of(trade.north))
    with page.expect_request("**/photos"):
        page.keyboard.press("Enter")
    expect(page.get_by_role("progressbar", name="Sending")).to_be_visible()
    held[0].continue_()
    refusal = page.locator(".note.bad[data-notice]")
    expect(refusal).to_contain_text("1 photo is stored. notes.jpg is refused")

    page.get_by_label("Tag", exact=True).fill("half typ")
    trade.work()
    expect(page.get_by_role("row").filter(has_text="good.jpg")).to_contain_text("recorded at Ridge")
    page.keyboard.type("ed")
    expect(page.get_by_label("Tag", exact=True)).to_have_value("half typed")
    expect(refusal).to_be_visible()

    page.goto("/failed")
    send(page, None, "Clear")
    expect(page.get_by_text("Nothing has failed")).to_be_visible()
    page.goto("/")
    expect(page.locator(".tile", has_text="Failed photos").locator("b")).to_have_text("0")


def test_a_refusal_stands_beside_its_field_and_what_was_typed_stays(trade, page):
    trade.site(trade.mill, "Ridge", NORTH), trade.declare(trade.mill, "D-1")
    visit(page, trade.mill, "/site?name=Ridge")
    form = send(page, "Edit the site", "Save", Supplier="Björk AB", Country="Nowhere", Permitted_volume="-1")
    expect(form.get_by_label("Permitted volume")).to_have_accessible_description("Give 0 or more.")
    expect(form.get_by_label("Country")).to_be_focused()
    expect(form.get_by_label("Supplier")).to_have_value("Björk AB")
    expect(form).not_to_contain_text("Value error")
    assert_accessible(page)
    send(page, None, "Save", Country="Sweden", Permitted_volume="10")
    told(page, "Saved.")

    page.goto("/delivery?name=D-1")
    form = send(page, None, "Save", Declared_logs="A1\t0,45")
    expect(form.locator("label", has_text="Declared logs")).to_contain_text('Line 1 has "0,45" after its tag')
    send(page, None, "Save", Declared_logs="Tag\tVolume\nA1\t0,45\nA2\t1,2")
    told(page, "Saved.")
    declared = answer(trade.mill.get("/api/delivery?name=D-1"))["delivery"]["declared"]
    assert [(line["tag"], line["volume_m3"]) for line in declared] == [("A1", 0.45), ("A2", 1.2)]
    assert [site["name"] for site in answer(trade.mill.get("/api/sites"))["items"]] == ["Ridge"]

    page.evaluate("location = '/api/dossier?delivery=gone'")
    expect(page.locator(".note.bad[data-notice]")).to_contain_text("The file could not be made")
    assert page.url.endswith("/delivery?name=D-1")


def test_photos_and_records_are_corrected_a_truck_is_unloaded_and_flags_are_dismissed(trade, page):
    trade.site(trade.north, "Ridge", NORTH), trade.site(trade.north, "Slope", SOUTH)
    felled = trade.send(trade.north, "forest", "one", NORTH, site="Rigde", tag="1")
    trade.declare(trade.north, "D-1", "1", receiver="Kajen")
    received = trade.send(trade.yard, "yard", "one", delivery="D-1")

    visit(page, trade.north, f"/photos/{felled}")
    send(page, "Amend what was claimed", "Amend", Site="Ridge", Why="a typing error")
    told(page, "Nothing is changed yet. 1 change is a proposal")
    answer(trade.decide("accept", trade.yard))
    page.reload()
    expect(page.locator(".pill.good").first).to_have_text("traced to Ridge")
    send(page, "Withdraw this photo", "Withdraw", Why="the wrong log")
    told(page, "1 change is a proposal")
    assert trade.verdict(received) != ("none", "no_origin")
    answer(trade.decide("accept", trade.yard))
    visit(page, trade.mill, f"/photos/{felled}")
    assert trade.verdict(received) == ("none", "no_origin")
    send(page, "Restore this photo", "Restore", Why="it was the right one")
    told(page, "counts again")
    trade.work()
    visit(page, trade.north, "/site?name=Ridge")
    form = send(page, "Rename, merge or delete", "Rename", New_name="Slope", Why="its name on the map")
    expect(form.get_by_label("New name")).to_have_attribute("aria-invalid", "true")
    send(page, None, "Rename", New_name="North ridge")
    told(page, "Renamed.")
    assert trade.face(felled, trade.north)["note"] == "traced to North ridge"

    visit(page, trade.yard, "/delivery?name=D-1")
    send(page, None, "This truck is unloading now")
    told(page, "Its frames are counted")
    send(page, None, "The truck is empty")
    told(page, "The unloading has ended.")
    [unloading] = answer(trade.yard.get("/api/unloadings"))
    assert datetime.fromisoformat(unloading["until"]) <= datetime.now(UTC)

    strays = [trade.send(trade.mill, "sawmill", name) for name in ("two", "three")]
    visit(page, trade.mill, f"/photos/{felled}")
    send(page, "Erase this photo", "Erase", Why="a person is in it")
    told(page, "The photo is erased.")
    assert trade.mill.get(f"/api/photos/{felled}/original").status_code == 404
    page.get_by_role("main").get_by_role("link", name="History").click()
    page.get_by_label("Kind").select_option("corrections")
    send(page, None, "Show", Who="miller")
    expect(page.get_by_role("row")).to_have_count(3)  # the headings, the restoring and the erasing
    page.get_by_role("link", name="photo.jpg erased").click()
    expect(page.get_by_text("It has been erased.", exact=True)).to_be_visible()

    page.goto("/flags?flag=two_sites")
    expect(page.get_by_text("Nothing meets these filters")).to_be_visible()
    page.goto("/flags")
    page.get_by_label("Tick all").check()
    send(page, None, "Dismiss the ticked flags", Why="bought before endgrain")
    told(page, "2 flags are dismissed.")
    assert [trade.verdict(each) for each in strays] == [("none",)] * 2
