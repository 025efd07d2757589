"""Each way in which a supplier could grade its own wood, or better its figures after the receipt."""

import io
import json
import zipfile
from datetime import date

import pytest
from sqlalchemy import update

from endgrain.db.tables import photos
from trade import FAR, NORTH, SOUTH, answer, plot

NOTE = "delivery,date,site,tag,species,volume,claim\nD-1,2026-03-04,Ridge,1,{},{},{}"
SEA = (61.5, 19.3)


def load(who, kind, text, **given):
    return answer(who.post("/api/imports", data={"kind": kind, **given}, files={"file": ("file.csv", text)}))


def figures(trade):
    """All that the mill would sign."""
    statement = answer(trade.mill.get("/api/exports/statement"))
    del statement["made_at"]
    totals = [
        answer(trade.mill.get("/api/totals", params={"by": by})) for by in ("month", "species", "supplier")
    ]
    return statement, totals, answer(trade.mill.get("/api/allowances")), trade.answers()


def received(trade):
    return answer(trade.mill.get("/api/totals"))["total"]["received"]


def dossier(trade, **about):
    with zipfile.ZipFile(io.BytesIO(trade.mill.get("/api/dossier", params=about).content)) as archive:
        return json.loads(archive.read("dossier.json")), archive.read("report.html").decode()


def chain(trade, photo, who=None):
    return answer((who or trade.mill).get(f"/api/logs/{trade.face(photo)['log']}"))


def dismiss(trade, photo, kind):
    [flag] = [
        each for each in chain(trade, photo)["flags"] if each["kind"] == kind and not each["dismissed_by"]
    ]
    ruling = {
        "action": "dismiss",
        "face": flag["face"],
        "flag": kind,
        "digest": flag["digest"],
        "why": "explained",
    }
    answer(trade.mill.post("/api/reviews", json=ruling))
    return ruling


@pytest.fixture
def delivered(trade):
    """One honest log of spruce, received. Gives its forest photo and the mill's."""
    trade.site(trade.north, "Ridge", NORTH, permit="P-1", permit_volume_m3=0.4)
    felled = trade.send(trade.north, "forest", "a", NORTH, site="Ridge", tag="1")
    load(trade.north, "deliveries", NOTE.format("spruce", 0.5, ""))
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    assert trade.verdict(came) == ("attested",)
    return felled, came


def test_nothing_that_a_supplier_says_after_the_receipt_changes_a_figure(trade, delivered):
    north, (felled, came) = trade.north, delivered

    def patch(path, **fields):
        return answer(north.patch(f"/api/{path}", json=fields))

    for path, name in (("site", "Ridge"), ("delivery", "D-1")):
        as_it_came = answer(north.get(f"/api/{path}", params={"name": name}))[path]
        assert not patch(path, **as_it_came)["proposed"]
    before = figures(trade)
    [first] = answer(north.get("/api/imports"))["items"]
    cheats = [
        lambda: load(north, "deliveries", NOTE.format("oak", 45, "FSC 100%")),
        lambda: patch("delivery", name="D-1", claim="FSC 100%"),
        lambda: patch("delivery", name="D-1", date="2026-04-01"),
        lambda: patch("delivery", name="D-1", lots=[{"volume_m3": 45}]),
        lambda: patch("delivery", name="D-1", supplier="Sydvirke"),
        lambda: patch("site", name="Ridge", permit_volume_m3=9000),
        lambda: patch("site", name="Ridge", plot=plot(FAR), why="a better map"),
        lambda: answer(north.post(f"/api/imports/{first['id']}/undo")),
        lambda: answer(trade.correct(north, felled, tag="2")),
        lambda: answer(trade.correct(north, felled, "withdraw")),
    ]
    for cheat in cheats:
        assert cheat()["proposed"]
        assert figures(trade) == before
    trade.site(north, "Other", SOUTH, approved=False)
    assert answer(north.post("/api/site/merge", json={"name": "Ridge", "to": "Other", "why": "w"}))[
        "proposed"
    ]
    answer(north.post("/api/site/delete", json={"name": "Other", "why": "w"}))
    assert north.post("/api/delivery/delete", json={"name": "D-1", "why": "w"}).status_code == 409
    for who in (north, trade.south, trade.yard):
        assert trade.decide("accept", who, trade.proposals()).status_code in (403, 404)
        assert (
            who.post("/api/site/approve", json={"names": ["Nordskog/Ridge"], "why": "w"}).status_code == 403
        )
    assert (figures(trade), trade.proposals(trade.south)) == (before, [])
    assert {each["subject"] for each in chain(trade, came)["proposals"]} == {"delivery", "site", "photo"}
    answer(trade.decide("refuse"))
    assert figures(trade) == before
    assert {each["decided_why"] for each in trade.proposals(north, "refused")} == {"checked"}
    assert answer(trade.mill.get("/api/audit"))["problems"] == []


