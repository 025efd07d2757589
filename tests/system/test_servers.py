"""Other people's servers, and servers that refuse one thing while they are otherwise well."""

import os
import tempfile
import uuid
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
import redis
from minio import MinioAdmin
from minio.credentials import StaticProvider
from sqlalchemy import select, text, update

from endgrain.basics.errors import EndgrainError, ServerRefuses, ServerUnavailable
from endgrain.db.database import Database
from endgrain.db.tables import faces, jobs, photos
from endgrain.monitoring.last_backup import last_backup
from endgrain.operations.backup import back_up, restore
from endgrain.operations.doctor import diagnose
from endgrain.operations.mend import rebuild_patches
from endgrain.operations.schedule import back_up_if_due
from endgrain.operations.verify import verify
from endgrain.queues.broker import Broker
from endgrain.queues.steps import Lane, Step
from endgrain.running.patience import patiently
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject, ObjectStore, Shelf, key_of
from harness import Bench, plain_picture
from other_servers import other_servers


def quietly(keys, title):
    return keys


def changed(backend, **settings):
    return Backend(backend.settings.model_copy(update=settings))


@pytest.fixture(scope="module")
def others():
    with tempfile.TemporaryDirectory() as folder, other_servers(Path(folder)) as settings:
        yield settings


def rot(backend, key):
    """Ten bytes on MinIO's disk, behind its back."""
    files = (backend.settings.s3_folder / backend.settings.s3_bucket / key).rglob("*")
    path = max(filter(os.path.isfile, files), key=os.path.getsize)
    with path.open("r+b") as file:
        file.seek(-30, os.SEEK_END)
        file.write(b"0123456789")


@pytest.mark.usefixtures("others")  # they start meanwhile
def test_rotten_objects_are_named_stop_nothing_and_can_be_mended(bench, chain, tmp_path):
    backend, (folder, truth) = bench.backend, chain
    bench.send_files(folder, [min(truth)])
    [before] = bench.finish()
    large = plain_picture(format="JPEG") + os.urandom(2_500_000)  # MinIO breaks off, and sends no error
    bench.send(large, name="large.jpg")
    rot(backend, key_of(Shelf.PATCHES, bench.rows(select(faces.c.patch_sha256))[0][0]))
    rot(backend, key_of(Shelf.ORIGINALS, bench.rows(select(photos.c.sha256).where(photos.c.id == 2))[0][0]))

    damaged = set()
    original, patch = problems = verify(backend, on_damage=damaged.add).problems
    assert original.endswith("cannot be read: it breaks off (of large.jpg)")
    assert patch.endswith(f"cannot be read: SlowDownRead (of {min(truth)})")
    assert back_up(backend, tmp_path / "backup", quietly, print).problems == problems
    for _ in range(backend.settings.max_attempts + 1):
        with suppress(DamagedObject):
            bench.finish()
    assert bench.results()[1]["status"] == "failed"

    assert rebuild_patches(backend, damaged) == [1]
    bench.send(large)
    assert bench.finish()[0] == before
    assert verify(backend).problems == []


def test_a_store_that_denies_one_thing_fails_its_photo_and_doctor_says_why(bench, monkeypatch):
    settings, name = bench.backend.settings, uuid.uuid4().hex[:16]
    photo_id = bench.send(plain_picture(), name="denied.png")
    key, bucket = (
        key_of(Shelf.ORIGINALS, bench.rows(select(photos.c.sha256))[0][0]),
        f"arn:aws:s3:::{settings.s3_bucket}",
    )
    rules = [
        {"Effect": "Allow", "Action": ["s3:*"], "Resource": [bucket, f"{bucket}/*"]},
        {
            "Effect": "Deny",
            "Action": ["s3:GetObject", "s3:PutObject"],
            "Resource": [f"{bucket}/{key}", f"{bucket}/patches/*"],
        },
    ]
    login = StaticProvider(settings.s3_access_key, settings.s3_secret_key)
    admin = MinioAdmin(endpoint=settings.s3_url.removeprefix("http://"), credentials=login, secure=False)
    admin.add_service_account(
        access_key=name, secret_key=name, policy={"Version": "2012-10-17", "Statement": rules}
    )
    limited = changed(bench.backend, s3_access_key=name, s3_secret_key=name)
    with pytest.raises(DamagedObject, match="AccessDenied"):
        limited.store.read(key)
    with pytest.raises(ServerRefuses, match="AccessDenied"):
        bench.attempt(photo_id, lambda *_: limited.store.put(Shelf.PATCHES, b"patch"), limited)
    assert [job.attempts for job in bench.jobs()] == [1]

    stranger = changed(bench.backend, s3_secret_key="wrong")
    with pytest.raises(ServerUnavailable):
        bench.attempt(photo_id, lambda *_: stranger.store.read(key), stranger)
    with bench.backend.database.transaction() as connection:
        connection.execute(update(jobs).values(begun_at=jobs.c.begun_at - timedelta(minutes=1)))
    monkeypatch.setattr(Broker, "served_queues", lambda _: set())  # it would wait for workers
    found = {each.check: each.problem for each in diagnose(limited.settings)}
    assert "refuses to write patches/" in found["object store"]
    assert "denied.png: The object store refuses: SignatureDoesNotMatch" in found["waiting photos"]
    assert verify(bench.backend).orphans == []


