"""Plots, proposals, stumps and grades in a real browser, as a manager and as a supplier."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from browsing import assert_accessible
from console_use import console_page, send, told, visit
from endgrain.api import logs
from endgrain.custody.answers.marked import legend_of
from endgrain.custody.answers.results import photos_numbered
from trade import NORTH, SOUTH, answer, plot

MARKUP = "<b id=injected>'%s"
WEST, EAST, WIDER = (60.002, 14.0), (60.002, 16.0), (60.004, 15.008)


@pytest.fixture
def page(desk):
    with console_page(desk.backend) as page:
        yield page


def assert_usable(page):
    """Also at a phone's width, and with every user's text as text."""
    assert_accessible(page)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
    assert page.locator("#injected").count() == 0
    page.set_viewport_size({"width": 1280, "height": 720})


def waiting(trade):
    return {each["site"]["name"]: each for each in answer(trade.mill.get("/api/plots/waiting"))["items"]}


def received_load(trade, **papers):
    trade.site(trade.north, "Ridge", NORTH, permit="A 1", permit_volume_m3=100)
    felled = trade.send(trade.north, "forest", "one", NORTH, site="Ridge", tag="1")
    trade.declare(trade.north, "D-1", "1", site="Ridge", claim="FSC Mix", **papers)
    receiver = trade.yard if papers else trade.mill
    return felled, trade.send(receiver, "yard", "one", delivery="D-1")


def test_a_manager_approves_the_plain_plots_together_and_an_opposed_one_only_by_itself(trade, page):
    trade.site(trade.north, "Ridge", NORTH, permit="A 1", permit_volume_m3=100)
    trade.site(trade.north, "Ridge", WIDER, approved=False, permit_volume_m3=900, why=MARKUP)
    trade.site(trade.north, "West", WEST, approved=False)
    trade.site(trade.south, "East", EAST, approved=False)
    trade.site(trade.south, MARKUP, (60.001, 15.002), approved=False)

    visit(page, trade.mill, "/")
    expect(page.locator(".tile", has_text="Proposals")).to_contain_text("4 are plots")
    page.get_by_role("link", name="Proposals 4", exact=True).click()
    expect(page.get_by_role("checkbox")).to_have_count(0)  # a plot is decided beside its map
    assert_usable(page)
    page.get_by_role("link", name="See the plots").click()
    changed = page.get_by_role("article").filter(has=page.get_by_role("heading", name="Ridge"))
    expect(changed).to_contain_text("100 m³ → 900 m³")
    expect(changed).to_contain_text(f"with Sydvirke/{MARKUP}, which has another owner")
    for drawn in ("given", "before", "opposed"):
        expect(changed.locator(f"path.{drawn}")).to_be_visible()
    assert_usable(page)

    form = send(page, None, "Approve the ticked plots", Why="seen on the map")
    expect(form).to_contain_text("Tick the plots to approve.")
    page.get_by_label("Tick all new plots that nothing speaks against (2)").check()
    trade.site(trade.south, "Late", WEST, approved=False)
    send(page, None, "Approve the ticked plots")
    expect(form).to_contain_text("something now speaks against Nordskog/West")
    assert len(waiting(trade)) == 5

    page.reload()
    page.get_by_label("Tick all").check()
    send(page, None, "Approve the ticked plots", Why="seen on the map")
    told(page, "1 plot is approved.")
    page.get_by_label("Approve Nordskog/Ridge in spite of this").check()
    trade.site(trade.north, "Ridge", WIDER, approved=False, permit_volume_m3=9000)
    expect(send(page, None, "Approve the ticked plots", Why="fine")).to_contain_text("has changed since")

    page.reload()
    send(page, "Refuse the change…", "Refuse", Why_not="it is the neighbour's land")
    told(page, "1 proposal is refused.")
    page.get_by_label("Approve Nordskog/West in spite of this").check()
    send(page, None, "Approve the ticked plots", Why="it came first")
    told(page, "1 plot is approved.")
    assert set(waiting(trade)) == {f"Sydvirke/{MARKUP}", "Sydvirke/Late"}
    visit(page, trade.north, "/site?name=Ridge")
    expect(page.locator("#proposals")).to_contain_text("it is the neighbour's land")


def test_the_waiting_plots_are_paged_and_two_proposals_are_held_against_each_other(trade, client):
    for who, name, position in ((trade.north, "A", NORTH), (trade.south, "B", SOUTH)):
        trade.site(who, name, position)
        trade.site(who, name, WEST, approved=False)
    trade.site(trade.mill, "Own", EAST)
    first = answer(client("auditor").get("/api/plots/waiting", params={"limit": 1}))
    [item] = first["items"]
    assert (item["site"]["plot"]["coordinates"][0][0], item["before"]["approved_by"]) == (
        pytest.approx(plot(WEST)["coordinates"][0][0]),
        "miller",
    )
    assert (round(item["hectares"]), round(item["hectares_before"])) == (31, 31)
    assert [each["site"] for each in item["objections"]] == ["Sydvirke/B"]
    rest = answer(trade.mill.get("/api/plots/waiting", params={"after": first["next"]}))
    assert ([each["site"]["name"] for each in rest["items"]], rest["next"]) == (["Sydvirke/B"], None)
    for other in (trade.north, trade.yard):
        assert {other.get(path).status_code for path in ("/api/plots/waiting", "/plots/waiting")} == {403}
        assert "Sydvirke" not in other.get("/proposals?state=any").text
    assert "checkbox" not in client("auditor").get("/plots/waiting").text.partition("<main")[2]

    answer(trade.north.patch("/api/site", json={"name": "A", "plot": None}))
    assert waiting(trade)["Nordskog/A"]["hectares"] is None
    assert "31.1 ha" in trade.mill.get("/plots/waiting").text


def test_a_supplier_is_told_what_waits_and_an_untouched_field_proposes_nothing(trade, page):
    visit(page, trade.north, "/sites")
    send(page, "Add a site", "Add", Name="New")
    page.get_by_role("link", name="Draw the plot").click()
    send(page, None, "Save the plot", Corners="57, 15\n57, 15.01\n57.01, 15")
    told(page, "The plot is saved.")
    expect(page.get_by_text("This plot waits for the host's approval.")).to_be_visible()
    page.goto("/sites")
    expect(page.get_by_role("article")).to_contain_text("waits for approval")

    received_load(trade)
    page.goto("/site?name=Ridge")
    send(page, "Edit the site", "Save", Time_zone="Europe/Stockholm")
    told(page, "Saved.")
    send(page, "Edit the site", "Save", Permitted_volume="900", Why="a new permit")
    told(page, "Your change is a proposal")
    send(page, "Edit the site", "Save", EUDR_reference="26SE1")
    told(page, "Saved.")
    assert [(each["after"], each["why"]) for each in trade.proposals()] == [
        ({"permit_volume_m3": 900}, "a new permit")
    ]
    assert_usable(page)
    page.get_by_role("link", name="Correct the plot").click()
    send(page, None, "Save the plot", Corners="60, 15\n60, 15.1\n60.1, 15", Why="surveyed again")
    told(page, "Your change is a proposal")
    send(page, "Rename, merge or delete", "Merge", Merge_it_into="New", Why="they are one")
    expect(page.locator("#proposals")).to_contain_text("Merge it into Nordskog/New.")
    told(page, "Your change is a proposal")

    page.goto("/delivery?name=D-1")
    send(page, "Edit the papers", "Save", Vehicle="ABC 123")
    told(page, "Saved.")
    send(page, "Edit the papers", "Save", Claim="FSC 100%")
    told(page, "Your change is a proposal")
    expect(page.locator("#proposals")).to_contain_text("FSC Mix → FSC 100%")
    answer(trade.north.patch("/api/tag", json={"tag": "1", "species": "spruce"}))
    page.goto("/tag?name=1")
    send(page, "Edit the record", "Save", Species="oak")
    told(page, "Your change is a proposal")
    expect(page.locator("#proposals")).to_contain_text("spruce → oak")

    page.goto("/proposals")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    assert_usable(page)
    page.get_by_label("Tick all").check()
    send(page, None, "Retract", Why="all mistakes")
    told(page, "4 proposals are retracted.")
    assert trade.proposals() == []


def test_an_import_and_its_undoing_say_what_is_only_proposed(trade, page):
    def preview(volume):
        sheet = f"delivery,tag,volume\nD-1,1,{volume}\n".encode()
        page.goto("/import")
        page.get_by_label("File").first.set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": sheet}
        )
        page.get_by_role("button", name="Preview deliveries").click()

    visit(page, trade.north, "/")
    preview(0.5)
    page.get_by_role("button", name="Import", exact=True).click()
    told(page, "added 1")
    trade.send(trade.mill, "sawmill", "one", delivery="D-1")
    preview(45)
    expect(page.locator(".tile", has_text="To propose").locator("b")).to_have_text("1")
    expect(page.locator(".pill.wait")).to_have_text("proposed")
    page.get_by_role("button", name="Import", exact=True).click()
    told(page, "proposed to the receiver or the host 1")
    expect(page.get_by_role("table")).to_contain_text("0.5 m³ → 45 m³")
    page.goto("/import")
    page.get_by_role("button", name="Undo").click()
    told(page, "is not wholly undone. 1 change is a proposal")


def test_a_receiver_decides_and_the_logs_page_keeps_what_was_withdrawn(trade, page):
    felled, received = received_load(trade, receiver="Kajen")
    copy = trade.send(trade.north, "forest", "one", NORTH, site="Ridge")
    answer(trade.correct(trade.north, felled, "withdraw", why=MARKUP))
    answer(trade.north.patch("/api/delivery", json={"name": "D-1", "claim": "FSC 100%"}))
    answer(trade.north.patch("/api/site", json={"name": "Ridge", "permit": "A 2"}))

    visit(page, trade.yard, "/proposals")
    expect(page.get_by_role("row")).to_have_count(3)  # the site's change is the host's matter
    assert_usable(page)
    page.get_by_role("row").filter(has_text="Withdraw the photo").get_by_role("checkbox").check()
    page.get_by_label("Why").fill("it was blurred")
    page.keyboard.press("Enter")  # decides nothing
    send(page, None, "Accept")
    told(page, "1 proposal is accepted.")
    page.get_by_label("Tick all").check()
    send(page, None, "Refuse", Why="no certificate")
    told(page, "1 proposal is refused.")
    page.get_by_role("link", name="Refused", exact=True).click()
    expect(page.get_by_role("table")).to_contain_text("no certificate")
    trade.work()

    log = trade.face(received)["log"]
    assert log == trade.face(copy)["log"]
    for who in (trade.yard, trade.north, trade.mill):
        visit(page, who, f"/logs/{log}")
        expect(page.locator("#proposals")).to_contain_text("FSC Mix → FSC 100%")
    expect(page.locator("#withdrawn")).to_contain_text("Withdrawn by Nordskog.")
    assert page.request.get(page.locator("#withdrawn img").get_attribute("src")).ok
    assert_usable(page)


def test_a_stump_turns_attested_into_proven_with_other_words_and_marks(desk, trade, page):
    _, received = received_load(trade)
    log = trade.face(received)["log"]

    def shown():
        page.goto("/logs")
        pill = page.locator(".pill.good")
        mark = pill.evaluate("pill => getComputedStyle(pill, '::before').backgroundColor")
        [(legend, look)] = legend_of(desk.ask(photos_numbered, [received])[0])
        line = re.search(r"<h3>\s*(.*?)\s*</h3>", trade.mill.get("/line/results").text, re.S)[1]
        return pill.inner_text(), line, legend, look, mark

    visit(page, trade.mill, f"/logs/{log}")
    expect(page.locator(".note.good")).to_contain_text("is the seller's word")
    attested = shown()
    assert attested[:3] == ("origin attested", "Origin attested", "Traced to Nordskog/Ridge, attested (1): 1")
    page.goto("/deliveries")
    expect(page.get_by_role("table")).to_contain_text("0 proven, 1 attested")
    expect(page.locator(".pill.good")).to_have_text("All matched")

    page.goto("/photos")
    stump = {"name": "stump.jpg", "mimeType": "image/jpeg", "buffer": trade.picture("~one", at=NORTH)}
    page.get_by_label("Photos", exact=True).set_input_files(stump)
    page.get_by_label("Stage").select_option("stump")
    send(page, None, "Upload")
    told(page, "1 photo is stored.")
    trade.work()
    proven = shown()
    assert proven[0] == "origin proven"
    assert all(one != other for one, other in zip(attested, proven, strict=True))

    page.goto(f"/logs/{log}")
    expect(page.get_by_text("Proved its log")).to_be_visible()
    expect(page.locator(".dot")).to_have_count(2)
    expect(page.locator(".dot.stump")).to_have_count(1)
    assert_usable(page)
    page.get_by_role("link", name="Spot check of its stump").click()
    expect(page.get_by_role("row").filter(has_text="Nordskog").locator(".pill.good")).to_have_text(["1", "1"])
    assert_usable(page)
    for path in ("/totals", "/statement", "/delivery?name=D-1", "/site?name=Ridge"):
        page.goto(path)
        assert_usable(page)
    expect(page.locator("section", has_text="Spot checks")).to_contain_text("Proved its log1")
    expect(page.get_by_text("Approved by miller")).to_be_visible()
    assert (
        "stump" not in trade.north.get("/photos").text.partition('name="stage"')[2].partition("</select")[0]
    )


def test_a_search_by_photo_says_what_it_shows(client, monkeypatch):
    asked = []
    monkeypatch.setattr(logs, "look_up", lambda *arguments: asked.append(arguments[-1]) or [])
    Image.new("RGB", (64, 64)).save(file := io.BytesIO(), "JPEG")
    for stage in ("stump", ""):
        response = client("auditor").post("/find", data={"stage": stage}, files={"file": file.getvalue()})
        assert (response.status_code, 'value="stump" selected' in response.text) == (200, bool(stage))
    assert asked == ["stump", None]


def test_a_dismissal_covers_only_the_flags_that_were_shown(trade, page):
    def cut(volume):
        answer(trade.mill.patch("/api/tag", json={"tag": "piece", "parent": "stem", "volume_m3": volume}))

    trade.site(trade.mill, "Ridge", NORTH)
    answer(trade.mill.patch("/api/tag", json={"tag": "stem", "volume_m3": 1}))
    cut(1.2)
    felled = trade.send(trade.mill, "forest", "one", SOUTH, site="Ridge", tag="piece")
    assert trade.verdict(felled)[1:] == ("exceeds_parent", "outside_plot")

    visit(page, trade.mill, f"/logs/{trade.face(felled)['log']}")
    note = page.locator(".note", has_text="Exceeds its parent")
    note.get_by_text("Dismiss…").click()
    note.get_by_label("Why").fill("rounding")
    cut(5)
    page.keyboard.press("Enter")
    expect(note).to_contain_text("as you saw it")

    page.goto("/flags")
    page.get_by_label("Tick all").check()
    cut(9)
    expect(send(page, None, "Dismiss the ticked flags", Why="checked")).to_contain_text("as you saw it")
    page.reload()
    page.get_by_label("Tick all").check()
    send(page, None, "Dismiss the ticked flags", Why="checked")
    told(page, "2 flags are dismissed.")


def test_a_change_that_nothing_speaks_against_is_shown_and_ticked_only_by_itself(trade, page):
    trade.site(trade.north, "Ridge", NORTH, permit_volume_m3=100)
    trade.site(trade.north, "Ridge", NORTH, approved=False, permit_volume_m3=900)
    trade.site(trade.north, "West", WEST, approved=False)
    visit(page, trade.mill, "/plots/waiting")
    page.get_by_label("Tick all new plots that nothing speaks against (1)").check()
    send(page, None, "Approve the ticked plots", Why="seen on the map")
    told(page, "1 plot is approved.")
    assert set(waiting(trade)) == {"Nordskog/Ridge"}
    page.get_by_label("Approve Nordskog/Ridge", exact=True).check()
    send(page, None, "Approve the ticked plots", Why="a new permit")
    expect(page.get_by_text("No plot waits")).to_be_visible()
