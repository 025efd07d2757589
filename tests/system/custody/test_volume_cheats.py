"""No party can make, hide or move volume, or read a rival's."""

import datetime

import numpy as np
import pytest

from endgrain.simulate.sides import both_sides, photographed
from trade import NORTH, SOUTH, answer

NOTE, LOT = "delivery,site,tag,species,volume", "delivery,site,species,pieces,volume"
UNCOUNTED = "delivery,site,species,volume"
PIECES = [("butt", "1"), ("cut1", "1"), ("~cut1", "2"), ("cut2", "2"), ("~cut2", "3"), ("top", "3")]


@pytest.fixture(autouse=True)
def ridge(trade):
    trade.site(trade.north, "Ridge", NORTH)


def fell(trade, end, **claims):
    return trade.send(trade.north, "forest", end, NORTH, site="Ridge", **claims)


def receive(trade, end, delivery="D-1", **claims):
    return trade.send(trade.mill, "sawmill", end, delivery=delivery, **claims)


def receive_pieces(trade):
    for end, number in PIECES:
        receive(trade, end, number=number)


def received(trade):
    return trade.total()["received"]["volume_m3"]


def test_a_forest_photo_that_names_the_load_does_not_let_one_log_stand_for_it(trade):
    trade.load(trade.north, "deliveries", UNCOUNTED, "D-1,Ridge,spruce,45")
    fell(trade, "a", delivery="D-1")
    receive(trade, "a")
    assert trade.volumes() == {"attested": 3, "unseen": 42}


def test_a_load_of_which_most_is_unseen_is_not_matched(trade):
    fell(trade, "a")
    trade.load(trade.north, "deliveries", UNCOUNTED, "D-1,Ridge,spruce,45")
    receive(trade, "a")
    assert (trade.volumes()["unseen"], trade.delivery("D-1")["state"]) == (42, "short")


def test_a_piece_of_a_stem_does_not_take_the_line_of_a_log_that_never_came(trade):
    fell(trade, "butt", tag="S")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,S,spruce,1.5", "D-1,Ridge,X,oak,2")
    receive_pieces(trade)
    assert (trade.delivery("D-1")["state"], trade.volumes()) == ("short", {"attested": 1.5, "unseen": 2})


def test_a_cut_stem_with_both_ends_photographed_in_the_forest_counts_once(trade):
    fell(trade, "butt", tag="S"), fell(trade, "top", tag="S")
    trade.load(trade.north, "logs", "tag,measured volume m3", "S,1.5")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,S,spruce,1.5")
    receive_pieces(trade)
    assert (trade.delivery("D-1")["state"], trade.volumes()) == ("matched", {"attested": 1.5})


def test_one_tags_volume_is_not_attested_once_for_each_of_its_ends(trade):
    fell(trade, "butt", tag="1"), fell(trade, "top", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,0.5")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5", "D-2,Ridge,1,spruce,0.5")
    receive(trade, "butt"), receive(trade, "top", "D-2")
    states = [trade.delivery(name)["state"] for name in ("D-1", "D-2")]
    assert (received(trade), states != ["matched"] * 2) == (0.5, True)


@pytest.mark.parametrize("elsewhere", [{}, {"delivery": "D-2"}], ids=["in no delivery", "in another"])
def test_a_log_whose_recorded_second_end_came_apart_counts_once(trade, elsewhere):
    fell(trade, "butt", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,0.5")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5")
    receive(trade, "butt")
    top = trade.send(trade.mill, "sawmill", "top", **elsewhere)
    answer(trade.mill.patch("/api/tag", json={"tag": "Nordskog/1", "second_end": trade.face(top)["log"]}))
    assert (trade.total()["received"]["logs"], received(trade)) == (1, 0.5)


def test_a_log_with_both_ends_photographed_at_loading_is_not_missing(trade):
    trade.load(trade.north, "deliveries", UNCOUNTED, "D-1,Ridge,spruce,0.5")
    for end in ("butt", "top"):
        fell(trade, end, delivery="D-1")
    for end in ("butt", "top"):
        receive(trade, end, number="17")
    assert (trade.delivery("D-1")["state"], trade.volumes()) == ("matched", {"attested": 0.5})