def test_a_statement_that_times_out_uses_a_try_and_commits_are_always_flushed(bench):
    def slow(connection, photo_id):
        connection.execute(text("SET LOCAL statement_timeout = 1"))
        connection.execute(text("SELECT pg_sleep(5)"))

    photo_id = bench.send(plain_picture())
    for _ in range(bench.backend.settings.max_attempts):
        with pytest.raises(ServerRefuses, match="statement timeout"):
            bench.attempt(photo_id, slow)
    bench.attempt(photo_id, slow)
    [result] = bench.results()
    assert (result["status"], "statement timeout" in result["reason"]) == ("failed", True)

    hasty = Database(f"{bench.backend.settings.database_url}?options=-csynchronous_commit%3Doff")
    with hasty.connect() as connection:
        assert connection.scalar(text("SHOW synchronous_commit")) == "on"


def test_backups_run_when_due_and_a_failure_is_kept_for_doctor(bench, tmp_path):
    backend = changed(bench.backend, backup_folder=tmp_path / "share/endgrain")
    with pytest.raises(EndgrainError, match="mounted"):
        back_up_if_due(backend)
    assert "mounted" in next(each.problem for each in diagnose(backend.settings) if each.check == "backup")

    (tmp_path / "share").mkdir()
    back_up_if_due(backend)
    first = last_backup(backend.settings)
    back_up_if_due(backend)
    assert (last_backup(backend.settings), first.error) == (first, None)
    overdue = changed(backend, backup_hours=1e-9)
    assert "hours old" in next(each.problem for each in diagnose(overdue.settings) if each.check == "backup")
    back_up_if_due(overdue)
    assert last_backup(backend.settings).taken_at > first.taken_at
    assert len(list(tmp_path.glob("share/endgrain/*.dump"))) == 1


@pytest.mark.parametrize(
    "ending", ["/?db=3", "/3?socket_timeout=3", "/3?health_check_interval=5&retry_on_timeout=true"]
)
def test_a_redis_url_may_have_options(spare_servers, ending):
    server = spare_servers.redis_url.removesuffix("/1")
    broker = Broker(spare_servers.model_copy(update={"redis_url": server + ending}))
    with redis.Redis.from_url(f"{server}/3") as queues:
        queues.flushdb()
        broker.send(Lane(Step.SEGMENT))
        assert queues.llen("segment") == broker.queue_length(Step.SEGMENT) == 1


@pytest.mark.parametrize(
    "ending", ["/0?pool=3", "/0?socket_timeout=soon", "/queues", ":port/0", "/0?ssl_ca_certs=a"]
)
def test_a_faulty_redis_url_is_named_without_its_password(ending):
    with pytest.raises(EndgrainError, match="ENDGRAIN_REDIS_URL") as raised:
        Broker(Settings(redis_url=f"redis://:hunter2@127.0.0.1{ending}"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("store_name", ["minio", "seaweedfs"])
def test_a_store_keeps_lists_and_checks_objects(spare_servers, others, store_name):
    store = ObjectStore(spare_servers.model_copy(update=others if store_name == "seaweedfs" else {}))
    patiently(store.create_bucket, 60)
    patiently(store.check_writing, 60)
    store.check()
    small, in_parts = b"small", os.urandom(11_000_000)
    # SeaweedFS may refuse a write while it makes the bucket's volumes, and every writer waits that out.
    puts = (partial(store.put, Shelf.ORIGINALS, data) for data in (small, in_parts, small))
    keys = [key_of(Shelf.ORIGINALS, patiently(put, 60)) for put in puts]
    assert [store.read(key) for key in keys] == [small, in_parts, small]
    assert list(store.listing()) == sorted(set(keys))
    store.write(keys[0], b"other")
    with pytest.raises(DamagedObject, match="no longer has the bytes"):
        store.read(keys[0])
    with pytest.raises(DamagedObject, match="is missing"):
        store.get(Shelf.PATCHES, "0" * 64)


def test_a_backup_moves_to_postgres_15_and_seaweedfs_and_works_and_is_backed_up_there(
    bench, chain, others, tmp_path
):
    folder, truth = chain
    forest, sawmill = sorted(photo for photo in truth if truth[photo] == "log-0000")
    bench.send_files(folder, [forest])
    bench.finish()
    back_up(bench.backend, tmp_path / "first", quietly, print)

    old = Bench(changed(bench.backend, **others))
    patiently(old.backend.reach, 60)
    assert old.rows(text("SHOW server_version"))[0][0].startswith("15.")
    restore(old.backend, tmp_path / "first", quietly, print)
    old.backend.prepare()
    old.send_files(folder, [sawmill])
    results = old.finish()
    assert [result["faces"][0]["verdict"] for result in results] == ["match", "match"]

    back_up(old.backend, tmp_path / "second", quietly, print)
    with old.backend.database.transaction() as connection:
        connection.execute(text("DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
    restore(old.backend, tmp_path / "second", quietly, print)
    assert (old.results(), verify(old.backend).problems) == (results, [])
