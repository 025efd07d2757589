"""Erased pixels leave, and stay away. tests/system/test_disk.py cuts the power."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import func, insert, select, text, update

from endgrain.basics.domain import Stage
from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.answers.costly import store_only_faces
from endgrain.custody.common.problems import Conflict
from endgrain.custody.corrections import erasing
from endgrain.custody.corrections.removing import remove_erased
from endgrain.custody.corrections.vacuuming import vacuum_erased
from endgrain.db.camera_tables import camera_snapshots
from endgrain.db.custody_tables import erased_objects
from endgrain.db.locks import share_patches
from endgrain.db.tables import faces, templates
from endgrain.ingest.cameras import Profile, register_cameras
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.operations.backup import back_up
from endgrain.operations.doctor import _records
from endgrain.operations.verify import verify
from endgrain.queues import jobs
from endgrain.queues.steps import Step, Urgency
from endgrain.servers.storage import Shelf, key_of, sha256_of
from harness import Bench, eventually, plain_picture


def erase(desk, *photo_ids, masker=None):
    return erasing.erase(desk.backend, photo_ids, "manager", "the driver", masker)


def mask(desk):
    return lambda photo_id: store_only_faces(desk.backend, photo_id).decode()


def stored(desk):
    return set(desk.backend.store.listing())


def let_pass(desk, time):
    with desk.database.transaction() as connection:
        times = erased_objects.c["due_at", "removed_at"]
        connection.execute(update(erased_objects).values({each: each - time for each in times}))


def test_an_object_that_comes_back_is_a_problem_until_the_service_removes_it_again(desk, run):
    desk.see("forest", data=(picture := desk.picture()))
    erase(desk, 1)
    for time in (timedelta(seconds=5), timedelta(days=400), timedelta(seconds=5)):
        let_pass(desk, time)
        remove_erased(desk.backend)
        desk.backend.store.put(Shelf.ORIGINALS, picture)
        assert ["is still in the store" in each for each in verify(desk.backend).problems] == [True]
        let_pass(desk, min(2 * time, timedelta(days=1)))
        remove_erased(desk.backend)
        assert stored(desk) == set()
    desk.backend.store.put(Shelf.ORIGINALS, picture)
    assert run("verify", "--mend", "--json") == [{"ok": True, "objects": 0, "problems": [], "orphans": []}]


def test_an_object_that_the_store_will_not_remove_holds_up_no_other_and_is_named(desk, monkeypatch):
    def remove(key):
        if key.startswith(Shelf.ORIGINALS):
            raise ServerUnavailable("The object store refuses: AccessDenied")
        really(key)

    desk.see("forest")
    really = desk.backend.store.remove
    monkeypatch.setattr(desk.backend.store, "remove", remove)
    with pytest.raises(ServerUnavailable, match="AccessDenied"):
        erase(desk, 1)
    let_pass(desk, timedelta(minutes=2))
    assert [each.check for each in _records(desk.backend, "")] == ["erasing"]
    assert len(stored(desk)) == len(verify(desk.backend).problems) == 1


@pytest.mark.parametrize("ending", [Conflict, KeyboardInterrupt])
def test_an_erasure_that_is_refused_or_killed_leaves_no_masked_copy(desk, ending):
    def masker(photo_id):
        left = mask(desk)(photo_id)
        if photo_id == 2 and ending is KeyboardInterrupt:
            raise KeyboardInterrupt
        if photo_id == 2:
            desk.change(jobs.retry, 2)
        return left

    desk.see("forest"), desk.see("forest")
    before = stored(desk)
    with pytest.raises(ending):
        erase(desk, 1, 2, masker=masker)
    if ending is KeyboardInterrupt:
        assert stored(desk) > before
        remove_erased(desk.backend)
    assert stored(desk) == before
    erase(desk, 1, masker=mask(desk))
    let_pass(desk, timedelta(days=1))
    remove_erased(desk.backend)
    assert vars(verify(desk.backend)) == {"objects": 4, "problems": [], "orphans": []}


def test_erased_bytes_that_come_again_or_are_on_their_way_do_not_stay(desk, monkeypatch):
    def send(data, receipt=None):
        return receive(desk.backend, data, "frame", Origin(Stage.SAWMILL), receipt)

    def write_late(key, data):
        erase(desk, 1)
        write(key, data)

    picture, receipt, store = desk.picture(), uuid4(), desk.backend.store
    desk.read(send(picture, receipt), [()])
    erase(desk, 1, masker=mask(desk))
    before = stored(desk)
    assert (send(picture, receipt), stored(desk)) == (1, before), "as from a spool that kept the frame"

    masked, write = store.read(min(before)), store.write
    monkeypatch.setattr(store, "write", write_late)
    send(masked)
    remove_erased(desk.backend)
    assert (Bench(desk.backend).results()[-1]["reason"], stored(desk)) == ("this file has been erased", set())


def test_no_job_begins_during_an_erasure_and_one_that_waited_finds_nothing_to_read(desk, monkeypatch):
    def begin():
        with desk.database.transaction() as connection:
            jobs.begin(connection, 1, Step.SEGMENT, Urgency.BULK)

    def meanwhile(*_):
        pool.submit(begin)
        waits = text("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'transactionid'")
        eventually(lambda: bench.rows(waits)[0][0], 20)

    desk.see("forest")
    bench = Bench(desk.backend)
    monkeypatch.setattr(erasing, "_blank_surroundings", meanwhile)
    with ThreadPoolExecutor() as pool:
        erase(desk, 1)
    assert len(bench.jobs()) == 1
    assert ([each["status"] for each in bench.finish()], stored(desk)) == (["done"], set())


def test_a_patch_is_not_removed_while_a_worker_records_it_for_another_photo(desk):
    desk.see("forest"), desk.see("forest")
    with desk.database.transaction() as worker:
        patch = worker.scalar(select(func.min(faces.c.patch_sha256)).where(faces.c.photo_id == 1))
        share_patches(worker, [patch])
        erase(desk, 1)
        worker.execute(update(faces).where(faces.c.photo_id == 2).values(patch_sha256=patch))
    remove_erased(desk.backend)
    assert verify(desk.backend).problems == []


def test_erasing_during_a_backup_or_a_check_is_no_damage_and_the_backup_holds_nothing_of_it(desk, tmp_path):
    def erasing_halfway(keys, _):
        yield from keys[: len(keys) // 2]
        if waiting:
            erase(desk, waiting.pop())
        yield from keys[len(keys) // 2 :]

    for _ in range(4):
        desk.see("forest")
    waiting = [1, 2]
    made = back_up(desk.backend, tmp_path, erasing_halfway, print)
    held = {str(path.relative_to(tmp_path / "objects")) for path in tmp_path.glob("objects/*/*/*")}
    assert (made.problems, made.objects, held) == ([], 4, stored(desk))
    waiting = [3]
    assert verify(desk.backend, erasing_halfway).problems == []


def test_only_old_pictures_without_a_record_are_removed_as_orphans(desk, run, monkeypatch):
    desk.see("forest")
    desk.backend.store.put(Shelf.MODELS, b"a model")
    desk.backend.store.write("originals/notes.txt", b"not ours")
    before = stored(desk)
    desk.backend.store.put(Shelf.ORIGINALS, picture := plain_picture(200))
    assert (
        key_of(Shelf.ORIGINALS, sha256_of(picture))
        in run("verify", "--remove-orphans", "--json")[0]["orphans"]
    )
    monkeypatch.setattr("endgrain.cli.upkeep.ORPHAN_AGE", timedelta())
    run("verify", "--remove-orphans")
    assert stored(desk) == before


def test_an_erased_template_leaves_the_log_of_postgres_once_no_transaction_can_see_it(desk, stack):
    def is_in_log():
        for file in (stack.home / "postgres/data/pg_wal").glob("0*"):
            with suppress(FileNotFoundError):
                if pixels in file.read_bytes():
                    return True
        return False

    face, pixels = desk.see("forest"), os.urandom(64)
    with desk.database.transaction() as connection:
        connection.execute(insert(templates).values(version="1", position=1, face_id=face, data=2 * pixels))
    with desk.database.snapshot() as backup:
        backup.execute(select(templates))
        erase(desk, 1)
        vacuum_erased(desk.database)
        assert is_in_log()
    vacuum_erased(desk.database)
    assert not is_in_log()


def test_an_erased_photos_snapshot_leaves_the_files_of_postgres_once_no_backup_holds_its_table(desk):
    def is_on_disk():
        with desk.database.transaction() as connection:
            file = func.pg_read_binary_file(func.pg_relation_filepath(camera_snapshots.name))
            return pixels in bytes(connection.scalar(select(file)))

    desk.change(register_cameras, {"gate": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    desk.see("forest", data=(picture := desk.picture()))
    row = {"seen_at": func.now(), "frame_sha256": sha256_of(picture), "jpeg": (pixels := os.urandom(64))}
    with desk.database.transaction() as connection:
        connection.execute(insert(camera_snapshots).values(camera="gate", **row))
        connection.execute(text("CLUSTER camera_snapshots USING camera_snapshots_pkey"))  # writes its file
    assert is_on_disk()
    erase(desk, 1)
    with desk.database.snapshot() as backup:
        backup.execute(select(camera_snapshots))
        vacuum_erased(desk.database)
        assert is_on_disk()
    vacuum_erased(desk.database)
    assert not is_on_disk()
