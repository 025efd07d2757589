"""Each log has one volume, and each delivery one state."""

import os
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trade import NORTH, answer, squares

NOTE, LOT = "delivery,site,tag,species,volume", "delivery,site,species,pieces,volume"
EXAMPLES = int(os.environ.get("VOLUME_EXAMPLES", 12))


@pytest.fixture(autouse=True)
def ridge(trade):
    trade.site(trade.north, "Ridge", NORTH)


def fell(trade, *logs, **claims):
    return trade.send(trade.north, "forest", trade.picture(*logs, at=NORTH), site="Ridge", **claims)


def receive(trade, *logs, outlines=None, delivery="D-1", **claims):
    picture = trade.picture(*logs, outlines=outlines)
    return trade.send(trade.mill, "sawmill", picture, delivery=delivery, **claims)


def measures(trade, name="D-1"):
    lines = trade.delivery(name)["lines"]
    return sorted((each["volume_m3"], each["volume_source"], each["bark"]) for each in lines if each["bark"])


def gaps(trade, **scope):
    return {
        gap["kind"] for gap in answer(trade.mill.get("/api/exports/statement", params=scope))["not_covered"]
    }


def test_the_mills_measure_goes_before_the_harvesters_and_that_before_the_papers(trade):
    fell(trade, "a", tag="1"), fell(trade, "b", tag="2")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5", "D-1,Ridge,2,spruce,0.6")
    trade.load(trade.north, "logs", "tag,measured volume m3", "2,0.58")
    receive(trade, "a", "b")
    assert measures(trade) == [(0.5, "papers", "under"), (0.58, "harvester", "under")]
    scaled = {"tag": "Nordskog/2", "volume_m3": 0.55, "volume_basis": "measured"}
    answer(trade.mill.patch("/api/tag", json=scaled))
    assert measures(trade) == [(0.5, "papers", "under"), (0.55, "receiver", "under")]


def test_volumes_over_and_under_bark_are_never_added(trade):
    fell(trade, "a", tag="1"), fell(trade, "b", tag="2")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5", "D-1,Ridge,2,spruce,")
    trade.load(trade.north, "logs", "tag,m3sob", "1,0.56", "2,0.7")
    receive(trade, "a", "b")
    received = trade.total()["received"]
    assert (received["volume_m3"], received["over_bark_m3"]) == (0.5, 0.7)


def test_a_lot_is_shared_by_the_size_of_the_faces_and_the_rest_stays_unseen(trade):
    fell(trade, "small", "large")
    trade.load(trade.north, "deliveries", LOT, "D-1,Ridge,spruce,4,2")
    receive(trade, "large", "small", outlines=squares(40, 20))
    assert measures(trade) == [(0.2, "share", "under"), (0.8, "share", "under")]
    assert trade.volumes() == {"attested": 1, "unseen": 1}
    assert (trade.total()["received"]["shared_m3"], trade.total()["unseen"]["logs"]) == (1, 2)


def test_one_traced_log_does_not_stand_for_a_load_whose_papers_give_no_count(trade):
    fell(trade, "a")
    trade.load(trade.north, "deliveries", "delivery,site,species,volume", "D-1,Ridge,spruce,45")
    receive(trade, "a")
    assert trade.volumes() == {"attested": 3, "unseen": 42}


def test_a_log_that_is_received_twice_counts_once(trade):
    fell(trade, "a", tag="1")
    trade.load(trade.north, "deliveries", NOTE, "D-1,Ridge,1,spruce,0.5", "D-2,Ridge,1,spruce,0.5")
    receive(trade, "a"), receive(trade, "a", delivery="D-2")
    received = trade.total()["received"]
    assert (received["logs"], received["volume_m3"]) == (1, 0.5)
    assert "received_twice" in gaps(trade)


def test_a_load_with_only_papers_is_recorded_and_raises_no_flag(trade):
    trade.load(trade.north, "deliveries", LOT, "D-1,Ridge,spruce,3,1.2")
    came = receive(trade, "a", "b", "c")
    assert (trade.verdict(came), trade.volumes()) == (("recorded",), {"recorded": 1.2})
    assert trade.delivery("D-1")["state"] == "recorded"


def test_a_suppliers_name_matches_in_any_letter_case(trade):
    note = f"{LOT},supplier"
    trade.load(trade.mill, "deliveries", note, "D-1,,pine,1,1,TALL & CO", "D-2,,pine,1,2,Tall & Co")
    rows = answer(trade.mill.get("/api/totals", params={"by": "supplier"}))["rows"]
    assert [row["unseen"]["volume_m3"] for row in rows] == [3]
    assert trade.volumes(supplier="tall &  co") == {"unseen": 3}


