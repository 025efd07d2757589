"""A log has two ends, and a stem has several logs."""

import io
import json
import zipfile
from itertools import permutations

import numpy as np
import pytest

from endgrain.simulate.sides import both_sides, photographed
from trade import NORTH, SOUTH, answer

NOTE = "delivery,site,tag,species,volume"


@pytest.fixture
def ridge(trade):
    trade.site(trade.north, "Ridge", NORTH)

    def fell(end, **claims):
        return trade.send(trade.north, "forest", end, NORTH, site="Ridge", **claims)

    return fell


def receive(trade, end, number=None, who=None, delivery="D-1"):
    claims = {"number": number} if number else {}
    stage = "yard" if who is trade.yard else "sawmill"
    return trade.send(who or trade.mill, stage, end, delivery=delivery, **claims)


@pytest.mark.parametrize("order", [*permutations(("butt", "top"))], ids=" then ".join)
def test_the_receivers_number_makes_one_log_with_the_better_grade(trade, ridge, order):
    ridge("butt", tag="1")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5")
    came = [receive(trade, end, "17") for end in order]
    assert [trade.verdict(photo) for photo in came] == [("attested",)] * 2
    assert trade.lines("D-1") == [("matched", "Nordskog/1", "attested")]
    assert (trade.delivery("D-1")["state"], trade.volumes()) == ("matched", {"attested": 0.5})
    assert trade.volumes(trade.north) == {"attested": 0.5}


def test_a_record_of_the_second_end_does_not_lower_a_proven_log(trade):
    trade.site(trade.mill, "Own", NORTH)
    trade.send(trade.mill, "forest", "butt", NORTH, site="Own", tag="1")
    trade.load(trade.mill, "deliveries", NOTE, "D-1,Own,1,spruce,0.5")
    receive(trade, "butt")
    top = receive(trade, "top")
    assert trade.delivery("D-1")["state"] == "surplus"
    answer(trade.mill.patch("/api/tag", json={"tag": "1", "second_end": trade.face(top)["log"]}))
    assert (trade.lines("D-1"), trade.volumes()) == ([("matched", "1", "proven")], {"proven": 0.5})


def test_ends_that_are_traced_to_different_sites_raise_a_flag(trade, ridge):
    trade.site(trade.north, "Vale", SOUTH)
    ridge("butt")
    trade.send(trade.north, "forest", "top", SOUTH, site="Vale")
    came = [receive(trade, end, "17") for end in ("butt", "top")]
    assert [trade.verdict(photo) for photo in came] == [("claimed", "ends_apart")] * 2
    answer(trade.correct(trade.mill, came[1], number="18"))
    assert [trade.verdict(photo) for photo in came] == [("attested",)] * 2


def test_a_number_on_three_ends_or_in_another_load_passes_no_origin_on(trade, ridge):
    ridge("a"), ridge("x")
    came = [receive(trade, end, "17") for end in "abc"]
    came += [receive(trade, "x", "18"), receive(trade, "y", "18", delivery="D-2")]
    grades = [trade.verdict(photo)[0] for photo in came]
    assert grades == ["attested", "none", "none", "attested", "none"]


def test_a_sellers_number_does_not_lend_a_good_origin_to_a_strange_log(trade, ridge):
    ridge("good")
    trade.declare(trade.north, "D-1", receiver="Kajen", site="Ridge")
    for end in ("good", "strange"):
        receive(trade, end, "17", trade.yard)
    trade.declare(trade.yard, "K-1", log_count=2)
    came = [receive(trade, end, delivery="K-1") for end in ("good", "strange")]
    assert trade.verdict(came[1])[0] not in ("proven", "attested")
    assert [trade.delivery(name)["logs_received"] for name in ("K-1", "Nordskog/D-1")] == [2, 1]
    assert sorted(grade for *_, grade in trade.lines("K-1")) == ["attested", "recorded"]


PIECES = [("butt", "1"), ("cut1", "1"), ("~cut1", "2"), ("cut2", "2"), ("~cut2", "3"), ("top", "3")]


