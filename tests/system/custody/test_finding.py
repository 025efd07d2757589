"""The face that a scanner means in a picture or a camera's stills, and the line display meanwhile."""

import os
import time
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete, func, select, update

from browsing import assert_accessible, browsing, serving
from endgrain.basics.domain import QualityProblem, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.console.service import create_app
from endgrain.custody.answers.photo_list import count_photos, needs_retake
from endgrain.custody.answers.tally import tally_of
from endgrain.custody.line.finding import Found, Miss, log_in_photo, passing_log
from endgrain.db.actors import Actor
from endgrain.db.passage_tables import camera_progress
from endgrain.db.tables import cameras, jobs, photos
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.cameras import receive_frame, register_cameras
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import place_of
from endgrain.ingest.feeds.watcher import Watcher
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.ingest.passages import FrameRecord, PassageRecord, store_passages
from trade import NORTH

MILL = {"stage": "sawmill", "site": "Mill", "time_zone": "Europe/Stockholm", "settle_seconds": 1e-9}
BLURRED = QualityProblem("blurred", 0, 1, "", blocking=True)
SLIVER, CUT_OFF = (QualityProblem("cut_off", 1, 0, "", blocking) for blocking in (True, False))
LEFT_HALF = [0, 0, 0.5, 1]


def box(left, width, problem=None):
    """A face across the middle of a picture of 64 x 48."""
    top, right, bottom = 24 - width // 2, left + width, 24 + width // 2
    return [[left, top], [right, top], [right, bottom], [left, bottom]], problem


def connected(desk, **source):
    camera = Camera(**MILL, **source)
    desk.change(register_cameras, {"line": camera})
    return Feed(desk.backend, "line", camera)


def execute(desk, statement):
    with desk.database.transaction() as connection:
        connection.execute(statement)


def read(desk, photo, *shown):
    problems = {number: problem for number, (_, problem) in enumerate(shown) if problem}
    return desk.read(photo, [()] * len(shown), outlines=[outline for outline, _ in shown], problems=problems)


def read_all(desk):
    """One log in each waiting photo. Gives their faces by name."""
    waiting = desk.ask(lambda connection: connection.execute(select(photos).join(jobs)).all())
    return {photo.name: tuple(read(desk, photo.id, box(12, 40))) for photo in waiting}


def test_an_uploaded_picture_gives_its_one_log_or_says_why_not(desk):
    connected(desk)
    for shown, region, expected in [
        ([], None, Miss.NO_LOG),
        ([box(12, 40)], None, 0),
        ([box(12, 40, BLURRED)], None, Miss.UNUSABLE),
        ([box(10, 30), box(46, 18, SLIVER)], None, 0),
        ([box(10, 36), box(50, 12)], None, 0),
        ([box(0, 26), box(28, 10)], None, Miss.SEVERAL_LOGS),
        ([box(0, 40, CUT_OFF), box(44, 16)], None, Miss.SEVERAL_LOGS),
        ([box(34, 28), box(2, 26, BLURRED)], None, Miss.SEVERAL_LOGS),
        ([box(34, 28), box(2, 26)], LEFT_HALF, 1),
        ([box(34, 28), box(2, 26, BLURRED)], LEFT_HALF, Miss.UNUSABLE),
        ([box(34, 28)], LEFT_HALF, Miss.OUTSIDE_REGION),
        ([box(2, 14), box(17, 12)], LEFT_HALF, Miss.SEVERAL_LOGS),
    ]:
        execute(desk, update(cameras).values(region=region))
        picture = desk.picture()
        first, again = (receive_frame(desk.backend, "line", picture, "frame") for _ in range(2))
        assert desk.ask(log_in_photo, "line", again) is None
        found = read(desk, first, *shown)
        expected = Found(miss=expected) if isinstance(expected, Miss) else Found((found[expected],))
        assert [desk.ask(log_in_photo, "line", each) for each in (first, again)] == [expected] * 2, shown
    refused = receive_frame(desk.backend, "line", b"not a picture", "frame")
    assert desk.ask(log_in_photo, "line", refused) == Found(miss=Miss.NOT_READ)


def test_a_folders_still_is_awaited_through_a_backlog_and_a_lost_share(desk, tmp_path):
    def asked(seconds_ago):
        return desk.ask(passing_log, "line", datetime.fromtimestamp(now - seconds_ago, UTC))

    def look():
        watcher.look()
        feed.forward()

    now, feed = time.time(), connected(desk, folder=(share := tmp_path / "share"), tolerance_seconds=0.5)
    share.mkdir()
    for seconds_ago in (3600, 14, 12, 8, 7.6):
        (file := share / f"{seconds_ago}.png").write_bytes(desk.picture())
        os.utime(file, (0, now - seconds_ago))
    watcher = Watcher(feed, place_of(feed.camera))
    look()
    assert [asked(each) for each in (3600, 3000, 12, 10)] == [None, Found(miss=Miss.NO_LOG), None, None]
    look()
    assert [asked(each) for each in (3600, 12, 10)] == [None, None, Found(miss=Miss.NO_LOG)]
    shown = read_all(desk)
    assert [asked(each).faces for each in (3600, 14.4, 11.6)] == [
        shown[f"line/{each}.png"] for each in (3600, 14, 12)
    ]
    assert [asked(each).miss for each in (13, 7.8)] == [Miss.NO_LOG, Miss.SEVERAL_LOGS]

    share.rename(tmp_path / "gone")
    now = time.time() - 0.5
    with pytest.raises(EndgrainError, match="mounted"):
        watcher.look()
    feed.forward()
    assert asked(0) is None, "its file may come with the share"
    execute(desk, update(cameras).values(profile=cameras.c.profile.concat({"enabled": False})))
    assert asked(0) == Found(miss=Miss.NOT_READ)
    execute(desk, delete(cameras))
    assert asked(0) == Found(miss=Miss.NOT_READ)


