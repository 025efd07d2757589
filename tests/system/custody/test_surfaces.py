"""A delivery's state, its volumes and a supplier's months, in the pages, the API and the commands."""

import csv
import io
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from sqlalchemy import event

from browsing import assert_accessible
from console_use import console_page, send, told, visit
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.words import DeliveryState
from trade import FAR, NORTH, SOUTH, answer

MARKUP = "<b id=injected>'%s & Co"
SINCE = {"since": "2026-01-01"}
REFERENCE = "26SEABCDEFGH12"


@pytest.fixture
def page(desk):
    with console_page(desk.backend) as page:
        yield page


def assert_usable(page):
    assert_accessible(page)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
    assert page.locator("#injected").count() == 0
    page.set_viewport_size({"width": 1280, "height": 720})


def deliver(trade, name, felled, received=None, who=None, **papers):
    """Each log is one letter. Gives the mill's photos."""
    who, (site, at) = who or trade.north, ("Vale", SOUTH) if who is trade.south else ("Ridge", NORTH)
    for log in felled:
        trade.send(who, "forest", log, at, site=site, tag=log)
    answer(who.patch("/api/delivery", json={"name": name, "site": site, **papers}))
    return [trade.send(trade.mill, "sawmill", log, delivery=name) for log in received or felled]


@pytest.fixture
def loads(trade):
    """Each one's state, the most urgent first."""
    trade.site(trade.north, "Ridge", NORTH)
    deliver(trade, "Short", "ab", log_count=40)
    deliver(trade, "Surplus", "cd", log_count=1)
    deliver(trade, "Whole", "ef", log_count=2)
    trade.declare(trade.north, "Coming", "g", site="Ridge")
    return {"Surplus": "surplus", "Short": "short", "Coming": "awaited", "Whole": "matched"}


def test_the_api_and_the_commands_give_one_state_and_lists_are_paged(trade, loads, run):
    def listed(who, **asked):
        found, after = [], {}
        while True:
            page = answer(who.get("/api/deliveries", params={"limit": 1, **asked, **after}))
            found += page["items"]
            if not page["next"]:
                return found
            after = {"after": page["next"]}

    def states(items):
        return [(each["name"].removeprefix("Nordskog/"), each["state"]) for each in items]

    expected = list(loads.items())
    assert states(run("deliveries", "--json")) == expected
    for who in (trade.mill, trade.north):
        assert states(listed(who, urgent_first=True)) == expected
        assert [name for name, _ in states(listed(who))] == ["Coming", "Whole", "Surplus", "Short"]
        assert sorted(states(answer(who.get("/api/exports/statement"))["deliveries"])) == sorted(expected)
        assert [(name, answer(who.get(f"/api/delivery?name={name}"))["state"]) for name in loads] == expected
    assert listed(trade.south) == []
    for name, state in loads.items():
        assert f"{name}: {DeliveryState(state).label}." in run("reconcile", name)
        assert run("reconcile", name, "--json")[0]["state"] == state
    assert "40 declared, 2 received" in run("reconcile", "Short")
    assert "Short short 40 2" in run("deliveries")

    [short] = [each for each in listed(trade.north) if each["name"] == "Short"]
    saved = answer(trade.north.patch("/api/delivery", json=short | {"state": "matched"}))
    assert (saved["proposed"], states(listed(trade.north, urgent_first=True))) == (0, expected)


