"""Roundabout ways to change what a receipt has fixed, or to complete a proof alone."""

import hashlib

import pytest

from trade import FAR, NORTH, SOUTH, answer


def load(who, kind, text):
    return answer(who.post("/api/imports", data={"kind": kind}, files={"file": ("file.csv", text)}))


def volume(trade):
    return answer(trade.mill.get("/api/totals"))["total"]["received"]["volume_m3"]


def months(trade, delivery):
    rows = answer(trade.mill.get("/api/totals", params={"by": "month", "delivery": delivery}))["rows"]
    return [row["name"] for row in rows]


def merge(who, kind, name, into):
    return who.post(f"/api/{kind}/merge", json={"name": name, "to": into, "why": "one place"})


def test_a_merge_does_not_turn_a_failed_stump_check_into_proven(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH), trade.site(north, "Vale", SOUTH)
    trade.declare(north, "D-1", site="Vale")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", NORTH)
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")
    merge(north, "site", "Vale", "Ridge")
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")


def test_a_merge_does_not_rewrite_the_site_in_received_papers(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH)
    trade.declare(north, "D-1", site="Nowhere")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    assert trade.verdict(came) == ("none", "no_origin")
    merge(north, "site", "Nowhere", "Ridge")
    assert trade.verdict(came) == ("none", "no_origin")


def test_selling_on_does_not_wipe_out_a_stump_that_stands_elsewhere(trade):
    north, yard = trade.north, trade.yard
    trade.site(north, "Ridge", NORTH)
    trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1")
    trade.declare(north, "D-1", "1", receiver="Kajen")
    at_yard = trade.send(yard, "yard", "a", delivery="D-1")
    trade.send(yard, "stump", "~a", FAR)
    assert trade.verdict(at_yard) == ("claimed", "stump_elsewhere")
    trade.declare(yard, "K-1", "Nordskog/1")
    came = trade.send(trade.mill, "sawmill", "a", delivery="K-1")
    assert trade.verdict(came) == ("claimed", "stump_elsewhere")


def test_the_same_bytes_with_another_tag_do_not_replace_a_volume(trade):
    north, picture = trade.north, trade.picture("a", at=NORTH)
    trade.site(north, "Ridge", NORTH)
    trade.send(north, "forest", picture, site="Ridge", tag="1")
    load(north, "logs", "tag,measured volume m3\nspare,45")
    load(north, "deliveries", "delivery,site,tag,species,volume\nD-1,Ridge,1,spruce,0.5")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    assert (volume(trade), trade.verdict(came)) == (0.5, ("attested",))
    north.patch("/api/tag", json={"tag": "spare", "parent": "1"})
    trade.send(north, "forest", picture, site="Ridge", tag="spare")
    assert (volume(trade), trade.verdict(came)) == (0.5, ("attested",))


@pytest.mark.parametrize("how", ["by a tag", "by its announcement"])
def test_the_same_bytes_do_not_give_a_site_that_an_amendment_could_only_propose(trade, how):
    north, picture = trade.north, trade.picture("a", at=NORTH)
    trade.site(north, "Ridge", NORTH)
    if how == "by its announcement":
        answer(north.post("/api/announcements", json={"sha256": [hashlib.sha256(picture).hexdigest()]}))
    felled = trade.send(north, "forest", picture)
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    assert answer(trade.correct(north, felled, site="Ridge"))["proposed"]
    answer(trade.decide("refuse"))
    assert trade.verdict(came) == ("claimed",)
    if how == "by a tag":
        load(north, "logs", "tag,site\n1,Ridge")
    trade.send(north, "forest", picture, **({"tag": "1"} if how == "by a tag" else {"site": "Ridge"}))
    assert trade.verdict(came)[0] == "claimed"


def test_a_late_lot_does_not_raise_the_mills_own_figure(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH)
    trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1", delivery="D-1")
    trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    scaled = {"tag": "Nordskog/1", "volume_m3": 0.47, "volume_basis": "measured"}
    answer(trade.mill.patch("/api/tag", json=scaled))
    assert volume(trade) == 0.47
    late = {"name": "D-1", "claim": "FSC 100%", "lots": [{"species": "oak", "volume_m3": 45}]}
    answer(north.patch("/api/delivery", json=late))
    assert volume(trade) == 0.47


def test_amending_a_photo_that_the_host_withdrew_does_not_clear_sent_again(trade):
    north, picture = trade.north, trade.picture("a", at=NORTH)
    trade.site(north, "Ridge", NORTH)
    first = trade.send(north, "forest", picture, site="Ridge")
    answer(trade.correct(trade.mill, first, "withdraw"))
    trade.send(north, "forest", trade.picture("a", at=NORTH, copy_of=picture), site="Ridge")
    trade.correct(north, first, tag="x")
    assert trade.verdict(trade.send(trade.mill, "sawmill", "a")) == ("claimed", "sent_again")


