"""How tries are counted, and how lost work is found."""

from contextlib import suppress

import pytest
import redis
from sqlalchemy import func, select, update

from endgrain.backlog.sweep import sweep
from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.db.tables import photos
from endgrain.matcher import blocks
from endgrain.matching.gallery import Gallery
from endgrain.queues.steps import Lane, Step
from endgrain.servers.backend import Backend
from endgrain.servers.storage import ObjectStore, Shelf
from endgrain.workers.attempt import attempt
from harness import groups, logs, plain_picture


def never(connection, photo_id):
    pytest.fail("the work should not have run")


def raises(connection, photo_id):
    connection.execute(update(photos).values(name="half done"))
    raise ValueError("boom\0")


def dies(connection, photo_id):
    raise SystemExit


@pytest.mark.parametrize(("work", "reason"), [(raises, "ValueError: boom"), (dies, "the worker died")])
def test_a_photo_is_set_aside_after_its_tries_until_it_is_sent_again(bench, work, reason):
    photo_id, _ = bench.send(plain_picture()), bench.send(plain_picture())
    for _ in range(bench.backend.settings.max_attempts):
        with pytest.raises((ValueError, SystemExit)):
            bench.attempt(photo_id, work)
    bench.attempt(photo_id, never)
    for result in bench.results():
        assert (result["photo"], result["status"]) == ("photo.jpg", "failed")
        assert reason in result["reason"]
    assert bench.jobs() == []

    bench.send(plain_picture())
    assert [result["status"] for result in bench.finish()] == ["done", "duplicate", "duplicate"]


@pytest.mark.parametrize("server", ["postgres", "store"])
def test_an_outage_uses_no_tries(bench, server):
    locked_out = ObjectStore(bench.backend.settings.model_copy(update={"s3_secret_key": "wrong"}))

    def work(connection, photo_id):
        if server == "postgres":
            connection.execute(select(func.pg_terminate_backend(func.pg_backend_pid())))
        locked_out.put(Shelf.PATCHES, b"patch")

    photo_id = bench.send(plain_picture())
    for _ in range(bench.backend.settings.max_attempts + 1):
        with pytest.raises(ServerUnavailable):
            bench.attempt(photo_id, work)
    assert [job.attempts for job in bench.jobs()] == [0]


def test_a_missing_original_fails_the_photo(bench):
    bench.send(plain_picture())
    with bench.backend.database.transaction() as connection:
        connection.execute(update(photos).values(sha256="0" * 64))
    for _ in range(bench.backend.settings.max_attempts + 1):
        with suppress(EndgrainError):
            bench.finish()
    [result] = bench.results()
    assert result["status"] == "failed"
    assert "is missing" in result["reason"]


def test_a_spare_message_does_nothing_during_or_after_the_work(bench):
    def spare():
        return attempt(bench.backend, Lane(Step.SEGMENT), never)

    def work(connection, photo_id):
        assert spare() == {}
        return Step.MATCH

    photo_id = bench.send(plain_picture())
    assert bench.attempt(photo_id, work) == {photo_id: Step.MATCH}
    assert spare() == {}
    assert [(job.step, job.attempts) for job in bench.jobs()] == [("match", 0)]


def test_the_sweep_sends_only_what_redis_lost_and_no_worker_holds(bench):
    photo_ids = [bench.send(plain_picture(shade)) for shade in range(5)]
    assert sweep(bench.backend) == 0

    def work(connection, photo_id):
        with redis.Redis.from_url(bench.backend.settings.redis_url) as queues:
            queues.flushdb()
        bench.send(plain_picture(99))
        assert [sweep(bench.backend), sweep(bench.backend)] == [4, 0]

    bench.attempt(photo_ids[0], work)
    assert bench.backend.broker.queue_length(Step.SEGMENT) == 5


def test_waiting_without_workers_ends_with_an_explanation(bench):
    impatient = Backend(bench.backend.settings.model_copy(update={"patience_seconds": 0.1}))
    bench.send(plain_picture())
    with pytest.raises(EndgrainError, match="still wait for: segment"):
        list(unfinished_counts(impatient, [bench.send(plain_picture())]))


def test_a_matcher_that_is_slow_to_load_its_index_uses_no_tries(bench, chain, monkeypatch):
    folder, truth = chain
    *earlier, last = sorted(truth)
    bench.send_files(folder, earlier)
    bench.finish()
    monkeypatch.setattr(blocks, "PAGE", 1)
    bench.backend.settings = bench.backend.settings.model_copy(update={"task_seconds": 0, "max_attempts": 1})
    bench.send_files(folder, [last])
    assert len(list(bench.stepwise())) == 1 + len(earlier)
    assert groups(logs(bench.results())) == groups(truth)


@pytest.mark.parametrize("meanwhile", ["nothing", "damage", "another gallery"])
def test_a_restarted_matcher_uses_its_saved_index_only_if_that_is_sound(bench, chain, monkeypatch, meanwhile):
    folder, truth = chain
    *earlier, last = sorted(truth)
    monkeypatch.setattr(blocks, "SAVE_EVERY", 1)
    bench.send_files(folder, earlier)
    bench.finish()
    [saved] = bench.backend.settings.home.glob("index/*/*")
    if meanwhile == "damage":
        (saved / "rings").write_bytes((saved / "rings").read_bytes()[:-100])
    elif meanwhile == "another gallery":
        saved.rename(saved.with_name(saved.name.replace("-", "-0", 1)))
    added, add = [], Gallery.add
    monkeypatch.setattr(Gallery, "add", lambda self, key, data: (added.append(key), add(self, key, data)))
    bench.send_files(folder, [last])
    assert groups(logs(bench.finish())) == groups(truth)
    assert len(added) == (1 if meanwhile == "nothing" else len(earlier))