def test_claims_belong_to_their_lines(trade):
    fell(trade, "a", tag="1"), fell(trade, "b", tag="2")
    lines = ("D-1,Ridge,1,spruce,0.5,FSC 100%; 100% PEFC certified", "D-1,Ridge,2,spruce,0.7,")
    trade.load(trade.north, "deliveries", f"{NOTE},claim", *lines)
    receive(trade, "a", "b")
    commodities = answer(trade.mill.get("/api/exports/statement"))["commodities"]
    assert [(each["claims"], each["received"]["volume_m3"]) for each in commodities] == [
        ([], 0.7),
        (["FSC 100%", "100% PEFC certified"], 0.5),
    ]


@pytest.mark.parametrize(("declared", "state"), [(40, "short"), (2, "matched"), (1, "surplus")])
def test_everyone_is_told_one_state(trade, declared, state):
    fell(trade, "a", "b")
    trade.load(trade.north, "deliveries", LOT, f"D-1,Ridge,spruce,{declared},1")
    assert trade.delivery("D-1")["state"] == "awaited"
    receive(trade, "a", "b")
    for who in (trade.mill, trade.north):
        [note] = answer(who.get("/api/exports/statement"))["deliveries"]
        assert (trade.delivery("D-1", who)["state"], note["state"]) == (state, state)


def test_no_order_of_events_and_no_correction_makes_or_loses_volume(trade):
    """The papers are the only word on volume here, so what is received and what is unseen add up to them."""
    rounds = count()
    ends = st.sampled_from([f"{side}{log}" for side in ("", "~") for log in "abcdef"])
    piles = st.lists(ends, min_size=1, max_size=4, unique_by=lambda end: end[-1])
    loads, picks, maybe = st.sampled_from("DE"), st.integers(0, 99), st.sampled_from([None, "1", "2"])
    volumes = st.integers(1, 4000).map(lambda litres: litres / 1000)
    events = st.one_of(
        st.tuples(st.just("fell"), piles, maybe),
        st.tuples(st.just("receive"), piles, loads, maybe, st.integers(10, 60)),
        st.tuples(st.just("receive"), piles, loads, maybe, st.integers(10, 60)),
        st.tuples(st.sampled_from(["withdraw", "restore"]), picks),
        st.tuples(st.just("move"), picks, loads),
    )

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(st.lists(events, min_size=5, max_size=12), st.lists(volumes, min_size=4, max_size=4), st.data())
    def check(steps, declared, data):
        mark, photos = f"r{next(rounds)}", []
        papers = {
            "D": {
                "declared": [{"tag": f"{mark}{n + 1}", "volume_m3": declared[n]} for n in range(2)],
            },
            "E": {
                "lots": [{"species": "pine", "volume_m3": declared[2]}, {"volume_m3": declared[3]}],
                "log_count": data.draw(st.none() | st.integers(1, 8)),
            },
        }
        given_so_far = {}

        def named(pile):
            return [end[:-1] + mark + end[-1] for end in pile]

        for step in data.draw(st.permutations([*steps, ("declare", "D"), ("declare", "E")])):
            match step:
                case "declare", load:
                    given = {"name": mark + load, "site": "Ridge", **papers[load]}
                    answer(trade.north.patch("/api/delivery", json=given))
                    trade.accept_all()
                    given_so_far[load] = sum(declared[:2] if load == "D" else declared[2:])
                case "fell", pile, tag:
                    photos.append(fell(trade, *named(pile), **({"tag": mark + tag} if tag else {})))
                case "receive", pile, load, number, side:
                    claims = {"delivery": mark + load} | ({"number": number} if number else {})
                    outlines = squares(60, *[side] * (len(pile) - 1))
                    picture = trade.picture(*named(pile), outlines=outlines)
                    response = trade.post(trade.mill, "sawmill", picture, **claims)
                    photos += [each["id"] for each in response.json()] if response.is_success else []
                    trade.work()
                case "move", pick, load if photos:
                    trade.correct(trade.mill, photos[pick % len(photos)], delivery=mark + load)
                case action, pick if photos:
                    trade.correct(trade.mill, photos[pick % len(photos)], action)
            for load, volume in given_so_far.items():
                for who in (trade.mill, trade.north):
                    counted = sum(trade.volumes(who, delivery=mark + load).values())
                    assert counted == pytest.approx(volume, abs=1e-3), (step, load)

    check()


def test_merged_deliveries_keep_their_own_claims_counts_and_references(trade):
    for name, volume, claim in (("A", 30, None), ("B", 10, "FSC 100%")):
        given = {"claim": claim, "log_count": volume, "eudr_references": [f"26SE{name}"]}
        trade.declare(trade.mill, name, lots=[{"volume_m3": volume}], **given)
    answer(trade.mill.post("/api/delivery/merge", json={"name": "A", "to": "B", "why": "one load"}))
    stated = answer(trade.mill.get("/api/exports/statement"))
    claimed = [(each["claims"], each["unseen"]["volume_m3"]) for each in stated["commodities"]]
    assert claimed == [([], 30), (["FSC 100%"], 10)]
    assert (trade.delivery("B")["logs_declared"], stated["earlier_statements"]) == (40, ["26SEA", "26SEB"])