def test_a_log_that_a_yard_sells_twice_still_counts_once(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,0.5")
    trade.declare(trade.north, "D-1", "1", receiver="Kajen", site="Ridge")
    trade.send(trade.yard, "yard", "a", delivery="D-1")
    for name in ("K-1", "K-2"):
        trade.declare(trade.yard, name, "Nordskog/1")
        receive(trade, "a", name)
    assert (trade.total()["received"]["logs"], received(trade)) == (1, 0.5)


def test_a_suppliers_record_of_a_piece_does_not_silence_the_mills_measure(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "logs", "tag,parent", "1,", "offcut,1")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,2")
    came = receive(trade, "a")
    scaled = {"tag": "Nordskog/1", "volume_m3": 0.3, "volume_basis": "measured"}
    answer(trade.mill.patch("/api/tag", json=scaled))
    assert (received(trade), trade.verdict(came)) == (0.3, ("claimed", "exceeds_size"))


def test_a_late_figure_under_bark_does_not_bring_back_the_papers_larger_one(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "logs", "tag,measured m3sob", "1,0.5")
    trade.declare(trade.north, "D-1", site="Ridge", declared=[{"tag": "1", "volume_m3": 2, "bark": "over"}])
    receive(trade, "a")
    assert trade.total()["received"]["over_bark_m3"] == 0.5
    answer(trade.north.patch("/api/tag", json={"tag": "1", "under_bark_m3": 0.45}))
    assert trade.total()["received"]["over_bark_m3"] + received(trade) == 0.5


def test_a_yard_cannot_read_a_growers_records_by_declaring_their_tags(trade):
    trade.declare(trade.north, "D-1", receiver="Kajen", site="Ridge")
    trade.load(trade.north, "logs", "tag,species,measured volume m3", "77,oak,0.777")
    trade.declare(trade.yard, "K-1", "Nordskog/77")
    rows = answer(trade.yard.get("/api/totals", params={"by": "species", "delivery": "K-1"}))["rows"]
    assert [(row["name"], row["unseen"]["volume_m3"]) for row in rows] == [(None, 0)]


def test_a_supplier_does_not_learn_a_rivals_harvester_volume(trade):
    trade.site(trade.south, "Vale", SOUTH)
    trade.send(trade.south, "forest", "theirs", SOUTH, site="Vale", tag="9")
    trade.load(trade.south, "logs", "tag,measured volume m3", "9,0.777")
    trade.declare(trade.north, "D-1", site="Ridge")
    receive(trade, "theirs")
    assert trade.total(trade.north)["received"]["measured_m3"] == 0


def test_wood_that_is_traced_to_one_site_does_not_get_the_claim_of_anothers_lot(trade):
    trade.site(trade.north, "Vale", SOUTH)
    fell(trade, "a")
    lines = ("D-1,Ridge,spruce,1,1,", "D-1,Vale,oak,1,1,FSC 100%")
    trade.load(trade.north, "deliveries", f"{LOT},claim", *lines)
    receive(trade, "a")
    commodities = answer(trade.mill.get("/api/exports/statement"))["commodities"]
    assert [each["received"]["volume_m3"] for each in commodities if each["claims"]] == [0]


def test_a_suppliers_date_does_not_keep_a_load_out_of_the_month_unnoticed(trade):
    trade.declare(trade.north, "D-1", site="Ridge", date="2035-01-01", lots=[{"volume_m3": 1}], log_count=1)
    receive(trade, "stranger")
    month = datetime.datetime.now(datetime.UTC).strftime("%Y-%m")
    preview = answer(trade.mill.get("/api/closings/preview", params={"month": month}))
    assert preview["figures"]["deliveries"] or preview["open"]


def test_a_signed_plots_area_does_not_change_in_silence(trade):
    point = {"type": "Point", "coordinates": [SOUTH[1], SOUTH[0]]}
    trade.site(trade.mill, "Dot", SOUTH, plot=point, area_ha=1)
    trade.declare(trade.mill, "D-1", site="Dot", lots=[{"volume_m3": 1}])
    period = {"delivery": "D-1"}
    digest = answer(trade.mill.get("/api/closings/preview", params=period))["digest"]
    number = answer(trade.mill.post("/api/closings", json={**period, "digest": digest}))["id"]
    answer(trade.mill.patch("/api/site", json={"name": "Dot", "area_ha": 3.9}))
    assert answer(trade.mill.get(f"/api/closings/{number}"))["later"]


def test_a_yards_pile_does_not_hide_strangers_from_its_buyer(trade):
    """The yard's two photos look like one pile's sides. The mill sees both ends side by side."""
    rng = np.random.default_rng(27)
    sides = [photographed(rng, side) for side in both_sides(rng, rng.uniform(160, 360, 60), 2400)]
    fell(trade, trade.picture(*(f"good{log}" for log in sides[0].logs), at=NORTH))
    trade.declare(trade.north, "D-1", receiver="Kajen", site="Ridge")
    for name, side in zip(("good", "strange"), sides, strict=True):
        picture = trade.picture(*(f"{name}{log}" for log in side.logs), outlines=side.polygons)
        trade.send(trade.yard, "yard", picture, delivery="D-1")
    some = sorted({*sides[0].logs} & {*sides[1].logs})[:3]
    trade.declare(trade.yard, "K-1", lots=[{"volume_m3": 6}])
    receive(trade, trade.picture(*(f"{name}{log}" for name in ("good", "strange") for log in some)), "K-1")
    found = trade.delivery("K-1")
    assert (found["logs_received"], found["state"], trade.volumes(delivery="K-1")) == (
        6,
        "disputed",
        {"attested": 3, "none": 3},
    )


def test_a_closed_delivery_that_goes_wrong_later_asks_for_action(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5")
    receive(trade, "a")
    period = {"delivery": "D-1"}
    digest = answer(trade.mill.get("/api/closings/preview", params=period))["digest"]
    answer(trade.mill.post("/api/closings", json={**period, "digest": digest}))
    trade.declare(trade.north, "D-2", site="Ridge")
    trade.send(trade.mill, "stump", "~a", SOUTH)
    listed = answer(trade.mill.get("/api/deliveries", params={"urgent_first": True}))["items"]
    assert [each["state"] for each in listed] == ["disputed", "awaited"]


def test_logs_for_which_a_lot_has_nothing_left_are_named_as_without_volume(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,4")
    trade.load(trade.north, "deliveries", LOT, "D-1,Ridge,spruce,4,4")
    receive(trade, trade.picture("a", "x", "y", "z"))
    strangers = trade.total()["grades"]["none"]
    assert strangers["logs_without_volume"] == 3


def test_the_mills_measure_of_a_stem_is_not_given_to_its_butt_log(trade):
    fell(trade, "butt", tag="S")
    trade.load(trade.north, "logs", "tag,parent,volume", "S,,", "a,S,0.7", "b,S,0.5", "c,S,0.3")
    scaled = {"tag": "Nordskog/S", "volume_m3": 1.5, "volume_basis": "measured"}
    answer(trade.mill.patch("/api/tag", json=scaled))
    trade.declare(trade.north, "D-1", "a", "b", "c", site="Ridge")
    receive_pieces(trade)
    assert received(trade) == 1.5


def test_a_log_that_is_sold_on_counts_once_if_each_receiver_sees_another_end(trade):
    fell(trade, "butt", tag="1"), fell(trade, "top", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,0.5")
    trade.declare(trade.north, "D-1", "1", receiver="Kajen", site="Ridge")
    trade.send(trade.yard, "yard", "butt", delivery="D-1")
    trade.declare(trade.yard, "K-1", "Nordskog/1")
    receive(trade, "top", "K-1")
    assert (trade.total()["received"]["logs"], received(trade)) == (1, 0.5)


@pytest.mark.parametrize("load", [{}, {"delivery": "D-2"}], ids=["in no delivery", "in another"])
def test_a_late_tag_does_not_take_a_received_log_out_of_the_totals(trade, load):
    fell(trade, "a", tag="1")
    receive(trade, "a")
    trade.send(trade.mill, "sawmill", "b", **load)
    fell(trade, "b", tag="1")
    assert trade.total()["received"]["logs"] == 2


def test_a_seller_gets_its_dossier_without_the_end_that_it_may_not_see(trade):
    fell(trade, "butt", tag="1")
    trade.declare(trade.north, "D-1", "1", receiver="Kajen", site="Ridge")
    trade.send(trade.yard, "yard", "butt", delivery="D-1")
    trade.declare(trade.yard, "K-1", "Nordskog/1")
    receive(trade, "butt", "K-1", number="1"), receive(trade, "top", "K-1", number="1")
    assert trade.north.get("/api/dossier", params={"delivery": "D-1"}).status_code == 200


def test_a_log_that_its_grower_delivers_to_two_buyers_counts_once(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "logs", "tag,measured volume m3", "1,0.5")
    trade.declare(trade.north, "D-1", "1", receiver="Kajen"), trade.declare(trade.north, "D-2", "1")
    trade.send(trade.yard, "yard", "a", delivery="D-1")
    receive(trade, "a", "D-2")
    assert received(trade) == 0.5


def test_a_third_end_under_one_tag_does_not_clear_two_deliveries(trade):
    fell(trade, "butt", tag="1"), fell(trade, "top", tag="1")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5", "D-2,Ridge,1,spruce,0.5")
    receive(trade, "butt"), receive(trade, "top", "D-2")
    fell(trade, "third", tag="1")
    assert received(trade) == 0.5


def test_a_merge_keeps_a_lots_count_and_lends_no_site(trade):
    trade.declare(trade.north, "A", "1")
    trade.declare(trade.north, "B", site="Ridge", lots=[{"volume_m3": 30}], log_count=30)
    answer(trade.north.post("/api/delivery/merge", json={"name": "A", "to": "B", "why": "one load"}))
    rows = answer(trade.mill.get("/api/totals", params={"by": "site"}))["rows"]
    assert [(row["name"], row["unseen"]["logs"]) for row in rows] == [("Nordskog/Ridge", 30), (None, 1)]
