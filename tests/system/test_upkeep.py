"""backup, restore, verify, doctor, retry and the metrics."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import delete, select

from endgrain.backlog.retrying import retry_photos
from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import faces, jobs, photos
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.operations.backup import back_up, restore
from endgrain.operations.doctor import diagnose
from endgrain.operations.verify import verify
from endgrain.queues.jobs import finish
from endgrain.servers.storage import Shelf, key_of, s3_client
from endgrain.simulate.chain import write_chain
from harness import SURFACE_STAGES, eventually, logs, plain_picture


def quietly(keys, title):
    return keys


def test_a_backup_taken_under_load_restores_and_answers_the_same(stack, user, tmp_path):
    write_chain(tmp_path / "photos", logs=2, seed=31, stages=SURFACE_STAGES)
    known = set(logs(stack.json("trace", tmp_path / "photos")).values())
    backend, enough = stack.system().connect(), Event()

    def load():
        for number in count():
            receive(
                backend,
                plain_picture(format="JPEG", comment=str(number)),
                f"load {number}",
                Origin(Stage.DISC),
            )
            if enough.wait(0.05):
                return

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            [made] = stack.json("backup", tmp_path / "backup")
        finally:
            enough.set()
    loading.result()
    assert user.json("restore", tmp_path / "backup") == [
        {"ok": True, "objects": made["objects"], "problems": [], "orphans": []}
    ]
    assert user.processes() == []

    user.run("up", "--detach")
    assert all(user.json("custody", log) == stack.json("custody", log) for log in known)
    assert (
        eventually(lambda: (status := user.status())["pending"] == 0 and status, pause=1)["received"]
        == made["photos"]
    )
    assert "is running" in user.run("restore", tmp_path / "backup", status=1).stderr


def test_a_backup_never_overwrites_anything_else(bench, stack, tmp_path):
    bench.send(plain_picture())
    back_up(bench.backend, tmp_path / "backup", quietly, print)
    [copy] = (tmp_path / "backup/objects").glob("*/*/*")
    copy.write_text("rotted")
    bench.send(plain_picture(1))
    assert back_up(bench.backend, tmp_path / "backup", quietly, print).objects == 2
    assert (copy.read_bytes(), len(list(tmp_path.glob("backup/*.dump")))) == (plain_picture(), 1)
    with pytest.raises(EndgrainError, match="other files"):
        back_up(bench.backend, tmp_path, quietly, print)
    with pytest.raises(EndgrainError, match="another installation"):
        back_up(stack.system().connect(), tmp_path / "backup", quietly, print)
    with pytest.raises(EndgrainError, match="not empty"):
        restore(bench.backend, tmp_path / "backup", quietly, print)


def test_verify_finds_changed_missing_and_orphaned_objects_and_a_lost_job(bench, chain):
    folder, truth = chain
    bench.send_files(folder, [min(truth)])
    bench.finish()
    bench.send(plain_picture(), name="changed.png")
    store, settings = bench.backend.store, bench.backend.settings
    assert vars(verify(bench.backend)) == {"objects": 3, "problems": [], "orphans": []}

    store.write(
        key_of(Shelf.ORIGINALS, bench.rows(select(photos.c.sha256).where(photos.c.id == 2))[0][0]), b"other"
    )
    patch = key_of(Shelf.PATCHES, bench.rows(select(faces.c.patch_sha256))[0][0])
    client = s3_client(settings.s3_url, settings.s3_access_key, settings.s3_secret_key)
    client.remove_object(bucket_name=settings.s3_bucket, object_name=patch)
    orphan = key_of(Shelf.ORIGINALS, store.put(Shelf.ORIGINALS, b"orphan"))
    with bench.backend.database.transaction() as connection:
        connection.execute(delete(jobs))
    report = verify(bench.backend)
    no_job, changed, missing = report.problems
    assert "changed.png is pending and has no job" in no_job
    assert "no longer has the bytes that were received (of changed.png)" in changed
    assert f"is missing (of {min(truth)})" in missing
    assert report.orphans == [orphan]

    bench.send(plain_picture())
    assert verify(bench.backend).problems == [missing], "sending a file again mends it"


def test_doctor_names_each_problem_with_its_mend_and_retry_mends_one(bench):
    with bench.backend.database.transaction() as connection:
        finish(connection, [bench.send(plain_picture())], PhotoStatus.FAILED, "segment failed 4 times")
    found = {
        each.check: each
        for each in diagnose(bench.backend.settings.model_copy(update={"s3_secret_key": "no"}))
    }
    assert (found["postgres"].problem, found["redis"].problem) == (None, None)
    assert "ENDGRAIN_S3_URL" in found["object store"].mend
    assert "No vision worker" in found["segment queue"].problem
    assert "endgrain retry" in found["photos"].mend

    with pytest.raises(EndgrainError, match="No failed photo is named other"):
        retry_photos(bench.backend, ["other.jpg"])
    assert retry_photos(bench.backend, []) == [1]
    assert [(result["status"], result["reason"]) for result in bench.finish()] == [("done", None)]


def test_status_the_metrics_and_the_journal_say_the_same(stack, tmp_path):
    (tmp_path / "a.png").write_bytes(plain_picture(51))
    stack.run("ingest", tmp_path / "a.png", "--stage", "disc", "--wait")
    status = eventually(lambda: (status := stack.status())["backlog"] == 0 and status)
    assert (status["oldest_waiting"], status["photos_per_minute"] > 0) == (None, True)
    families = text_string_to_metric_families(urllib3.request("GET", status["metrics_url"]).data.decode())
    metrics = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    assert metrics["endgrain_photos", "done"] == status["done"]
    assert metrics["endgrain_backlog", "segment"] == 0
    for service, event in (("ingest", "overview"), ("vision", "step")):
        lines = (stack.home / f"service-logs/{service}.log").read_text().splitlines()
        assert event in {json.loads(line)["event"] for line in lines if line.startswith("{")}
    is_backed_up = (stack.home / "last-backup.json").exists()
    found = stack.json("doctor", status=0 if is_backed_up else 1)
    assert [each["check"] for each in found if not each["ok"]] == ([] if is_backed_up else ["backup"])
