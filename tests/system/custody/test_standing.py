"""A log's stored standing follows every fact that it rests on."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, func, select, update

from endgrain.basics.domain import Stage
from endgrain.custody.linking.rebuilding import rebuild
from endgrain.custody.linking.spares import join_quickly
from endgrain.db.custody_tables import log_cards, party_terms, reviews, site_counts
from endgrain.db.tables import faces
from endgrain.operations.verify import verify
from trade import FAR, NORTH, SOUTH, answer


def load(who, kind, text):
    return answer(who.post("/api/imports", data={"kind": kind}, files={"file": ("file.csv", text)}))


def rename(who, kind, name, to, action="rename"):
    return answer(who.post(f"/api/{kind}/{action}", json={"name": name, "to": to, "why": "a typing error"}))


def test_an_inherited_origin_goes_with_the_tag_that_gave_it(trade):
    north, mill = trade.north, trade.mill
    felled = trade.send(north, "forest", "butt", site="Ridge", tag="101")
    top = trade.send(mill, "sawmill", "top")
    answer(mill.patch("/api/tag", json={"tag": "Nordskog/101", "second_end": trade.face(top)["log"]}))
    assert trade.verdict(top) == ("recorded",)
    answer(north.patch("/api/tag", json={"tag": "101", "species": "spruce"}))
    assert trade.south.get("/api/search").is_success
    answer(trade.correct(mill, felled, tag="102"))
    assert trade.verdict(top) == ("none", "no_origin")
    answer(trade.correct(mill, felled, tag="101"))
    assert trade.verdict(top) == ("recorded",)


def test_papers_give_an_origin_only_to_a_load_that_has_no_forest_photos(trade):
    north, mill = trade.north, trade.mill
    trade.site(north, "Ridge", NORTH, approved=False), trade.declare(north, "D-1", site="Ridge")
    trade.declare(north, "D-2", "7", site="Ridge")
    came = [
        trade.send(mill, "sawmill", log, delivery=load)
        for log, load in zip("abc", ("D-1", "D-1", "D-2"), strict=True)
    ]

    def verdicts():
        return [trade.verdict(photo) for photo in came]

    stranger, by_papers = ("none", "no_origin"), ("recorded",)
    assert verdicts() == [stranger] * 3
    trade.approve("Ridge")
    assert verdicts() == [by_papers] * 3
    assert trade.lines("D-1") == trade.lines("D-1", north) == [("matched", "", "recorded")] * 2
    late = trade.send(north, "forest", "a", NORTH, site="Ridge")
    declared = trade.send(north, "forest", "x", NORTH, site="Ridge", tag="7")
    assert verdicts() == [("claimed",), stranger, stranger]
    for photo in (late, declared):
        answer(trade.correct(mill, photo, "withdraw"))
    assert verdicts() == [by_papers] * 3


def test_one_fault_does_not_hide_another_of_its_kind(trade):
    trade.site(trade.north, "Ridge", NORTH)
    felled = trade.send(trade.north, "forest", "a", (60.01, 15.005), site="Ridge", tag="1")
    load(trade.north, "logs", f"tag,latitude,longitude\n1,{FAR[0]},{FAR[1]}")
    flags = answer(trade.north.get(f"/api/logs/{trade.face(felled)['log']}"))["flags"]
    assert [(each["evidence"]["metres"] // 1000, each["evidence"]["sites"]) for each in flags] == [
        (0, ["Ridge"]),
        (986, ["Ridge"]),
    ]
    assert flags[0]["detail"] == "The forest photo was taken 557 m outside the plot of Ridge."


def test_one_end_under_two_tags_is_flagged_unless_one_was_cut_from_the_other(trade):
    felled = [trade.send(trade.north, "forest", "a", tag=tag) for tag in ("S", "S:1")]
    assert trade.verdict(felled[0])[1:] == ("two_tags",)
    load(trade.north, "logs", "tag,parent\nS:1,S")
    assert trade.verdict(felled[0])[1:] == ()


def test_a_spare_view_is_judged_like_any_other(trade):
    """Each later view is dated earlier, until the forest photo is over 25 hours after it."""
    desk, felled_at = trade.desk, datetime(2026, 3, 5, 12, tzinfo=UTC)
    trade.declare(trade.north, "D-1")
    trade.send(trade.north, "forest", "a", taken_at=felled_at.isoformat())

    def taken(hours):
        return {"delivery": "D-1", "taken_at": (felled_at - timedelta(hours=hours)).isoformat()}

    came = trade.send(trade.mill, "sawmill", "a", **taken(24.9))
    leader, quick = trade.face(came)["face"], []

    def join(connection, face_ids):
        connection.execute(update(faces).where(faces.c.id == face_ids[0]).values(spare_of=leader))
        quick.append(join_quickly(connection, face_ids[0], leader, 30))
        return quick[-1]

    for hours in (24.5, 24.3, 24.4, 25.1):
        [sent] = answer(trade.post(trade.mill, Stage.SAWMILL, trade.picture("a"), **taken(hours)))
        desk.read(sent["id"], [[(leader, "match", 1)]], join)
        assert desk.outdated() == {}
    assert (quick, trade.verdict(came)[1:]) == ([True, True, True, False], ("out_of_order",))
    assert answer(trade.north.get("/api/search"))["items"][0]["sightings"] == 6


def test_a_received_log_that_a_second_supplier_claims_is_told_as_claimed_twice(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH), trade.declare(north, "D-1", "1", site="Ridge")
    trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1")
    trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.south, "forest", "a", SOUTH, site="Hush")
    for who in (north, trade.mill):
        [line] = answer(who.get("/api/delivery?name=D-1"))["lines"]
        assert (line["state"], line["origin_grade"]) == ("review", "none") and "claimed twice" in line["note"]
        assert answer(who.get("/api/totals"))["total"]["received"]["logs"] == 1
    assert "hush" not in north.get("/api/delivery?name=D-1").text.lower()


def test_a_record_keeps_its_id_its_history_and_its_imports_through_a_rename(trade):
    north = trade.north
    trade.site(north, "Rigde", NORTH)
    permit = load(north, "sites", "site,eudr reference\nRigde,26SE1")
    note = load(north, "deliveries", "delivery,site,tag\nD1,Rigde,1")

    def site(name):
        return answer(north.get("/api/site", params={"name": name}))["site"]

    before = site("Rigde")
    rename(north, "site", "Rigde", "Ridge"), rename(north, "delivery", "D1", "D-1")
    assert site("rigde") == site("Ridge") == before | {"name": "Ridge"}
    for who in (north, trade.mill):
        entries = answer(who.get("/api/history", params={"about": "Ridge"}))["items"]
        assert [each["change"] for each in reversed(entries)][:3] == ["insert", "update", "update"]

    yesterday = (datetime.now(UTC) - timedelta(1)).isoformat()
    offline = trade.send(north, "forest", "a", NORTH, site="Rigde", delivery="D1", taken_at=yesterday)
    assert [answer(north.get(f"/api/photos/{offline}"))[name] for name in ("site", "delivery")] == [
        "Ridge",
        "D-1",
    ]
    assert [each["name"] for each in answer(north.get("/api/sites"))["items"]] == ["Ridge"]
    next_load = trade.send(north, "forest", "b", delivery="D1")
    assert answer(north.get(f"/api/photos/{next_load}"))["delivery"] == "D1"

    for each in (permit, note):
        answer(north.post(f"/api/imports/{each['id']}/undo"))
    assert site("Ridge")["eudr_reference"] is None
    assert answer(north.get("/api/delivery?name=D-1"))["delivery"]["declared"] == []

    trade.site(north, "Rigde", SOUTH, approved=False)
    assert site("Rigde")["id"] != before["id"] and site("Rigde")["approved_by"] is None
    assert len(answer(north.get("/api/history", params={"about": "Ridge"}))["items"]) == len(entries) + 1
    other = load(north, "sites", "site,permit\nOther,P-2")
    rename(north, "site", "Other", "Rigde", "merge")
    assert north.post(f"/api/imports/{other['id']}/undo").status_code == 409
    assert answer(trade.mill.get("/api/audit"))["problems"] == []


def test_verify_finds_and_mends_a_stored_answer_that_differs_from_a_rebuild(trade):
    desk = trade.desk
    logs = [trade.face(trade.send(trade.north, "forest", log, site="Ridge"))["log"] for log in "abc"]

    def spoil(connection):
        better = func.array_replace(log_cards.c.terms, "grade:claimed", "grade:proven")
        connection.execute(update(log_cards).where(log_cards.c.log == logs[0]).values(terms=better))
        connection.execute(delete(party_terms).where(party_terms.c.log == logs[1]))
        connection.execute(update(site_counts).values(logs=7))

    desk.change(spoil)
    outdated = set()
    problems = " ".join(verify(desk.backend, on_outdated=outdated.update).problems)
    assert [each in problems for each in (*logs, "Ridge")] == [True, True, False, True]
    desk.change(rebuild, outdated)
    assert verify(desk.backend).problems == []


def test_a_dismissal_from_the_last_release_holds_until_its_evidence_changes(trade):
    felled = trade.send(trade.north, "forest", "a", tag="1")
    load(trade.north, "logs", "tag,parent,volume\nS,,1.0\n1,S,1.1")
    done = trade.desk.rule("dismiss", trade.face(felled)["face"], flag="exceeds_parent")
    assert answer(trade.mill.get("/api/audit"))["problems"] == []
    as_migrated = [{"detail": "Nordskog/S held 1 m³, and its logs hold 1.1."}]
    trade.desk.change(lambda connection: connection.execute(update(reviews).values(evidence=as_migrated)))
    assert "was edited" in answer(trade.mill.get("/api/audit"))["problems"][0], (
        "the history vouches for evidence"
    )
    load(trade.north, "logs", "tag,species\n1,oak")
    assert trade.desk.ask(lambda c: c.scalar(select(log_cards.c.flags)))[0]["dismissed_by"] == done.id
    load(trade.north, "logs", "tag,volume\n1,9")
    assert trade.verdict(felled)[1:] == ("exceeds_parent",)