@pytest.mark.parametrize("step", [1, -1], ids=["from the butt", "from the top"])
def test_a_stem_that_is_cut_in_three_passes_its_origin_on(trade, ridge, step):
    ridge("butt", tag="S")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,S,spruce,1.5")
    came = [receive(trade, end, number) for end, number in PIECES[::step]]
    assert [trade.verdict(photo) for photo in came] == [("attested",)] * 6
    assert trade.lines("D-1") == [("matched", "Nordskog/S", "attested")] * 3
    assert (trade.delivery("D-1")["state"], trade.volumes()) == ("matched", {"attested": 1.5})
    assert trade.total()["received"]["logs"] == 3
    assert answer(trade.mill.get("/api/reviews"))["items"] == []


def test_the_logs_of_a_stem_take_the_lines_that_the_harvester_gave_them(trade, ridge):
    ridge("butt", tag="S")
    trade.load(trade.north, "logs", "tag,parent,volume", "S,,1.5", "a,S,0.7", "b,S,0.5", "c,S,0.3")
    trade.declare(trade.north, "D-1", "a", "b", "c", site="Ridge")
    for end, number in PIECES:
        receive(trade, end, number)
    assert [state for state, *_ in trade.lines("D-1")] == ["matched"] * 3
    assert trade.volumes() == {"attested": 1.5}


def test_a_logs_dossier_holds_the_cuts_that_its_origin_rests_on(trade, ridge):
    felled = ridge("butt", tag="S")
    came = [receive(trade, end, number) for end, number in PIECES]
    packed = trade.mill.get("/api/dossier", params={"log": trade.face(came[-1])["log"]}).content
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        logs, report = json.loads(archive.read("dossier.json"))["logs"], archive.read("report.html").decode()
    assert {each["photo_id"] for log in logs for each in log["sightings"]} == {felled, *came}
    assert report.count("the two sides of one saw cut") == 4


def test_a_withdrawn_cut_takes_the_origin_back(trade, ridge):
    ridge("butt", tag="S")
    came = [receive(trade, end, number) for end, number in PIECES]
    answer(trade.correct(trade.mill, came[2], "withdraw"))
    assert [trade.verdict(came[each])[0] for each in (1, 3, 5)] == ["attested", "none", "none"]


def test_a_pile_that_is_photographed_from_both_sides_counts_once(trade, ridge):
    rng = np.random.default_rng(27)
    sides = [photographed(rng, side) for side in both_sides(rng, rng.uniform(160, 360, 60), 2400)]
    trade.load(trade.north, "deliveries", "delivery,site,species,pieces,volume", "D-1,Ridge,spruce,60,12")
    ridge(trade.picture(*(f"front{log}" for log in sides[0].logs), at=NORTH))
    for name, side in zip(("front", "back"), sides, strict=True):
        picture = trade.picture(*(f"{name}{log}" for log in side.logs), outlines=side.polygons)
        last = receive(trade, picture)
    assert 58 <= trade.delivery("D-1")["logs_received"] <= 61
    assert trade.total()["grades"]["attested"]["logs"] == len(sides[0].logs)
    assert sum(trade.volumes().values()) == pytest.approx(12)
    behind = answer(trade.mill.get(f"/api/photos/{last}"))["faces"]
    assert {face["origin_grade"] for face in behind} == {"none"}, "a place in a pile proves no origin"
    assert all(bool(face["flags"]) != bool(face["opposite_end"]) for face in behind)


def test_with_one_end_each_it_says_how_many_could_match_and_traces_no_more(trade, ridge):
    ridge(trade.picture(*"abcdef", at=NORTH))
    trade.load(trade.north, "deliveries", "delivery,site,species,pieces,volume", "D-1,Ridge,spruce,6,3")
    receive(trade, trade.picture(*"abcxyz"))
    assert trade.delivery("D-1")["expected_matches"] == 3
    volumes = trade.volumes()
    assert (volumes["attested"], sum(volumes.values())) == (1.5, 3)
