"""Logs that pass a camera: one result and one notice each, and the right one for a scanner's time."""

import json
import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import insert, select, true, update

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.console.line_pages import _latest
from endgrain.console.service import create_app
from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.answers.photo_list import needs_retake
from endgrain.custody.answers.reconcile import reconcile
from endgrain.custody.answers.tally import tally_of
from endgrain.custody.line.answering import answer_open
from endgrain.custody.line.finding import Miss, passing_log
from endgrain.custody.linking.decisions import held_decisions
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import cameras, notices, photos
from endgrain.duties import webhook
from endgrain.ingest.bulk.batch import store_order
from endgrain.ingest.bulk.order import order_for
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.cameras import register_cameras
from endgrain.ingest.feeds import taking
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import place_of
from endgrain.ingest.feeds.stream import StreamReader
from endgrain.ingest.feeds.watcher import Watcher
from endgrain.servers.backend import Backend
from endgrain.simulate.camera import to_jpeg
from line import RATE, RtspCamera, line_frames, log_sprites, write_video

MILL = {"stage": "sawmill", "site": "Mill", "time_zone": "Europe/Stockholm", "settle_seconds": 1e-9}
START = datetime(2026, 3, 24, 8, 15, tzinfo=UTC)
APART, CLOSE = (-330, 500), (-700, -650)


@pytest.fixture(scope="module")
def sprites():
    return list(log_sprites(7, seed=7))


@pytest.fixture
def told(bench, monkeypatch):
    """Sends what is due, and gives every notice so far. `test_webhook.py` covers the posting itself."""
    hooked = Backend(bench.backend.settings.model_copy(update={"webhook_url": "http://127.0.0.1:1"}))
    bodies = []
    monkeypatch.setattr(webhook, "post", lambda *given: bodies.append(json.loads(given[3])))

    def send():
        webhook.send_notices(hooked)
        return bodies

    yield send
    hooked.database.engine.dispose()


@pytest.fixture
def api(bench):
    token = bench.backend.settings.required("api_token")
    return TestClient(create_app(bench.backend), headers={"Authorization": f"Bearer {token}"})


def connected(bench, **source):
    camera = Camera(**MILL, **source)
    with bench.backend.database.transaction() as connection:
        register_cameras(connection, {"line": camera})
    return Feed(bench.backend, "line", camera)


def film(path, frames):
    return write_video(path, frames, creation_time=START.isoformat())


def asked(bench, at):
    """The log's id, or else why there is none."""
    with bench.backend.database.snapshot() as connection:
        found = passing_log(connection, "line", at)
        if found is None or found.miss:
            return found and found.miss
        [log] = {each.log for each in held_decisions(connection, found.faces).values()}
        return log


def mark(bench, region):
    with bench.backend.database.transaction() as connection:
        connection.execute(update(cameras).values(region=region))


def logs_told(bodies):
    return [
        next(face["log"] for face in each["faces"] if face["face"] == each["passing_face"]) for each in bodies
    ]


def assert_counted(bench, count):
    with reading(bench.backend.database) as connection:
        tally = tally_of(connection, connection.scalars(select(photos.c.id)).all())
        assert (tally.at_least, tally.count, tally.retakes) == (count, count, [])
        assert connection.scalars(select(photos.c.name).where(needs_retake())).all() == []


def test_seven_close_logs_before_a_camera_give_seven_notices_and_the_scanner_never_a_neighbour(
    bench, told, sprites, tmp_path, monkeypatch
):
    monkeypatch.setattr(taking, "VIDEO_SETTLE_SECONDS", 0)
    truth = film(tmp_path / "line.mp4", line_frames(sprites, 4, gaps=CLOSE))
    times = [START + timedelta(seconds=number / RATE) for number in range(len(truth))]
    whole_at = [[at for at, whole in zip(times, truth, strict=True) if log in whole] for log in range(7)]
    middles = [each[0] + (each[-1] - each[0]) / 2 for each in whole_at]
    feed = connected(bench, video=tmp_path / "line.mp4")
    watcher = Watcher(feed, place_of(feed.camera))
    for _ in range(3):
        watcher.look()
        feed.forward()
        assert asked(bench, middles[0]) is None
    for step, _ in enumerate(bench.stepwise()):
        if step % 2:
            told()
    logs = logs_told(told())
    assert (len(logs), len(set(logs))) == (7, 7)
    assert_counted(bench, 7)

    unmarked = [asked(bench, at) for at in times[::2]]
    assert Miss.SEVERAL_LOGS in unmarked
    assert unmarked[0] is unmarked[-1] is Miss.NO_LOG
    for answer, whole in zip(unmarked, truth[::2], strict=True):
        assert not whole or answer in (Miss.SEVERAL_LOGS, logs[whole[0]])
    mark(bench, [0.3, 0, 0.7, 1])
    assert [asked(bench, at) for at in middles] == logs
    mark(bench, [0, 0, 1, 0.1])
    assert {asked(bench, at) for at in middles} <= {Miss.OUTSIDE_REGION, Miss.SEVERAL_LOGS}

    with bench.backend.database.transaction() as connection:
        connection.execute(insert(notices).from_select(["photo_id"], select(photos.c.id)))
    assert len(told()) == 7, "a look that finds no news sends nothing"