def test_a_proposal_shows_its_before_and_after_and_counts_once_it_is_accepted(trade, delivered):
    _, came = delivered
    for _ in range(2):
        imported = load(trade.north, "deliveries", NOTE.format("oak", 45, "FSC 100%"))
    assert [each["action"] for each in imported["changes"]] == ["proposed"]
    [proposal] = trade.proposals()
    assert {"field": "line Nordskog/1", "before": "spruce, 0.5 m³", "after": "oak, 45 m³"} in proposal[
        "changes"
    ]
    for about in ({"delivery": "D-1"}, {"log": trade.face(came)["log"]}):
        assert "oak, 45 m³" in dossier(trade, **about)[1]
    load(trade.north, "deliveries", NOTE.format("spruce", 0.52, ""))
    assert trade.decide("accept", proposals=[proposal]).status_code == 409, "it is not what the mill read"
    answer(trade.decide("accept"))
    papers = answer(trade.mill.get("/api/delivery?name=D-1"))["delivery"]
    assert (received(trade)["volume_m3"], papers["claim"]) == (0.52, "FSC 100%")


def test_a_late_record_fills_a_gap_and_never_replaces_a_figure(trade, delivered):
    north = trade.north
    load(north, "logs", "tag,species,measured volume m3\n1,oak,45")
    assert (received(trade)["volume_m3"], received(trade)["measured_m3"]) == (0.5, 0)
    assert [row["name"] for row in answer(trade.mill.get("/api/totals?by=species"))["rows"]] == ["spruce"]

    scaled = {"tag": "Nordskog/1", "volume_m3": 0.47, "volume_basis": "measured"}
    answer(trade.mill.patch("/api/tag", json=scaled))
    assert load(north, "logs", "tag,measured volume m3\n1,45")["proposed"] == 1
    assert load(north, "logs", "tag,parent\n1b,1")["proposed"] == 1, "a piece would void the mill's figure"
    assert received(trade)["measured_m3"] == 0.47

    trade.send(north, "forest", "b", NORTH, site="Ridge", tag="2")
    load(north, "logs", "tag,volume\n2,0.3")
    trade.send(trade.mill, "sawmill", "b", delivery="D-2")
    assert answer(north.patch("/api/tag", json={"tag": "2", "volume_basis": "measured"}))["proposed"] == 1
    assert not load(north, "deliveries", "delivery,date,tag,species,volume\nD-2,2026-01-15,2,pine,45")[
        "proposed"
    ]
    [row] = answer(trade.mill.get("/api/totals?by=month&delivery=D-2"))["rows"]
    assert (row["name"], row["received"]["volume_m3"]) == (f"{date.today():%Y-%m}", 0.3)
    today = {"since": date.today(), "by": "species"}
    assert [row["name"] for row in answer(trade.mill.get("/api/totals", params=today))["rows"]] == ["pine"]


def test_a_plot_counts_as_the_host_has_approved_it(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH, approved=False)
    (
        trade.send(north, "forest", "a", NORTH, site="Ridge"),
        trade.send(north, "forest", "b", (62, 15), site="Ridge"),
    )
    inside, far = (trade.send(trade.mill, "sawmill", log, delivery="D-1") for log in "ab")
    assert trade.face(inside)["origin_reasons"] == ["plot_not_approved"]
    wide = {"type": "Polygon", "coordinates": [[[14.5, 59.9], [15.8, 59.9], [15.8, 62.1], [14.5, 62.1]]]}
    for approve in (False, True):
        if approve:
            answer(trade.decide("refuse")), trade.approve("Ridge")
        assert answer(north.patch("/api/site", json={"name": "Ridge", "plot": wide, "approved_by": "me"}))[
            "proposed"
        ]
        assert trade.verdict(far) == ("claimed", "outside_plot")
    assert trade.verdict(inside) == ("attested",)
    trade.approve("Ridge")
    assert (trade.verdict(far), trade.proposals()) == (("attested",), [])
    answer(trade.mill.patch("/api/site", json={"name": "Nordskog/Ridge", "plot": plot(NORTH)}))
    assert (trade.verdict(inside), trade.verdict(far)) == (("attested",), ("claimed", "outside_plot"))