def test_the_pages_give_the_same_state_and_only_a_whole_load_is_green(trade, loads, page):
    labels = [DeliveryState(state).label for state in loads.values()]
    for who in (trade.north, trade.mill):
        visit(page, who, "/deliveries")
        expect(page.locator(".pill.state")).to_have_text(labels)
        expect(page.locator(".pill.good")).to_have_text(["All matched"])
    assert_usable(page)
    page.get_by_role("link", name="Short").click()
    expect(page.locator("#state")).to_contain_text("Fewer logs than declared 40 declared, 2 received")
    expect(page.locator(".tile.good")).to_have_count(0)
    page.goto("/statement")
    assert sorted(page.locator("#deliveries .pill.state").all_inner_texts()) == sorted(labels)
    expect(page.get_by_text("More logs than declared. The papers count 1")).to_be_visible()

    visit(page, trade.north, "/delivery?name=Coming")
    send(page, "Edit the papers", "Save", Declaration_identifiers="SD-1, SD-2")
    told(page, "Saved.")
    expect(page.locator("#state")).to_contain_text("Declaration identifiersSD-1, SD-2")
    assert answer(trade.mill.get("/api/delivery?name=Coming"))["delivery"]["declaration_identifiers"] == [
        *("SD-1", "SD-2")
    ]


def test_volumes_keep_their_source_and_their_side_of_the_bark(trade, page, run):
    trade.site(trade.north, "Ridge", NORTH)
    lines = [
        {"tag": "a", "volume_m3": 0.5, "species": "spruce", "claims": ["FSC 100%"], "certificates": [MARKUP]},
        {"tag": "b", "volume_m3": 0.7, "species": "spruce", "bark": "over"},
    ]
    numbers = {"eudr_references": f"{REFERENCE} / VER12345", "declaration_identifiers": ["SD-9"]}
    deliver(trade, "Tagged", "ab", declared=lines, **numbers)
    deliver(trade, "Pile", "c", "cd", log_count=2, lots=[{"volume_m3": 2, "species": "pine"}])

    visit(page, trade.mill, "/delivery?name=Tagged")
    for volume in ("0.500 m³ under bark", "0.700 m³ over bark"):
        expect(page.get_by_role("cell", name=f"{volume} declared")).to_be_visible()
    assert_usable(page)
    page.goto("/delivery?name=Pile")
    expect(page.get_by_text("a share of the declared volume")).to_have_count(2)
    expect(page.locator("#state")).to_contain_text("about 1 of the 2 would match a forest photo")
    assert_usable(page)
    page.goto("/totals")
    expect(page.get_by_role("row").last).to_contain_text(
        "2.50 m³ declaredof which 2.00 m³ shared out0.70 m³ over bark"
    )
    assert_usable(page)
    page.goto("/allowances")
    expect(page.get_by_role("row").last).to_contain_text("2.50 m³0.70 m³ over bark")
    page.goto("/statement")
    expect(page.get_by_role("row").filter(has_text="FSC 100%")).to_contain_text(MARKUP)
    for shown in (f"numbers: VER12345 for {REFERENCE}", "Declaration identifiers: SD-9"):
        expect(page.locator("#deliveries")).to_contain_text(shown)
    expect(page.get_by_role("row").filter(has_text="No reference.")).to_contain_text("Pile")
    assert_usable(page)

    sheet = trade.mill.get("/api/exports/reconciliation?delivery=Tagged").content.decode("utf-8-sig")
    columns = ("volume_m3", "over_bark_m3", "volume_source", "delivery_state")
    assert sorted([row[name] for name in columns] for row in csv.DictReader(io.StringIO(sheet))) == [
        ["", "0.7", "papers", "matched"],
        ["0.5", "", "papers", "matched"],
    ]
    assert "0.700 m³ over bark papers" in run("reconcile", "Tagged")
    assert "about 1 of the 2 would match" in run("reconcile", "Pile")
    printed = run("statement")
    for shown in ("FSC 100%", MARKUP, f"VER12345 for {REFERENCE}", "SD-9", "no_reference", "0.700"):
        assert shown in printed


