"""Who goes first: the line, and then each organisation in turn."""

import os
from contextlib import ExitStack
from importlib import import_module
from uuid import uuid4

import httpx
import psutil
from alembic.migration import MigrationContext
from alembic.operations import Operations
from fastapi.testclient import TestClient
from sqlalchemy import text

from endgrain.access.organisations import Organisation, add_organisation
from endgrain.access.tokens import NewToken, create_token
from endgrain.api import turns
from endgrain.basics.domain import Stage
from endgrain.console.service import create_app
from endgrain.custody.common.words import Role
from endgrain.custody.linking.settling import writing
from endgrain.db.actors import Actor
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.cameras import register_cameras
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.queues.claims import Rota
from endgrain.queues.steps import Lane, Step, Urgency
from endgrain.running.yielding import NICENESS
from endgrain.vision_worker import tasks
from endgrain.workers import batch
from endgrain.workers.batch import one_by_one
from endgrain.workers.worker import take_turn
from fake_worker import fake_worker
from harness import Bench, eventually, plain_picture

SHARED, LINE = Lane(Step.SEGMENT), Lane(Step.SEGMENT, is_line=True)
DONE = one_by_one(lambda *_: None)
CAMERAS = {
    name: Camera(stage=stage, site="Here", time_zone="UTC")
    for name, stage in (("infeed", "sawmill"), ("harvester", "forest"))
}


def supplier(bench, name):
    with writing(bench.backend.database, "manager") as connection:
        add_organisation(connection, Organisation(name=name, receives=False))
    return Bench(bench.backend.acting_as(Actor("forester", name, role=Role.SUPPLIER)))


def camera_client(bench, organisation=None):
    with writing(bench.backend.database, "manager") as connection:
        register_cameras(connection, CAMERAS)
        token = create_token(connection, NewToken(name="lens", role=Role.CAMERA, organisation=organisation))
    return TestClient(create_app(bench.backend), headers={"Authorization": f"Bearer {token.secret}"})