def test_a_camera_with_no_source_gives_its_own_posted_frame_and_no_other_organisations(trade):
    desk, at = trade.desk, datetime.now(UTC) - timedelta(minutes=1)
    connected(desk, stream="rtsp://127.0.0.1:1/unused").forward()
    connected(desk).forward()
    assert desk.ask(lambda connection: connection.execute(select(camera_progress)).all()) == []
    receive_frame(desk.backend, "line", desk.picture(), "own")
    receive(desk.backend, desk.picture(), "foreign", Origin(Stage.YARD, camera="line", organisation="Kajen"))
    execute(desk, update(photos).values(passed_at=at))
    assert desk.ask(passing_log, "line", at) is None
    shown = read_all(desk)
    assert desk.ask(passing_log, "line", at) == Found(shown["own"])
    assert desk.ask(passing_log, "line", at + timedelta(seconds=2)) == Found(miss=Miss.NO_LOG)
    assert desk.ask(passing_log, "line", at + timedelta(hours=1)) is None
    with desk.database.acting_as(Actor(organisation="Kajen")).snapshot() as connection:
        assert passing_log(connection, "line", at) == Found(miss=Miss.NOT_READ)


@pytest.mark.parametrize(
    ("best", "second", "count", "retakes"),
    [([BLURRED], [None], 1, 0), ([BLURRED], [BLURRED], 1, 1), ([], [], 0, 1)],
    ids=["one view is sharp", "both are blurred", "no end shows"],
)
def test_a_passing_log_with_no_usable_view_is_one_retake_and_one_gap(desk, best, second, count, retakes):
    desk.load("deliveries", "delivery,tag\nD-1,7")
    frames = [FrameRecord(receipt=uuid4(), merit=merit, centre=(0.5, 0.5)) for merit in (2, 1)]
    desk.change(store_passages, [PassageRecord(key=uuid4(), name="clip#1", frames=frames)])
    origin = Origin(Stage.SAWMILL, delivery="D-1", passage="clip#1")
    sent = [receive(desk.backend, desk.picture(), "clip", origin, frame.receipt) for frame in frames]
    for photo, problems in zip(sent, (best, second), strict=True):
        read(desk, photo, *(box(12, 40, problem) for problem in problems))
    tally = desk.ask(tally_of, sent)
    assert (tally.at_least, tally.count) == (count, count)
    assert desk.ask(count_photos, needs_retake()) == desk.reconciled("D-1").unusable == retakes


def test_the_display_says_when_newer_logs_wait_and_the_last_origin_is_then_not_the_current_one(trade):
    desk = trade.desk
    feed = connected(desk, stream="rtsp://127.0.0.1:1/unused")
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "a", NORTH, site="Ridge")
    receive_frame(desk.backend, "line", trade.picture("a"), "frame", number="<i>17")
    trade.work()
    with serving(lambda _: create_app(desk.backend)) as base, browsing(base) as browser:
        page = browser.new_page()
        page.goto("/line")
        page.get_by_label("Your token").fill(desk.token("auditor").secret)
        page.keyboard.press("Enter")
        now, live = page.locator(".now"), page.get_by_text("Live", exact=True)
        large = now.locator(".large")
        expect(large).to_contain_text("Log <I>17 Origin attested Nordskog/Ridge")
        expect(live).to_be_visible()

        for number, log in (("18", "b"), ("19", "c")):  # no worker takes them
            receive_frame(desk.backend, "line", trade.picture(log), "frame", number=number)
        expect(now).to_contain_text("2 newer logs are waiting for their results An earlier log Log <I>17")
        assert (live.is_visible(), large.count()) == (False, 0)
        expect(now.locator(".result")).to_have_css("filter", "grayscale(1)")
        assert_accessible(page)
        trade.work()
        expect(large).to_contain_text("Log 19")
        expect(live).to_be_visible()

        feed.forward()  # and then no more, as when the store is down and frames wait in the spool
        execute(desk, update(camera_progress).values(known_until=func.now() - timedelta(minutes=1)))
        expect(now).to_contain_text("The camera line is behind or down")
        assert (live.is_visible(), large.count()) == (False, 0)