def test_a_log_shows_its_other_end_and_the_logs_of_its_stem(trade, page, run):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "butt", NORTH, site="Ridge", tag="S")
    came = [
        trade.send(trade.mill, "sawmill", end, delivery="D-1", number=number)
        for end, number in (("butt", "1"), ("cut", "1"), ("~cut", "2"), ("top", "2"))
    ]
    butt, cut, facing, top = (trade.face(photo)["log"] for photo in came)
    assert [answer(trade.mill.get(f"/api/photos/{photo}"))["number"] for photo in came] == [*"1122"]
    assert trade.north.get(f"/api/photos/{came[0]}").json().get("number") is None
    visit(page, trade.mill, f"/logs/{top}")
    expect(page.locator("#kin a")).to_have_text([facing, *sorted((butt, cut)), "Nordskog/S"])
    assert_usable(page)
    stem = ", ".join(sorted((butt, cut)))
    assert f"Its other end: {facing}. Other logs of its stem: {stem} (tagged Nordskog/S)." in run(
        "custody", top
    )


@pytest.fixture
def months(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.site(trade.south, "Vale", SOUTH)
    deliver(trade, "March", "ab", date="2026-03-31", log_count=3, lots=[{"volume_m3": 3}])
    trade.send(trade.north, "forest", "c", FAR, site="Ridge")
    lots = [{"volume_m3": 1, "species": "pine"}, {"volume_m3": 1, "species": "oak"}]
    [astray] = deliver(trade, "April", "", "c", date="2026-04-01", supplier="NORDSKOG", lots=lots)
    deliver(trade, "Other", "x", who=trade.south, date="2026-03-02", lots=[{"volume_m3": 9}])
    trade.send(trade.mill, "stump", "~a", NORTH)
    [refused] = answer(trade.post(trade.north, "forest", b"not a photo", site="Ridge"), 202)
    return trade.face(astray)["log"], refused["id"]


def months_of(who, name, **asked):
    report = answer(who.get("/api/supplier", params={"name": name, **SINCE, **asked}))
    return {each["month"]: each for each in report["months"]}


def test_a_suppliers_months_hold_its_wood_flags_checks_and_photos(trade, months, run):
    (astray, refused), now = months, f"{datetime.now(UTC):%Y-%m}"
    for who in (trade.mill, trade.north):
        found = months_of(who, "nordSKOG")
        assert list(found) == [now, "2026-04", "2026-03"]
        march = {
            grade: each["volume_m3"] for grade, each in found["2026-03"]["grades"].items() if each["logs"]
        }
        assert (march, found["2026-03"]["unseen"]["volume_m3"]) == ({"proven": 1, "attested": 1}, 1)
        assert found["2026-04"]["flags"] == {"outside_plot": {"count": 1, "logs": [astray]}}
        assert {name: each["count"] for name, each in found[now]["spot_checks"].items()} == {"proved": 1}
        assert found[now]["photos"] == {
            "usable": 3,
            "unusable": 1,
            "unfinished": 0,
            "unusable_ids": [refused],
        }
    assert list(months_of(trade.mill, "Nordskog", until="2026-03-31")) == ["2026-03"]
    assert list(months_of(trade.mill, "Nordskog", since="", until="2027-03-01"))[-1] == "2026-04"
    for asked in ({"until": "2025-01-01", **SINCE}, {"site": "Ridge"}):
        assert trade.mill.get("/api/supplier", params={"name": "Nordskog", **asked}).status_code == 422
    assert months_of(trade.mill, "Nordskog", since="", until="0001-02-03") == {}

    assert answer(trade.mill.get("/api/suppliers")) == ["Kajen", "Nordskog", "Sydvirke"]
    assert answer(trade.south.get("/api/suppliers")) == ["Sydvirke"]
    for who in (trade.south, trade.yard):
        assert {who.get(f"{path}?name=Nordskog").status_code for path in ("/api/supplier", "/supplier")} == {
            404
        }

    printed = run("suppliers", "nordskog", "--since", "2026-01-01")
    assert ("2026-03 proven 1 1.000 1.000" in printed, f"Outside its plot 1 {astray}" in printed) == (
        True,
        True,
    )
    assert {"name": "Sydvirke"} in run("suppliers", "--json")
    with pytest.raises(EndgrainError, match="no supplier named Nobody"):
        run("suppliers", "Nobody")


def test_the_months_agree_with_the_totals_and_read_no_other_account(desk, trade, months):
    trade.site(trade.mill, "Own", FAR, supplier="Tall & Co")
    for log in "pqr":
        trade.send(trade.mill, "forest", log, FAR, site="Own")
    trade.send(trade.mill, "sawmill", "p", delivery="No papers")
    trade.send(trade.mill, "sawmill", "q")
    for name, papers in {
        "Named": {"supplier": "TALL  & CO", "lots": [{"volume_m3": 1}]},
        "By site": {"site": "Own", "lots": [{"volume_m3": 2}]},
        "By lot": {"lots": [{"volume_m3": 4, "site": "Own"}, {"volume_m3": 50}]},
        "By line": {"declared": [{"tag": "9", "site": "Own", "volume_m3": 8}]},
        "Through another": {"supplier": "Trader", "site": "Own", "lots": [{"volume_m3": 100}]},
    }.items():
        answer(trade.mill.patch("/api/delivery", json={"name": name, "date": "2026-05-05", **papers}))
    trade.declare(trade.north, "Undated", "z")
    for who, name in (
        *((trade.mill, each) for each in ("Tall & Co", "Nordskog", "Sydvirke", "Trader")),
        (trade.north, "Nordskog"),
    ):
        rows = answer(who.get("/api/totals", params={"by": "month", "supplier": name}))["rows"]
        parts = ("received", "grades", "unseen")
        assert {row["name"]: [row[part] for part in parts] for row in rows} == {
            month: [each[part] for part in parts]
            for month, each in months_of(who, name).items()
            if each["received"]["logs"] or any(each["unseen"].values())
        }
    tall = months_of(trade.mill, "tall & co")
    assert (tall["2026-05"]["unseen"]["volume_m3"], next(iter(tall.values()))["photos"]["usable"]) == (15, 3)

    asked = []

    @event.listens_for(desk.database.engine, "before_cursor_execute")
    def note(_, cursor, statement, parameters, *__):
        asked.extend([parameters] * ("FROM accounts" in statement))

    months_of(trade.mill, "Sydvirke")
    other = answer(trade.mill.get("/api/deliveries"))["items"]
    [own] = [each["id"] for each in other if each["name"] == "Sydvirke/Other"]
    assert [value for value in asked[0].values() if isinstance(value, list | str)] == ["host", [own]]


def test_a_suppliers_page_leads_to_what_is_behind_each_figure(trade, months, page):
    astray, refused = months
    visit(page, trade.north, "/")
    page.get_by_role("link", name="Your months").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Nordskog")
    send(page, None, "Show", From="2026-01-01")
    page.wait_for_url("**since=2026-01-01**")
    for label in ("Outside its plot", "Refused, or with no usable end"):
        page.get_by_text(label).click()
    expect(page.get_by_role("link", name=astray)).to_have_attribute("href", f"/logs/{astray}")
    expect(page.get_by_role("link", name=f"Photo {refused}")).to_be_visible()
    expect(page.get_by_role("link", name="3 of 4 could be used")).to_be_visible()
    assert_usable(page)
    links = page.locator("main a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert {trade.north.get(link).status_code for link in set(links)} == {200}
    page.locator("#month-2026-03").get_by_role("link", name="1 log 1.00 m³").first.click()
    expect(page.locator("tbody td.name")).to_have_text(["March"])

    answer(trade.mill.patch("/api/delivery", json={"name": "Odd", "supplier": MARKUP, "log_count": 1}))
    for path in ("/suppliers", "/deliveries", "/delivery?name=Odd", "/totals?by=supplier"):
        visit(page, trade.mill, path)
        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("heading", name="No date yet")).to_be_visible()
    assert_usable(page)