@pytest.mark.parametrize("place", [SOUTH, SEA], ids=["a rival's plot", "the sea"])
def test_a_made_up_plot_gives_nothing_and_the_host_is_told_why_not_to_approve_it(trade, place):
    from endgrain.custody.answers.papers import site_named
    from endgrain.custody.land.objections import objections_to

    trade.site(trade.south, "Theirs", SOUTH), trade.site(trade.north, "Ridge", place, approved=False)
    trade.send(trade.north, "forest", "a", place, site="Ridge")
    assert trade.verdict(trade.send(trade.mill, "sawmill", "a")) == ("claimed",)
    [found] = trade.desk.ask(lambda connection: objections_to(connection, [site_named(connection, "Ridge")]))
    assert [each.kind for each in found] == ["overlap" if place == SOUTH else "outside_country"]
    assert "not approved" in trade.mill.get("/api/exports/eudr?site=Ridge").text


def test_a_forged_forest_photo_is_at_most_the_sellers_word(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(
        trade.north, "forest", trade.picture("old", at=NORTH, time="2009:06:01 12:00:00"), site="Ridge"
    )
    trade.send(trade.north, "forest", "pasted", NORTH, site="Ridge")
    old, pasted = (trade.face(trade.send(trade.mill, "sawmill", log)) for log in ("old", "pasted"))
    assert (old["origin_grade"], old["origin_reasons"], pasted["origin_grade"]) == (
        "claimed",
        ["too_old"],
        "attested",
    )


@pytest.mark.parametrize("when", ["before the receipt", "after it", "while it waits to be matched"])
def test_a_copy_with_another_position_gains_nothing_by_withdrawing_the_true_photo(trade, when):
    north = trade.north
    trade.site(north, "Ridge", NORTH)
    picture = trade.picture("a", at=FAR)
    true = trade.send(north, "forest", picture, site="Ridge", name="true.jpg")
    trade.send(north, "forest", trade.picture("a", at=NORTH, copy_of=picture), site="Ridge")
    if when != "before the receipt":
        [sent] = answer(trade.post(trade.mill, "sawmill", trade.picture("a"), delivery="D-1"))
    if when == "after it":
        trade.work()
    answer(trade.correct(north, true, "withdraw"))
    came = (
        trade.send(trade.mill, "sawmill", "a", delivery="D-1") if when == "before the receipt" else sent["id"]
    )
    assert trade.verdict(came)[0] == "claimed" and "two_positions" in trade.verdict(came)
    assert ("changed_late" in trade.verdict(came)) == (when == "while it waits to be matched")
    told, report = chain(trade, came), dossier(trade, log=trade.face(came)["log"])[1]
    if when == "after it":
        assert [each["action"] for each in told["proposals"]] == ["withdraw"] and "to withdraw" in report
    else:
        assert [each["sighting"]["photo"] for each in told["withdrawn"]] == ["true.jpg"]
        assert "was withdrawn" in report and "68.500000" in report


def test_a_dismissal_covers_only_the_evidence_that_was_seen(trade):
    north = trade.north
    felled = trade.send(north, "forest", "a", tag="1")
    load(north, "logs", "tag,parent,volume\nS,,1.0\n1,S,1.1")
    ruling = dismiss(trade, felled, "exceeds_parent")
    for volume, flags in ((1.08, ()), (9, ("exceeds_parent",))):
        load(north, "logs", f"tag,volume\n1,{volume}")
        assert trade.verdict(felled)[1:] == flags
    assert trade.mill.post("/api/reviews", json=ruling | {"why": "again"}).status_code == 409
    dismiss(trade, felled, "exceeds_parent")

    twice = [trade.send(trade.mill, "sawmill", "a", delivery=name) for name in ("D-1", "D-2")]
    early = trade.send(trade.mill, "sawmill", "a", delivery="D-2")
    dismiss(trade, felled, "two_deliveries")
    answer(trade.mill.post("/api/delivery/rename", json={"name": "D-1", "to": "D-9", "why": "w"}))
    trade.send(trade.mill, "sawmill", "a", delivery="D-2")
    assert trade.verdict(early)[1:] == (), "neither a rename nor a further frame is new evidence"
    answer(trade.correct(trade.mill, twice[1], delivery="D-1"))
    assert trade.verdict(early)[1:] == ("two_deliveries",)


def test_a_photo_that_the_host_has_withdrawn_does_not_come_back(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH)
    picture = trade.picture("a", at=NORTH)
    answer(trade.correct(trade.mill, trade.send(north, "forest", picture, site="Ridge"), "withdraw"))
    [again] = answer(trade.post(north, "forest", picture, site="Ridge"))
    assert (again["status"], again["reason"]) == ("rejected", "the host has withdrawn this file")
    trade.send(north, "forest", trade.picture("a", at=NORTH, copy_of=picture), site="Ridge")
    assert trade.verdict(trade.send(trade.mill, "sawmill", "a")) == ("claimed", "sent_again")

    lost = trade.picture("b", at=NORTH)
    failed = trade.send(north, "forest", lost)
    trade.desk.change(
        lambda connection: connection.execute(
            update(photos).where(photos.c.id == failed).values(status="failed")
        )
    )
    answer(trade.correct(trade.mill, failed, "withdraw"))
    assert answer(trade.post(north, "forest", lost))[0]["status"] == "pending", (
        "that one was only cleared away"
    )


def test_a_yard_decides_its_suppliers_proposals_until_it_has_sold_the_wood_on(trade):
    north, yard = trade.north, trade.yard
    felled = trade.send(north, "forest", "a", tag="1")
    trade.declare(north, "D-1", "1", receiver="Kajen")
    receipt = trade.send(yard, "yard", "a", delivery="D-1")
    clerk = trade.client("supplier", organisation="Kajen")
    for action, given in ((None, {"tag": "9"}), ("withdraw", {}), ("restore", {})):
        assert trade.correct(clerk, receipt, action, **given).status_code == 403
    answer(north.patch("/api/delivery", json={"name": "D-1", "claim": "PEFC"}))
    assert trade.decide("accept", clerk, trade.proposals(yard)).status_code == 403
    answer(trade.decide("accept", yard))
    picture = trade.send(north, "forest", "a", tag="1")
    answer(trade.correct(north, picture, "withdraw")), answer(trade.decide("accept", yard))
    assert [[each["why"] for each in chain(trade, receipt, who)["withdrawn"]] for who in (north, yard)] == [
        ["a mistake"],
        [None],
    ]
    answer(trade.correct(north, felled, tag="2"))
    trade.declare(yard, "K-1", "Nordskog/1"), trade.send(trade.mill, "sawmill", "a", delivery="K-1")
    assert trade.decide("accept", yard).status_code == 403
    [own] = answer(trade.correct(yard, receipt, "withdraw"))["proposed"]
    assert trade.decide("accept", yard, [{"id": own}]).status_code == 403


def test_an_honest_month_needs_one_approval_for_each_plot_and_no_other(trade):
    north, mill = trade.north, trade.mill
    harvest = "tag,site,parent,species,measured volume m3\n"
    came = []
    for week, (site, place) in enumerate(
        [("Ridge", NORTH), ("Ridge", NORTH), ("Vale", SOUTH), ("Vale", SOUTH)]
    ):
        logs, note = [f"{week}{letter}" for letter in "ab"], f"D-{week}"
        mistyped = trade.send(north, "forest", logs[0], place, site="Rigde", tag=logs[0])
        answer(trade.correct(north, mistyped, site=site))
        trade.send(north, "forest", logs[1], place, site=site, tag=logs[1])
        harvest += "".join(f"{log},{site},S{week},spruce,0.4\n" for log in logs)
        papers = "delivery,site,tag,species,volume\n" + "".join(
            f"{note},{site},{log},gran,0.38\n" for log in logs
        )
        paperwork = [("deliveries", papers), ("logs", harvest)]
        for each in paperwork[: week % 3]:
            load(north, *each)
        came += [trade.send(mill, "sawmill", log, delivery=note) for log in logs]
        trade.site(north, site, place, approved=False, supplier="Nordskog AB", permit=f"P-{site}")
        for each in paperwork:
            load(north, *each)
        answer(
            north.patch(
                "/api/delivery", json={"name": note, "vehicle": "ABC 123", "eudr_references": ["26SE1"]}
            )
        )
        if week % 2 == 0:
            trade.approve(site)
    assert {trade.verdict(photo) for photo in came} == {("attested",)}
    assert answer(mill.get("/api/proposals"))["items"] == []
    assert (received(trade)["logs"], received(trade)["logs_without_volume"]) == (8, 0)