def test_organisations_take_turns_and_a_persons_photo_goes_before_their_own_backlog(bench, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SECONDS", 0)
    eager, large, small = (supplier(bench, name) for name in ("Eager", "Large", "Small"))
    shades, rota = iter(range(99)), Rota()

    def send(sender, count, urgency=Urgency.PERSON):
        return [sender.send(plain_picture(next(shades)), urgency=urgency) for _ in range(count)]

    backlog, uploads = send(large, 3, Urgency.BULK), send(eager, 4)
    [awaited], [lone] = send(large, 1), send(small, 1, Urgency.BULK)
    served = [photo for _ in range(9) for photo in take_turn(bench.backend, SHARED, DONE, rota=rota)]
    rounds = [[awaited, lone], *([each] for each in backlog)]
    assert served == [
        photo for upload, others in zip(uploads, rounds, strict=True) for photo in (upload, *others)
    ]


def test_a_frame_stays_in_the_lines_lane_whoever_else_sends_it(bench):
    frame = bench.send(plain_picture(), Stage.SAWMILL, urgency=Urgency.CAMERA)
    bench.send(plain_picture(), Stage.SAWMILL)
    assert take_turn(bench.backend, SHARED, DONE) == []
    assert take_turn(bench.backend, LINE, one_by_one(lambda *_: Step.MATCH)) == [frame]
    assert bench.backend.broker.queue_length("match-line") == 1


def test_only_a_receivers_camera_is_the_line(bench):
    supplier(bench, "Nordskog")
    mill, theirs, shades = camera_client(bench), camera_client(bench, "Nordskog"), iter(range(99))

    def upload(client, stage, count=1):
        files = [("files", ("a.png", plain_picture(next(shades)))) for _ in range(count)]
        return client.post("/api/photos", data={"stage": stage}, files=files).status_code

    for camera in CAMERAS:
        mill.post("/api/frames", params={"camera": camera}, content=plain_picture(next(shades)))
    assert [upload(theirs, "sawmill"), upload(theirs, "forest")] == [403, 202]
    assert [upload(mill, "sawmill"), upload(mill, "sawmill", 3)] == [202, 202]
    assert [job.urgency == Urgency.CAMERA for job in bench.jobs()] == [True, False, False, True, *[False] * 3]


def test_a_frame_gets_in_while_other_requests_hold_all_the_seats_and_the_memory(bench):
    bench.backend.settings = bench.backend.settings.model_copy(update={"patience_seconds": 0.2})
    with camera_client(bench) as api, turns.MEMORY.claim(turns.MEMORY_BYTES, 0):
        api.app.state.turns["uploads"] = turns.anyio.Semaphore(0)
        frames = [api.post(f"/api/frames?camera={name}", content=plain_picture()) for name in CAMERAS]
        facts = {"camera": "infeed", "number": "1", "wait": 0}
        scan = api.post("/api/line/logs", data=facts, files={"files": plain_picture(1)})
    assert [each.status_code for each in (*frames, scan)] == [202, 503, 202]


def test_what_an_earlier_release_queued_or_spooled_keeps_its_meaning(bench):
    bench.send(plain_picture(0), Stage.SAWMILL)
    supplier(bench, "Nordskog").send(plain_picture(1))
    bench.send(plain_picture(2), Stage.SAWMILL)
    bench.send(plain_picture(3), Stage.SAWMILL)
    with bench.backend.database.transaction() as connection:
        connection.execute(
            text(
                "DROP TABLE searches; ALTER TABLE templates DROP found_from CASCADE;"
                "ALTER TABLE jobs DROP organisation CASCADE; ALTER TABLE stale_photos DROP done_to;"
                "UPDATE jobs SET urgency = (ARRAY[1, 1, 0, 2])[photo_id]"
            )
        )
        with Operations.context(MigrationContext.configure(connection)):
            import_module("endgrain.db.migrations.versions.0019_turns_and_pieces").upgrade()
    for shade, (name, number) in enumerate([("infeed", 1), ("harvester", 1), ("infeed", 2)], 4):
        (folder := bench.backend.settings.spools / name).mkdir(parents=True, exist_ok=True)
        label = f'{{"receipt": "{uuid4()}", "name": "old", "urgency": {number}}}\n'
        (folder / f"{number}-1.frame").write_bytes(label.encode() + plain_picture(shade))
        Feed(bench.backend, name, CAMERAS[name]).forward()
    line, person, bulk = Urgency.CAMERA, Urgency.PERSON, Urgency.BULK
    assert [job.urgency for job in bench.jobs()] == [line, person, person, bulk, line, person, bulk]
    assert [job.organisation for job in bench.jobs()][:2] == ["host", "Nordskog"]


def test_others_photos_are_read_at_a_low_priority_but_take_their_locks_at_the_usual_one(bench, monkeypatch):
    usual, seen = os.nice(0), []
    for name in ("decode", "enrol"):
        real = getattr(tasks, name)
        monkeypatch.setattr(tasks, name, lambda *given, real=real: (seen.append(os.nice(0)), real(*given))[1])
    bench.send(plain_picture(0), Stage.SAWMILL)
    bench.send(plain_picture(1), Stage.SAWMILL, urgency=Urgency.CAMERA)
    bench.finish()
    assert seen == [min(19, usual + NICENESS), usual, usual, usual]


def test_the_line_is_served_while_every_other_vision_process_is_held(stack):
    backend = stack.system().connect()
    settings = backend.settings
    others = [each for each in psutil.Process(stack.pids()["vision"]).children() if not each.children()]
    assert len(others) == settings.vision_workers

    def status(photo):
        headers = {"Authorization": f"Bearer {settings.api_token}"}
        return httpx.get(f"{settings.api_url}/api/photos/{photo}", headers=headers, timeout=60).json()[
            "status"
        ]

    with ExitStack() as held:
        for process in others:
            process.suspend()
            held.callback(process.resume)
        upload, frame = (
            receive(backend, plain_picture(170 + urgency), "turns.png", Origin(Stage.YARD, urgency=urgency))
            for urgency in (Urgency.PERSON, Urgency.CAMERA)
        )
        eventually(lambda: status(frame) == "done")
        assert status(upload) == "pending"
    eventually(lambda: status(upload) == "done")


def test_a_line_that_never_rests_starves_neither_photos_nor_questions(bench, tmp_path):
    bench.send(plain_picture(0), Stage.SAWMILL, urgency=Urgency.CAMERA)
    bench.send(plain_picture(1))
    bench.backend.broker.send(LINE, 100)
    with fake_worker(bench, "endless_line", tmp_path):
        assert bench.backend.broker.ask("echo", Step.SEGMENT, ["hello"], 60) == b"hello"
        eventually(lambda: [each["status"] for each in bench.results()] == ["pending", "done"])
