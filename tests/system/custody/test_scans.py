"""A scanner's questions, with the test saying which log each picture shows."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select, true

from endgrain.api import awaited_logs
from endgrain.api import line as routes
from endgrain.basics.domain import PhotoStatus
from endgrain.console.line_pages import _latest
from endgrain.custody.history.audit import verify_history
from endgrain.custody.line import answering
from endgrain.custody.line.answering import answer_open
from endgrain.db.line_tables import line_logs
from endgrain.db.tables import photos
from endgrain.ingest.camera_file import Camera, Profile
from endgrain.ingest.cameras import register_cameras
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import place_of
from endgrain.ingest.feeds.watcher import Watcher
from endgrain.queues import jobs
from harness import eventually
from trade import NORTH, SOUTH, answer, squares

NOW = datetime.now(UTC)


def ago(**span):
    return (NOW - timedelta(**span)).isoformat()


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


@pytest.fixture
def passes(trade, scanner, tmp_path):
    """Makes the scanner's camera write to a folder. Gives a function that puts a still there."""
    place = {"stage": "sawmill", "site": "Mill", "time_zone": "UTC"}
    (folder := tmp_path / "stills").mkdir()
    camera = Camera(**place, folder=folder, settle_seconds=1e-9)
    trade.desk.change(register_cameras, {"infeed": camera})
    feed = Feed(trade.desk.backend, "infeed", camera)

    def put(picture, at):
        (file := folder / f"{at}.jpg").write_bytes(picture)
        os.utime(file, (0, datetime.fromisoformat(at).timestamp()))
        watcher = Watcher(feed, place_of(camera))  # a new one goes by the files' own times
        for _ in range(3):
            watcher.look()
            feed.forward()
        return at

    return put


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


@pytest.mark.parametrize("has_pictures", [True, False])
def test_a_frozen_picture_stays_the_first_logs_when_the_next_is_answered_before_it(
    trade, scanner, passes, has_pictures
):
    frozen, ids = trade.picture("butt"), []
    for number, picture in enumerate((frozen, frozen, trade.picture("butt", copy_of=frozen))):
        facts = {} if has_pictures else {"passed_at": passes(picture, ago(seconds=60 - 2 * number))}
        ids.append(answer(scanner.post(str(number), *[picture] * has_pictures, **facts), 202)["id"])
    trade.work()
    told = [answer(scanner.who.get(f"/api/line/logs/{each}"), 200) for each in reversed(ids)]
    assert [each["problem"] or each["origin_grade"] for each in told] == [
        *["already_numbered"] * 2,
        "attested",
    ]


def test_a_frozen_camera_gives_no_origin_in_the_next_delivery_or_the_counters_next_round(trade, scanner):
    frozen = trade.picture("butt")
    first = scanner.ask("1", frozen, "top", delivery="D-1", passed_at=ago(hours=1))
    later = [
        scanner.ask("2", frozen, delivery="D-2"),
        scanner.ask("3", trade.picture("butt", copy_of=frozen), delivery="D-2"),
    ]
    assert first["origin_grade"] == "attested"
    assert [(each["log"], each["problem"]) for each in later] == [(None, "already_numbered")] * 2
    once = trade.picture("once")
    rounds = [scanner.ask("4", once, passed_at=ago(minutes=each))["problem"] for each in (40, 40, 5)]
    assert rounds == [None, None, "already_numbered"]


def test_a_scanner_that_sends_only_facts_gives_a_folders_still_its_delivery_and_volume(
    trade, scanner, passes
):
    trade.declare(trade.north, "D-1", "17", site="Ridge")
    frozen, facts = trade.picture("butt"), {"delivery": "D-1", "volume_m3": 0.31, "passed_at": ago(minutes=9)}
    waiting = answer(scanner.post("1", **facts), 202)
    passes(frozen, facts["passed_at"])
    told = scanner.ask("1", **facts)
    assert (told["id"], told["origin_grade"], told["sites"]) == (
        waiting["id"],
        "attested",
        ["Nordskog/Ridge"],
    )

    for number, minutes in (("2", 8), ("1", 2)):
        at = passes(trade.picture("butt", copy_of=frozen), ago(minutes=minutes))
        assert (
            scanner.ask(number, delivery="D-1", volume_m3=0.9, passed_at=at)["problem"] == "already_numbered"
        )
    assert scanner.ask("3", passed_at=ago(minutes=1))["problem"] == "no_log"
    [line] = trade.delivery("D-1")["lines"]
    assert (line["state"], line["volume_m3"], trade.volumes()) == ("matched", 0.31, {"attested": 0.31})
    assert trade.desk.ask(verify_history) == []


