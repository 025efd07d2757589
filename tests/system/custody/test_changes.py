from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import func, update

from endgrain.basics.errors import EndgrainError
from endgrain.custody.changes.publishing import AT_ONCE, publish, publish_later, publish_some
from endgrain.custody.history.audit import verify_history
from endgrain.custody.history.entries import act_as
from endgrain.db.change_tables import changes
from endgrain.db.custody_tables import sites
from endgrain.db.tables import notices
from endgrain.duties import notices as notice_writing
from endgrain.duties.webhook import send_notices
from endgrain.operations.verify import verify
from endgrain.servers.backend import Backend
from erp import Erp
from hook_receiver import receiving
from trade import NORTH, SOUTH, answer


@pytest.fixture
def photos(trade):
    """A log that Nordskog has delivered, as its forest photo and its mill photo."""
    trade.site(trade.north, "Ridge", NORTH)
    forest = trade.send(trade.north, "forest", "a", NORTH, site="Ridge", tag="17")
    trade.declare(trade.north, "D-1", "17", site="Ridge")
    return forest, trade.send(trade.mill, "sawmill", "a", delivery="D-1")


def told(erp):
    """The new items in brief. The copy must then be right."""
    items = erp.catch_up()
    assert erp.differences() == []
    return {(each["kind"], each["name"] or each["id"], each["change"]) for each in items}


def review(trade, action, photo, **more):
    ruling = {"action": action, "face": trade.face(photo)["face"], "why": "looked at it", **more}
    return answer(trade.mill.post("/api/reviews", json=ruling))


def test_a_log_that_shares_in_several_lots_is_told_no_species(trade):
    erp, log = Erp(trade.mill), trade.face(trade.send(trade.mill, "sawmill", "a", delivery="D-1"))["log"]
    for names, species in ((["pine"], "pine"), (["pine", "spruce"], None)):
        lots = [{"species": name, "volume_m3": 1} for name in names]
        answer(trade.mill.patch("/api/delivery", json={"name": "D-1", "lots": lots, "log_count": 1}))
        told(erp)
        assert erp.tables["log"][log]["species"] == species


def test_every_kind_of_change_reaches_each_readers_copy(trade, photos):
    erp, suppliers, rivals = Erp(trade.mill), Erp(trade.north), Erp(trade.south)
    log = trade.face(photos[1])["log"]
    all_three = {("log", log, "changed"), ("delivery", "Nordskog/D-1", "changed")}
    all_three |= {("site", "Nordskog/Ridge", "changed")}
    assert all_three <= told(erp)
    assert told(suppliers) >= {("log", log, "changed"), ("delivery", "D-1", "changed")}
    assert told(erp) == told(rivals) == set()

    trade.site(trade.mill, "Nordskog/Ridge", SOUTH)
    assert told(erp) == all_three
    assert erp.tables["log"][log]["origin_grade"] == "claimed"

    for field, value in (("volume_m3", 0.4), ("species", "Spruce"), ("volume_m3", 0.5)):
        answer(trade.mill.patch("/api/tag", json={"tag": "Nordskog/17", field: value}))
        assert ("log", log, "changed") in told(erp)
        assert erp.tables["log"][log][field] == erp.tables["log"][log]["records"][0][field] == value

    other = trade.face(trade.send(trade.mill, "sawmill", "top", delivery="D-1"))["log"]
    told(erp)
    answer(trade.mill.patch("/api/tag", json={"tag": "Nordskog/17", "first_end": log, "second_end": other}))
    assert told(erp) >= {("log", log, "changed"), ("log", other, "changed")}
    ends = [erp.tables["log"][each] for each in (log, other)]
    assert sorted((each["is_counted"], each["volume_m3"]) for each in ends) == [(False, None), (True, 0.5)]

    answer(trade.mill.patch("/api/delivery", json={"name": "Nordskog/D-1", "vehicle": "ABC 123"}))
    assert told(erp) == {("delivery", "Nordskog/D-1", "changed")}
    answer(trade.mill.patch("/api/site", json={"name": "Nordskog/Ridge", "country": "SE"}))
    assert told(erp) == told(rivals) == set(), "saving the same again is no change"
    assert told(suppliers)
    assert Erp(trade.mill).catch_up(limit=1) == Erp(trade.mill).catch_up()


