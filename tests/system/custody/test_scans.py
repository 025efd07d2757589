"""A scanner's questions, with the test saying which log each picture shows."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from endgrain.basics.domain import PhotoStatus
from endgrain.custody.history.audit import verify_history
from endgrain.custody.line.answering import answer_open
from endgrain.db.line_tables import line_logs
from endgrain.db.tables import photos
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from endgrain.queues import jobs
from trade import NORTH, SOUTH, answer, squares


class Scanner:
    def __init__(self, trade, who, camera="infeed"):
        self.trade, self.who, self.camera = trade, who, camera

    def post(self, number, *pictures, **facts):
        form = {"camera": self.camera, "number": number, "wait": 0, **facts}
        return self.who.post("/api/line/logs", data=form, files=[("files", each) for each in pictures])

    def ask(self, number, *ends, **facts):
        """Each end is a picture, or the name of one to photograph."""
        pictures = [each if isinstance(each, bytes) else self.trade.picture(each) for each in ends]
        first = answer(self.post(number, *pictures, **facts))
        self.trade.work()
        return answer(self.who.get(f"/api/line/logs/{first['id']}"), 200)


@pytest.fixture
def scanner(trade):
    def profile(stage, **more):
        return Profile(stage=stage, site="Mill", time_zone="UTC", **more)

    cameras = {"infeed": profile("sawmill"), "other": profile("sawmill"), "landing": profile("forest")}
    trade.desk.change(register_cameras, cameras | {"quay": profile("yard", organisation="Kajen")})
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "butt", NORTH, site="Ridge", tag="17")
    return Scanner(trade, trade.client("camera", camera="infeed"))


def count(trade, table):
    return trade.desk.ask(lambda connection: connection.scalar(select(func.count()).select_from(table)))


def test_a_log_gets_one_answer_from_both_its_ends_and_counts_once_with_the_scanners_volume(trade, scanner):
    trade.declare(trade.north, "D-1", "17", site="Ridge")
    ends, facts = [trade.picture("top"), trade.picture("butt")], {"delivery": "D-1", "volume_m3": 0.31}
    waiting = answer(scanner.post("17", *ends, **facts), 202)
    assert (waiting["final"], waiting["log"], waiting["origin_grade"]) == (False, None, None)

    trade.work()
    told = answer(scanner.post("17", *reversed(ends), **facts), 200)
    top, butt = (trade.face(photo) for photo in told["photos"])
    assert {name: told[name] for name in ("number", "log", "origin_grade", "sites", "flags", "final")} == {
        "number": "17",
        "log": butt["log"],
        "origin_grade": "attested",
        "sites": ["Nordskog/Ridge"],
        "flags": [],
        "final": True,
    }
    assert (told["id"], told["other_end"], top["origin_grade"]) == (waiting["id"], top["log"], "attested")
    assert (count(trade, line_logs), count(trade, photos)) == (1, 3)
    [line] = trade.delivery("D-1")["lines"]
    assert (line["state"], line["volume_m3"], line["volume_source"]) == ("matched", 0.31, "receiver")
    assert trade.volumes(trade.north) == {"attested": 0.31}
    assert answer(trade.mill.get(f"/api/photos/{told['photos'][0]}"))["number"] == "17"

    trade.site(trade.mill, "Nordskog/Ridge", SOUTH)
    assert answer(scanner.post("17", *ends, **facts)) == told, "what the line was told stays on record"
    assert "volume_m3" in answer(scanner.post("17", *ends, delivery="D-1", volume_m3=3), 409)["detail"]
    assert trade.desk.ask(verify_history) == []


@pytest.mark.parametrize("delivery", [{}, {"delivery": "D-1"}])
def test_a_counter_that_comes_round_ties_no_two_logs_together(trade, scanner, delivery):
    first, second = scanner.ask("1", "butt", **delivery), scanner.ask("1", "stolen", **delivery)
    assert (first["origin_grade"], second["origin_grade"], second["other_end"]) == ("attested", "none", None)
    third = scanner.ask("1", "third butt", "third top", **delivery)
    assert third["other_end"] not in (None, first["log"], second["log"])
    trade.send(trade.mill, "sawmill", "by hand", number="1", **delivery)
    assert trade.total()["received"]["logs"] == 4
    listed = answer(scanner.who.get("/api/line/logs", params={"camera": "infeed", "number": "1"}))["items"]
    assert listed == [third, second, first]


def test_the_same_request_at_the_same_moment_acts_once(trade, scanner):
    picture = trade.picture("butt")
    with ThreadPoolExecutor(4) as threads:
        ids = set(threads.map(lambda _: answer(scanner.post(" a 1", picture))["id"], range(4)))
    assert answer(scanner.post("A 1", picture))["id"] in ids
    assert (len(ids), count(trade, photos)) == (1, 2)


def test_a_frozen_camera_does_not_give_the_next_log_an_origin(trade, scanner):
    frozen = trade.picture("butt")
    assert scanner.ask("1", frozen, volume_m3=0.2)["origin_grade"] == "attested"
    told = scanner.ask("2", frozen, volume_m3=0.9)
    assert (told["log"], told["origin_grade"], told["problem"]) == (None, "none", "already_numbered")
    assert scanner.ask("3", frozen, "another top")["origin_grade"] == "none"
    assert trade.volumes() == {"attested": 0.2}


def test_a_log_that_goes_round_again_counts_once_with_its_latest_measures(trade, scanner):
    first = scanner.ask("1", "butt", "top", length_cm=400, diameter_mm=200)
    assert trade.volumes() == {"attested": 0.1257}
    again = scanner.ask("9", "butt", "top", length_cm=400, diameter_mm=180, taper_mm_per_m=10, bark="over")
    assert (again["log"], again["flags"]) == (first["log"], [])
    assert trade.total()["received"] == pytest.approx(
        dict.fromkeys(trade.total()["received"], 0) | {"logs": 1, "over_bark_m3": 0.125664}
    )


def test_a_picture_that_shows_no_one_log_gives_a_final_answer_that_says_so(trade, scanner):
    refused = answer(scanner.post("1", b"not a picture"), 200)
    two = scanner.ask("2", trade.picture("butt", "beside it", outlines=squares(20, 20)))
    assert [
        (each["final"], each["log"], each["origin_grade"], each["problem"]) for each in (refused, two)
    ] == [
        (True, None, "none", "not_read"),
        (True, None, "none", "several_logs"),
    ]
    assert scanner.ask("3", b"not a picture", "butt")["origin_grade"] == "attested"


def test_an_end_that_had_failed_joins_its_log_when_it_is_tried_again(trade, scanner):
    waiting = answer(scanner.post("1", trade.picture("butt"), trade.picture("top"), volume_m3=0.4))
    trade.desk.change(jobs.finish, waiting["photos"][:1], PhotoStatus.FAILED, "the worker died")
    trade.work()
    answer_open(trade.desk.database)
    answer(trade.mill.post(f"/api/photos/{waiting['photos'][0]}/retry"))
    trade.work()
    answer_open(trade.desk.database)
    assert (trade.volumes(), trade.total()["received"]["logs"]) == ({"attested": 0.4}, 1)
    assert answer(scanner.who.get(f"/api/line/logs/{waiting['id']}"))["origin_grade"] == "none"


def test_each_scanner_is_told_only_what_is_its_own(trade, scanner):
    own = scanner.ask("1", "mill's log")
    other = Scanner(trade, trade.client("camera", name="second", camera="other"), "other")
    quay = Scanner(trade, trade.client("camera", name="crane", organisation="Kajen"), "quay")
    told = quay.ask("1", "butt")
    assert (told["origin_grade"], told["sites"]) == ("none", []), "it has not bought that log"
    for who in (other.who, quay.who, trade.yard):
        assert who.get(f"/api/line/logs/{own['id']}").status_code == 404
        assert own not in answer(who.get("/api/line/logs"))["items"]
    assert len(answer(trade.client("auditor").get("/api/line/logs"))["items"]) == 2
    picture = trade.picture("x")
    statuses = [
        Scanner(trade, who, camera).post("2", picture).status_code
        for who, camera in [
            (scanner.who, "other"),
            (trade.north, "infeed"),
            (quay.who, "infeed"),
            (trade.mill, "no such camera"),
            (trade.mill, "landing"),
        ]
    ]
    assert statuses == [403, 403, 404, 404, 400]
    assert trade.north.get("/api/line/logs").status_code == 403


@pytest.mark.parametrize(
    ("facts", "pictures", "status"),
    [
        ({"length_cm": 4.5}, 1, 422),
        ({"diameter_mm": "nan"}, 1, 422),
        ({"volume_m3": 310}, 1, 422),
        ({"passed_at": "2026-03-04T09:15:00"}, 0, 422),
        ({"wait": 600}, 1, 422),
        ({}, 3, 400),
    ],
)
def test_a_faulty_request_stores_nothing(trade, scanner, facts, pictures, status):
    answer(scanner.post("1", *(trade.picture("x") for _ in range(pictures)), **facts), status)
    assert (count(trade, line_logs), count(trade, photos)) == (0, 1)