def test_a_scan_that_comes_late_is_of_the_delivery_that_was_unloaded_when_its_log_passed(trade, scanner):
    for name, window in (("D-1", {"since": ago(hours=2), "until": ago(hours=1)}), ("D-2", {})):
        answer(trade.mill.post("/api/unloadings", json={"delivery": name, **window}))
    [photo] = scanner.ask("1", "butt", passed_at=ago(minutes=90))["photos"]
    assert answer(trade.mill.get(f"/api/photos/{photo}"))["delivery"] == "D-1"


def test_the_scanners_number_is_not_shown_with_a_larger_neighbours_origin(trade, scanner):
    region = {"left": 0.47, "top": 0, "right": 1, "bottom": 1}
    answer(trade.mill.put("/api/cameras/region", json={"camera": "infeed", "region": region}))
    told = scanner.ask("7", trade.picture("butt", "stolen", outlines=squares(30, 24)))
    assert (told["origin_grade"], told["problem"]) == ("none", None)
    shown = trade.desk.ask(_latest, true())
    assert {each.log.log: each.number for each in shown if each.number} == {told["log"]: "7"}
    result = answer(trade.mill.get(f"/api/photos/{told['photos'][0]}"))
    assert (result["number"], [face["line_number"] for face in result["faces"]]) == (None, [None, "7"])


def test_a_scan_of_a_log_that_was_sold_on_does_not_move_it_to_another_delivery(trade, scanner):
    crane = trade.client("camera", name="crane", organisation="Kajen")
    receipt = answer(crane.post("/api/frames?camera=quay", content=trade.picture("butt")))
    trade.work()
    trade.send(trade.mill, "sawmill", "butt")
    at = trade.desk.ask(lambda each: each.scalar(select(photos.c.passed_at).filter_by(id=receipt["id"])))
    facts = {"delivery": "K-1", "passed_at": at.isoformat(), "wait": 5}
    assert answer(Scanner(trade, crane, "quay").post("1", **facts), 200)["problem"] is None
    assert answer(trade.mill.get(f"/api/photos/{receipt['id']}"))["delivery"] is None


def test_a_log_that_goes_round_again_counts_once_with_its_latest_measures(trade, scanner):
    first = scanner.ask("1", "butt", "top", length_cm=400, diameter_mm=200, passed_at=ago(minutes=3))
    out_of_step = scanner.ask("2", "butt", volume_m3=0.9, passed_at=ago(minutes=3, seconds=-2))
    assert (out_of_step["origin_grade"], out_of_step["problem"]) == ("none", "already_numbered")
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


def test_an_end_keeps_to_its_first_number_whichever_picture_is_read_first(trade, scanner):
    first = answer(scanner.post("1", trade.picture("butt")))
    out_of_step = answer(scanner.post("2", trade.picture("butt")))
    trade.work(but=first["photos"])
    answer(scanner.who.get(f"/api/line/logs/{out_of_step['id']}"), 202)
    trade.work()
    told = [answer(scanner.who.get(f"/api/line/logs/{each['id']}"), 200) for each in (out_of_step, first)]
    assert [each["problem"] or each["origin_grade"] for each in told] == ["already_numbered", "attested"]


def test_a_frozen_picture_keeps_to_its_first_number_across_a_pause(trade, scanner):
    frozen = trade.picture("butt")
    first = answer(scanner.post("1", frozen, passed_at=ago(minutes=5)))
    later = answer(scanner.post("2", trade.picture("butt", copy_of=frozen)))
    trade.work(but=first["photos"])
    answer(scanner.who.get(f"/api/line/logs/{later['id']}"), 202)
    trade.work()
    told = [answer(scanner.who.get(f"/api/line/logs/{each['id']}"), 200) for each in (later, first)]
    assert [each["problem"] or each["origin_grade"] for each in told] == ["already_numbered", "attested"]


