"""The line's gauges: the time from frame to verdict, and the grades."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import select, update

from endgrain.basics.domain import PhotoStatus
from endgrain.db.tables import photos
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.spool import Label
from endgrain.monitoring.metrics import Gauges
from endgrain.queues import jobs
from endgrain.queues.steps import Urgency
from trade import NORTH, answer

RULES = Path(__file__).parents[3] / "infra/alerts.yml"


def scraped(desk, name):
    samples = (each for family in Gauges(desk.backend).collect() for each in family.samples)
    return {":".join(each.labels.values()): each.value for each in samples if each.name == f"endgrain_{name}"}


def make_older(desk, age):
    times = photos.c["received_at", "finished_at", "first_finished_at"]
    with desk.database.transaction() as connection:
        connection.execute(update(photos).values({each: each - age for each in times}))


def test_a_verdicts_time_runs_from_the_spool_and_counts_only_live_frames_and_first_verdicts(desk):
    feed = Feed(desk.backend, "infeed", Camera(stage="sawmill", site="Mill", time_zone="UTC"))
    now, picture = datetime.now(UTC), desk.picture()
    for name, data, more in (
        ("spooled", picture, {"arrived_at": now - timedelta(hours=1)}),
        ("wrong clock", desk.picture(), {"taken_at": now - timedelta(days=9)}),
        ("backlog", desk.picture(), {"arrived_at": now - timedelta(days=1), "urgency": Urgency.BULK}),
        ("duplicate", picture, {}),
        ("refused", b"no picture", {}),
    ):
        feed.put(Label(receipt=uuid4(), name=name, **more), data)
    feed.forward()
    desk.see("sawmill")
    make_older(desk, timedelta(minutes=20))
    waiting = scraped(desk, "verdict_seconds")
    assert (waiting["infeed:50"], waiting["infeed:99"]) == pytest.approx((1200, 4800), abs=300)

    ids = desk.ask(
        lambda connection: connection.scalars(select(photos.c.id).where(photos.c.sha256 > "")).all()
    )
    desk.change(jobs.finish, ids, PhotoStatus.DONE)
    make_older(desk, timedelta(minutes=1))
    answered = scraped(desk, "verdict_seconds")
    assert (answered, scraped(desk, "verdict_frames")) == (pytest.approx(waiting, abs=300), {"infeed": 2})
    make_older(desk, timedelta(minutes=5))
    desk.change(jobs.retry, ids[0])
    assert scraped(desk, "verdict_seconds") == {}
    desk.change(jobs.finish, ids, PhotoStatus.DONE)
    assert scraped(desk, "verdict_seconds") == {}


def test_the_grades_are_those_of_the_logs_received_in_the_last_hour(trade):
    desk, mill = trade.desk, trade.mill
    trade.site(mill, "Ridge", NORTH)
    old = trade.send(mill, "sawmill", "yesterday's")
    make_older(desk, timedelta(days=1))
    desk.change(jobs.finish, [old], PhotoStatus.DONE)  # as a reprocessing does
    for log in ("a", "b", "c", "still in the forest"):
        trade.send(mill, "forest", log, at=NORTH, site="Ridge")
    assert (scraped(desk, "grade_share"), set(scraped(desk, "received_logs").values())) == ({}, {0})

    for log in ("a", "b", "c", "unknown"):
        trade.send(mill, "sawmill", log)
    make_older(desk, timedelta(minutes=30))
    trade.send(mill, "sawmill", "unknown")  # the line has stopped with it in view
    answer(trade.correct(mill, trade.send(mill, "sawmill", "a test shot"), "withdraw"))
    shares = {"proven": 0.75, "attested": 0, "claimed": 0, "recorded": 0, "none": 0.25}
    assert (scraped(desk, "grade_share"), scraped(desk, "received_logs")["proven"]) == (shares, 3)
    assert scraped(desk, "newest_log_age_seconds")[""] >= 1800

    trade.send(mill, "sawmill", "its top", delivery="D", number="17")
    trade.send(mill, "forest", "its butt", at=NORTH, site="Ridge")
    trade.send(mill, "sawmill", "its butt", delivery="D", number="17")
    assert (sum((counts := scraped(desk, "received_logs")).values()), counts["proven"]) == (5, 4)
    served = {family.name for family in Gauges(desk.backend).collect()}
    assert set(re.findall(r"endgrain_\w+", RULES.read_text())) <= served