def test_the_webhook_tells_every_change_in_order_through_failures(trade, photos, monkeypatch):
    monkeypatch.setattr(notice_writing, "MOST_CHANGES", 2)
    monkeypatch.setattr(notice_writing, "ALONE_AFTER", timedelta())
    erp, log = Erp(trade.mill), trade.face(photos[1])["log"]

    def post_all(status):
        receiver.status, receiver.calls = status, []
        publish(backend.database)
        for _ in range(6):
            trade.desk.change(lambda each: each.execute(update(notices).values(due_at=func.now())))
            with suppress(EndgrainError):
                send_notices(backend)
        return receiver.calls

    with receiving() as receiver:
        backend = Backend(trade.desk.backend.settings.model_copy(update=receiver.settings))
        for notice in post_all(204):
            erp.take(notice["changes"])
        assert (erp.differences(), erp.tables["log"][log]["origin_grade"]) == ([], "attested")

        trade.site(trade.mill, "Nordskog/Ridge", SOUTH)
        assert len({notice["id"] for notice in post_all(503)}) == 1, "later changes wait for these"
        answer(trade.mill.patch("/api/tag", json={"tag": "Nordskog/17", "volume_m3": 0.4}))
        for notice in post_all(204):
            assert (notice["photo"], notice["faces"], notice["signed"]) == (None, [], True)
            erp.take(notice["changes"])
        assert (erp.differences(), erp.tables["log"][log]["volume_m3"]) == ([], 0.4)
        assert (erp.tables["log"][log]["origin_grade"], post_all(204)) == ("claimed", [])
    backend.database.engine.dispose()


def test_verify_finds_a_change_that_the_list_lacks(trade, photos):
    publish(trade.desk.backend.database)
    trade.desk.change(
        lambda connection: connection.execute(update(changes).values(digest="of another answer"))
    )
    lacking = "the list of changes lacks the latest answer for the site Nordskog/Ridge"
    assert lacking in verify(trade.desk.backend).problems
    trade.desk.change(publish_later)
    assert verify(trade.desk.backend).problems == []


def test_a_record_keeps_its_id_through_a_rename_and_a_merge_names_its_heir(trade, photos):
    erp = Erp(trade.mill)
    for name in ("Mine", "Mine too", "Unused"):
        answer(trade.mill.patch("/api/site", json={"name": name}))
    told(erp)
    ids = {each["site"]["name"]: key for key, each in erp.tables["site"].items()}
    answer(trade.mill.post("/api/site/rename", json={"name": "Mine", "to": "Ours", "why": "a slip"}))
    answer(trade.mill.post("/api/site/merge", json={"name": "Mine too", "to": "Ours", "why": "one site"}))
    answer(trade.mill.post("/api/site/delete", json={"name": "Unused", "why": "a slip"}))
    assert [(each["id"], each["name"], each["change"], each["merged_into"]) for each in erp.catch_up()] == [
        (ids["Mine"], "Ours", "changed", None),
        (ids["Mine too"], "Mine too", "merged", ids["Mine"]),
        (ids["Unused"], "Unused", "removed", None),
    ]
    assert erp.differences() == []


def test_a_change_that_commits_after_a_later_one_is_not_missed(trade):
    for name in ("Slow", "Quick"):
        answer(trade.mill.patch("/api/site", json={"name": name}))
    erp = Erp(trade.mill)
    told(erp)
    with trade.desk.database.transaction() as slow:
        act_as(slow, "a clerk")
        slow.execute(update(sites).where(sites.c.name == "Slow").values(permit="begun first"))
        answer(trade.mill.patch("/api/site", json={"name": "Quick", "permit": "begun second"}))
        assert told(erp) == {("site", "Quick", "changed")}
    assert told(erp) == {("site", "Slow", "changed")}