@pytest.mark.parametrize("shown_again", ["file", "copy", "end"])
def test_an_end_keeps_to_its_first_number_however_many_logs_wait_between(trade, scanner, shown_again):
    butt = trade.picture("butt")
    first = answer(scanner.post("1", butt, trade.picture("top")))
    for number in range(2, 2 + answering.LOOKED_BACK):
        answer(scanner.post(str(number), trade.picture(f"log {number}")))
    again = {"file": butt, "copy": trade.picture("butt", copy_of=butt), "end": trade.picture("butt")}
    stale = answer(scanner.post("9", again[shown_again]))
    trade.work(but=first["photos"][1:])
    assert answer(scanner.who.get(f"/api/line/logs/{stale['id']}"), 200)["problem"] == "already_numbered"
    trade.work()
    assert answer(scanner.who.get(f"/api/line/logs/{first['id']}"), 200)["origin_grade"] == "attested"


def test_a_log_that_comes_round_is_answered_while_its_first_passing_is_still_open(trade, scanner):
    answer(scanner.post("1", trade.picture("butt"), passed_at=ago(minutes=5)), 202)
    assert scanner.ask("9", "butt")["origin_grade"] == "attested"
    assert answer_open(trade.desk.database) == 1


def test_a_picture_that_is_tried_again_holds_up_no_later_log(trade, scanner):
    failed = answer(scanner.post("1", trade.picture("top")))
    trade.desk.change(jobs.finish, failed["photos"], PhotoStatus.FAILED, "the worker died")
    answer_open(trade.desk.database)
    answer(trade.mill.post(f"/api/photos/{failed['photos'][0]}/retry"))
    later = answer(scanner.post("2", trade.picture("butt")))
    trade.work(but=failed["photos"])
    assert answer(scanner.who.get(f"/api/line/logs/{later['id']}"), 200)["origin_grade"] == "attested"


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_logs_that_wait_for_a_worker_cost_no_look_each_and_a_repeat_stores_nothing(
    trade, scanner, monkeypatch
):
    pictures = {str(number): trade.picture(f"log {number}") for number in range(8)}
    for number, picture in pictures.items():
        answer(scanner.post(number, picture), 202)
    reads, looks = counted(monkeypatch, routes, "line_log"), counted(monkeypatch, answering, "log_in_photo")
    stored = counted(monkeypatch, type(trade.desk.backend.store), "write")
    with scanner.who, ThreadPoolExecutor(len(pictures)) as line:  # entered, it has one event loop
        replies = [line.submit(scanner.post, *each, wait=60) for each in pictures.items()]
        eventually(lambda: len(reads) >= len(pictures))
        time.sleep(0.5)
        assert (len(reads), looks, stored) == (len(pictures), [], [])
        trade.work()
    told = [answer(each.result(), 200) for each in replies]
    assert [each["number"] for each in told] == list(pictures)
    assert (len({each["log"] for each in told}), len(reads)) == (len(pictures), 2 * len(pictures))


def test_a_wait_ends_when_its_time_is_up_or_a_look_fails(trade, scanner, monkeypatch):
    picture = trade.picture("butt")
    answer(scanner.post("1", picture, wait=0.2), 202)
    monkeypatch.setattr(awaited_logs, "answer_or_rest", lambda *_: 1 / 0)
    waiting = answer(scanner.post("1", picture, wait=60), 202)
    assert datetime.now(UTC) - datetime.fromisoformat(waiting["received_at"]) < timedelta(seconds=60)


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


def test_a_faulty_request_stores_nothing(trade, scanner):
    for facts, pictures, status in [
        ({"length_cm": 4.5}, 1, 422),
        ({"diameter_mm": "nan"}, 1, 422),
        ({"volume_m3": 310}, 1, 422),
        ({"passed_at": "2026-03-04T09:15:00"}, 0, 422),
        ({}, 0, 422),
        ({"passed_at": "0001-01-01T00:00:00Z"}, 0, 422),
        ({"passed_at": ago(hours=-3)}, 0, 422),
        ({"wait": 600}, 1, 422),
        ({}, 3, 400),
    ]:
        answer(scanner.post("1", *(trade.picture("x") for _ in range(pictures)), **facts), status)
    assert (count(trade, line_logs), count(trade, photos)) == (0, 1)