def test_a_scanner_that_sends_only_facts_gets_each_filmed_log_once_with_its_own_volume(
    bench, api, told, sprites, tmp_path, monkeypatch
):
    monkeypatch.setattr(taking, "VIDEO_SETTLE_SECONDS", 0)
    truth = film(tmp_path / "line.mp4", line_frames(sprites[:3], 4, gaps=CLOSE))
    feed = connected(bench, video=tmp_path / "line.mp4")
    mark(bench, [0.3, 0, 0.7, 1])

    def ask(log):
        at = START + timedelta(
            seconds=fmean(place for place, whole in enumerate(truth) if log in whole) / RATE
        )
        facts = {"camera": "line", "number": log, "delivery": "D-1", "volume_m3": log + 1, "wait": 0}
        return api.post("/api/line/logs", data=facts | {"passed_at": at.isoformat()})

    assert [ask(log).status_code for log in range(3)] == [202] * 3
    watcher = Watcher(feed, place_of(feed.camera))
    for _ in range(3):
        watcher.look()
        feed.forward()
    for _ in bench.stepwise():
        told()
    answer_open(bench.backend.database)
    answers, sent = [ask(log).json() for log in range(3)], [each for each in told() if each["photo"]]
    assert [(each["final"], each["log"]) for each in answers] == [(True, log) for log in logs_told(sent)]
    assert [(each["number"], each["delivery"]) for each in sent] == [(number, "D-1") for number in "012"]
    lines = api.get("/api/delivery", params={"name": "D-1"}).json()["lines"]
    assert {each["log"]["log"]: each["volume_m3"] for each in lines} == {
        each["log"]: volume for volume, each in enumerate(answers, 1)
    }
    assert api.get("/api/totals").json()["total"]["received"]["logs"] == 3


@pytest.mark.parametrize("standing", [False, True], ids=["empty at first", "a log in the first frame"])
def test_an_ingested_video_gives_each_log_once_and_leaves_no_gap(bench, told, sprites, tmp_path, standing):
    frames = list(line_frames(sprites[:2], 7, gaps=APART))
    first = next(number for number, (_, whole) in enumerate(frames) if whole) if standing else 0
    film(tmp_path / "line.mp4", frames[first:])
    order = order_for([tmp_path / "line.mp4"], {"stage": Stage.SAWMILL, "delivery": "D-1"})
    store_order(bench.backend, order, lambda: None, lambda: None)
    for _ in bench.stepwise():
        told()
    logs = logs_told(told())
    assert (len(logs), len(set(logs))) == (2, 2)
    assert_counted(bench, 2)
    with reading(bench.backend.database) as connection:
        assert [each.log.log for each in _latest(connection, true())] == logs[::-1], "on the line display"
    with reading(bench.backend.database) as connection:
        [delivery] = reconcile(connection, [delivery_named(connection, "D-1")])
    assert (delivery.unusable, len(delivery.lines)) == (0, 2)


def test_a_bursts_log_is_awaited_while_its_frames_are_held(bench, sprites, tmp_path, monkeypatch):
    frames, began = list(line_frames(sprites[:1], 7)), time.time() - 60
    last = max(number for number, (_, whole) in enumerate(frames) if whole)
    for number, (pixels, _) in enumerate(frames[: last + 1]):
        (file := tmp_path / f"{number:03}.jpg").write_bytes(to_jpeg(pixels))
        os.utime(file, (0, began + number / RATE))
    feed, at = connected(bench, folder=tmp_path, burst=True), began + (last - 1) / RATE
    watcher, answers = Watcher(feed, place_of(feed.camera)), []
    for gap in (3600, 0):  # the burst may go on, and then it is over
        monkeypatch.setattr(taking, "BURST_GAP_SECONDS", gap)
        for _ in range(3):
            watcher.look()
            feed.forward()
        results = bench.finish()
        answers.append(asked(bench, datetime.fromtimestamp(at, UTC)))
    assert answers == [None, results[-1]["faces"][0]["log"]]


def test_a_streams_log_is_awaited_while_held_or_spooled_and_time_moves_on_while_it_is_down(
    bench, api, sprites, tmp_path
):
    truth = write_video(tmp_path / "line.mkv", line_frames(sprites[:1], 7))
    camera = RtspCamera(tmp_path / "line.mkv", drop_at=len(truth))
    feed, while_held = connected(bench, stream=camera.url, tolerance_seconds=1e-3), []

    def heard(_):
        if followed := [each for each in feed.progress.in_view if len(each.path) > 2]:
            feed.forward()
            while_held.append(datetime.fromtimestamp(followed[0].path[1][0], UTC))
            assert asked(bench, while_held[-1]) is None

    feed.heard = heard
    with suppress(EndgrainError):  # FFmpeg may or may not take the end of the stream for a fault
        StreamReader(feed, camera.url).read()
    assert feed.progress.is_down
    bench.finish()
    assert asked(bench, while_held[0]) is None, "its frames are in the spool"
    restarted, down = Feed(bench.backend, "line", feed.camera), datetime.now(UTC)
    time.sleep(0.01)
    restarted.forward()
    assert asked(bench, while_held[0]) is None, "they have no result yet"
    [log] = {face["log"] for result in bench.finish() for face in result["faces"]}
    assert [asked(bench, at) for at in (while_held[0], down)] == [log, Miss.NO_LOG]
    assert asked(bench, down + timedelta(hours=1)) is None
    facts = {"camera": "line", "number": 1, "delivery": "D-1", "length_cm": 400, "diameter_mm": 200}
    scan = api.post("/api/line/logs", data=facts | {"passed_at": while_held[0].isoformat()}).json()
    [line] = api.get("/api/delivery", params={"name": "D-1"}).json()["lines"]
    assert (scan["log"], line["log"]["log"], round(line["volume_m3"], 4)) == (log, log, 0.1257)
