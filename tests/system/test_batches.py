"""Workers take many jobs at a time, and that changes nothing but the cost."""

from contextlib import suppress

import pytest
from sqlalchemy import select, update

from endgrain.basics.domain import Stage
from endgrain.db.tables import faces, findings, jobs
from endgrain.matching.gallery import Gallery
from endgrain.queues.steps import Lane, Step, Urgency
from endgrain.workers import batch
from endgrain.workers.attempt import attempt
from endgrain.workers.batch import one_by_one
from endgrain.workers.worker import take_turn
from harness import groups, logs, plain_picture

BULK = Lane(Step.SEGMENT)
DONE = one_by_one(lambda *_: None)


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SECONDS", 600)


def backlog(bench, count):
    return [bench.send(plain_picture(shade), urgency=Urgency.BULK) for shade in range(count)]


def test_a_process_takes_its_share_and_leaves_a_message_for_each_other_job(bench):
    photo_ids = backlog(bench, 7)
    bench.backend.broker.drop(BULK, 1)  # the one that woke it

    def work(connection, own):
        assert list(attempt(bench.backend, BULK, DONE)) == photo_ids[4:5], "another worker skips these"
        return DONE(connection, own)

    assert take_turn(bench.backend, BULK, work, processes=2) == photo_ids[:4]
    assert bench.backend.broker.queue_length(BULK.queue) == 3
    bench.backend.broker.drop(BULK, 3)
    assert take_turn(bench.backend, BULK, DONE, processes=2) == photo_ids[5:6]
    assert bench.backend.broker.queue_length(BULK.queue) == 1, "what is left needs no sweep"


@pytest.mark.parametrize("fault", [ValueError, SystemExit])
def test_a_bad_photo_fails_alone_even_with_a_single_try(bench, fault):
    bench.backend.settings = bench.backend.settings.model_copy(update={"max_attempts": 1})
    _, bad, _ = backlog(bench, 3)

    def work(connection, photo_id):
        if photo_id == bad:
            raise fault

    for _ in range(5):
        with suppress(fault):
            take_turn(bench.backend, BULK, one_by_one(work))
    assert [result["status"] for result in bench.results()] == ["done", "failed", "done"]


def test_a_batch_ends_for_a_more_urgent_photo_and_the_rest_keep_their_places(bench):
    first, second, *rest = backlog(bench, 4)
    before = bench.jobs()

    def work(connection, photo_id):
        if photo_id == second:
            bench.send(plain_picture(99), Stage.SAWMILL, urgency=Urgency.CAMERA)

    assert take_turn(bench.backend, BULK, one_by_one(work)) == [first, second]
    assert [job for job in bench.jobs() if job.photo_id in rest] == before[2:]


def test_one_batch_gives_the_logs_and_spare_views_of_one_photo_at_a_time(bench, chain, monkeypatch):
    folder, truth = chain
    names = sorted(truth)
    bench.send_files(folder, names)
    for repeat in (b"1", b"2"):
        bench.send((folder / names[-1]).read_bytes() + repeat, Stage.SAWMILL, names[-1])
    with bench.backend.database.transaction() as connection:
        connection.execute(update(jobs).values(step=Step.EMBED))  # as release 0.1.0 may have left them
    added, add, workers = [], Gallery.add, bench.workers()
    monkeypatch.setattr(Gallery, "add", lambda self, key, data: (added.append(key), add(self, key, data)))
    turns = [
        len(take_turn(bench.backend, Lane(step), workers[step]))
        for step in [*[Step.EMBED] * 8, Step.SEGMENT, Step.MATCH, Step.MATCH]
    ]
    assert turns == [*[1] * 8, 8, 7, 1]
    assert groups(logs(bench.results())) == groups(truth)
    assert bench.rows(select(faces.c.id).where(faces.c.spare_of == 6).order_by(faces.c.id)) == [(7,), (8,)]
    assert (added, len(bench.rows(select(findings)))) == ([1, 2, 3, 4, 5, 6], 5)