@pytest.mark.parametrize("how", ["delete", "rename"])
def test_fixed_papers_cannot_be_put_away_and_written_anew(trade, how):
    north, note = trade.north, "delivery,site,tag,species,volume\nD-1,Ridge,1,{},{}"
    trade.site(north, "Ridge", NORTH)
    trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1")
    load(north, "deliveries", note.format("spruce", 0.5))
    trade.send(trade.mill, "sawmill", "a")
    assert load(north, "deliveries", note.format("oak", 45))["proposed"]
    given = {"to": "X"} if how == "rename" else {}
    north.post(f"/api/delivery/{how}", json={"name": "D-1", "why": "w", **given})
    load(north, "deliveries", note.format("oak", 45))
    answer(trade.mill.post("/api/delivery/accept", json={"name": "D-1", "why": "it was that truck"}))
    assert (volume(trade), trade.proposals() != []) == (0.5, True)


def test_an_accepted_merge_brings_no_permit_that_the_host_was_not_shown(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH, permit_volume_m3=10)
    answer(north.patch("/api/site", json={"name": "Ridge 2", "country": "SE"}))
    assert answer(merge(north, "site", "Ridge", "Ridge 2"))["proposed"]
    read = trade.proposals()
    answer(north.patch("/api/site", json={"name": "Ridge 2", "permit_volume_m3": 9000}))
    trade.decide("accept", proposals=read)
    sites = answer(trade.mill.get("/api/sites"))["items"]
    assert [each["permit_volume_m3"] for each in sites if each["approved_by"]] == [10]


def test_a_site_that_a_stump_has_proved_wood_from_cannot_be_deleted(trade):
    trade.site(trade.north, "Ridge", NORTH, permit_volume_m3=0.1)
    trade.declare(trade.north, "D-1")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    trade.send(trade.mill, "stump", "~a", NORTH)
    assert trade.verdict(came) == ("proven",)
    trade.north.post("/api/site/delete", json={"name": "Ridge", "why": "w"})
    assert trade.verdict(came) == ("proven",)


def test_a_yard_that_only_photographs_a_log_neither_reads_nor_decides_anothers_papers(trade):
    north = trade.north
    trade.send(north, "forest", "a", tag="1")
    trade.declare(north, "Secret-1", "1", "2", "3")
    trade.send(trade.yard, "yard", "a")
    trade.declare(north, "Secret-1", "1", "2", "3", "4")
    assert trade.proposals(trade.yard) == []


def test_papers_that_come_before_the_mills_receipt_date_a_load_that_is_sold_on(trade):
    north, yard = trade.north, trade.yard
    trade.send(north, "forest", "a", tag="1", taken_at="2026-01-05T12:00Z")
    trade.declare(north, "D-1", "1", receiver="Kajen")
    trade.send(yard, "yard", "a", delivery="D-1", taken_at="2026-01-10T12:00Z")
    trade.declare(yard, "K-1", "Nordskog/1", date="2026-03-04")
    trade.send(trade.mill, "sawmill", "a", delivery="K-1", taken_at="2026-03-04T12:00Z")
    assert months(trade, "K-1") == ["2026-03"]


def test_a_sellers_late_photo_does_not_move_a_load_to_another_month(trade):
    yard = trade.yard
    trade.declare(yard, "K-1", log_count=1)
    trade.send(trade.mill, "sawmill", "a", delivery="K-1", taken_at="2026-03-04T12:00Z")
    assert months(trade, "K-1") == ["2026-03"]
    trade.send(yard, "yard", "a", taken_at="2026-01-10T12:00Z")
    assert months(trade, "K-1") == ["2026-03"]


def test_a_sellers_own_later_photo_does_not_complete_a_proof(trade):
    yard = trade.yard
    trade.site(yard, "Copse", SOUTH)
    trade.send(trade.mill, "stump", "~a", SOUTH)
    trade.declare(yard, "K-1", site="Copse")
    loaded = trade.send(yard, "yard", "a", delivery="K-1")
    assert trade.verdict(loaded)[0] != "proven"


def test_a_yard_cannot_clear_two_deliveries_by_cancelling_an_unloading(trade):
    north, yard = trade.north, trade.yard
    trade.site(north, "Ridge", NORTH)
    trade.send(north, "forest", "a", NORTH, site="Ridge", tag="1")
    trade.declare(north, "D-1", "1", receiver="Kajen"), trade.declare(north, "D-2", "1")
    unloading = answer(yard.post("/api/unloadings", json={"delivery": "D-1"}))
    frame = trade.send(trade.client("camera", organisation="Kajen"), "yard", "a")
    came = trade.send(trade.mill, "sawmill", "a", delivery="D-2")
    assert answer(trade.correct(yard, frame, delivery=None))["proposed"]
    assert trade.verdict(came) == ("claimed", "two_deliveries")
    yard.delete(f"/api/unloadings/{unloading['id']}")
    assert trade.verdict(came) == ("claimed", "two_deliveries")