def test_an_import_reaches_the_copy_and_its_site_is_worked_out_once(trade, photos):
    erp, suppliers, log = Erp(trade.mill), Erp(trade.north), trade.face(photos[1])["log"]
    told(erp)
    trade.load(trade.north, "logs", "tag,site", *(f"{tag},Ridge" for tag in range(100, 100 + 2 * AT_ONCE)))
    assert sum(iter(lambda: publish_some(trade.desk.database), False)) <= 1
    assert told(erp) == {("site", "Nordskog/Ridge", "changed")}
    trade.load(trade.mill, "logs", "tag,volume_m3", "Nordskog/17,0.4")
    for copy in (erp, suppliers):
        assert ("log", log, "changed") in told(copy)
        assert copy.tables["log"][log]["volume_m3"] == 0.4


def test_a_received_log_keeps_its_id_through_corrections(trade, photos):
    (forest, mill), erp = photos, Erp(trade.mill)
    log, frames = trade.face(mill)["log"], [mill, trade.send(trade.mill, "sawmill", "a", delivery="D-1")]
    told(erp)
    steps = [(forest, "withdraw"), (mill, "withdraw"), (forest, "restore"), (frames[1], "withdraw")]
    for photo, action in [*steps, (mill, "restore"), (frames[1], "restore")]:
        answer(trade.correct(trade.mill, photo, action))
        shown = [answer(trade.mill.get(f"/api/photos/{each}"))["faces"] for each in frames]
        assert {faces[0]["log"] for faces in shown if faces} <= {log}
        if told(erp) and any(shown):
            assert erp.tables["log"].keys() == {log}
            assert answer(trade.mill.get(f"/api/logs/{log}"))["log"] == log
    assert trade.desk.ask(verify_history) == []


def test_a_split_and_a_merge_are_told_as_such_and_every_id_still_leads_to_its_log(trade, photos):
    (forest, mill), erp = photos, Erp(trade.mill)
    log = trade.face(mill)["log"]
    trade.declare(trade.mill, "By id", log)
    told(erp)
    rejection = review(trade, "reject", mill)
    felled = trade.face(forest)["log"]
    assert trade.face(mill)["log"] == log != felled
    items = {each["id"]: each for each in erp.catch_up()}
    assert (items[felled]["change"], items[felled]["split_from"]) == ("split", log)
    assert (items[log]["change"], items[log]["answer"]["sites"]) == ("changed", [])

    answer(trade.mill.post(f"/api/reviews/{rejection['id']}/undo", json={"why": "it was right"}))
    items = {each["id"]: each for each in erp.catch_up()}
    assert (items[felled]["change"], items[felled]["merged_into"]) == ("merged", log)
    assert (items[log]["change"], items[log]["answer"]["sites"]) == ("changed", ["Nordskog/Ridge"])
    assert answer(trade.mill.get(f"/api/logs/{felled}"))["log"] == log
    assert erp.differences() == []


def test_papers_that_name_a_forest_log_by_its_id_still_mean_it_after_a_wrong_link_is_rejected(trade):
    forest = trade.send(trade.mill, "forest", "a", site="Own")
    log = trade.face(forest)["log"]
    trade.declare(trade.mill, "D-2", log)
    review(trade, "reject", trade.send(trade.mill, "sawmill", "a", delivery="D-1"))
    true = trade.desk.see("sawmill", [trade.face(forest)["face"]], delivery="D-2")
    assert trade.desk.log(true) != log
    assert trade.lines("D-2") == [("matched", log, "claimed")]


def test_of_two_received_logs_that_are_merged_and_split_each_has_its_own_id_again(desk):
    first, second = desk.see("sawmill"), desk.see("sawmill")
    ids = [desk.log(first), desk.log(second)]
    joining = desk.rule("relink", second, log=ids[0])
    assert [desk.log(first), desk.log(second)] == [ids[0]] * 2
    desk.undo(joining)
    assert [desk.log(first), desk.log(second)] == ids
