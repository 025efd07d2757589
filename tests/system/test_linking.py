"""Real photos through the real steps, in orders that the test chooses."""

import io
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from sqlalchemy import select, update

from endgrain.backlog.reprocess import count_outdated, queue_outdated
from endgrain.basics.domain import Stage
from endgrain.custody.answers.log_chain import chain_of
from endgrain.custody.linking.calibrations import current_calibration, save_calibration
from endgrain.custody.linking.regroup import regroup
from endgrain.db.locks import hold
from endgrain.db.tables import decisions, faces, findings, templates
from endgrain.matcher import linking
from endgrain.matching.calibration import SHIPPED, Tail
from endgrain.queues.steps import Lane, Step
from endgrain.simulate.chain import empty_scene
from endgrain.vision import version
from endgrain.vision_worker import storing
from endgrain.vision_worker.successors import pair_faces
from endgrain.workers.attempt import attempt
from harness import groups, logs


def pair_of(truth, log="log-0000"):
    """A log's forest photo and its sawmill photo."""
    return sorted(photo for photo in truth if truth[photo] == log)


def resolve(bench, log_id):
    with bench.backend.database.snapshot() as connection:
        return chain_of(connection, log_id).model_dump(mode="json")


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_arrival_and_of_work_gives_the_true_logs(bench, chain, seed):
    folder, truth = chain
    bench.send_files(folder, random.Random(seed).sample(sorted(truth), len(truth)))
    results = bench.finish(seed)
    assert groups(logs(results)) == groups(truth)
    assert {result["faces"][0]["verdict"] for result in results} == {"match"}
    assert sorted(bench.rows(select(templates.c.position))) == [(n + 1,) for n in range(len(truth))]


def test_photos_enrolled_and_matched_at_the_same_moment_find_each_other(bench, chain, monkeypatch):
    folder, truth = chain
    bench.send_files(folder, pair_of(truth))
    together = threading.Barrier(2)
    for module in (storing, linking):
        monkeypatch.setattr(module, "hold", lambda *lock: (together.wait(30), hold(*lock)))

    def all_steps(workers):
        for step in (Step.SEGMENT, Step.MATCH):
            together.wait(30)
            attempt(bench.backend, Lane(step), workers[step])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(all_steps, [bench.workers(), bench.workers()]))
    assert len(set(logs(bench.results()).values())) == 1


def test_ids_resolve_after_a_merge_and_stay_with_their_first_face_after_a_split(bench, chain):
    folder, truth = chain
    forest, sawmill = pair_of(truth)
    bench.send_files(folder, [sawmill])
    [alone] = bench.finish()[0]["faces"]
    assert (alone["verdict"], type(alone["score"])) == ("no_match", float)

    bench.send_files(folder, [forest])
    assert logs(bench.finish()) == {sawmill: alone["log"], forest: alone["log"]}
    history = bench.rows(select(decisions.c.verdict).where(decisions.c.face_id == 1).order_by(decisions.c.id))
    assert history == [("no_match",), ("match",)]
    for (log_id,) in bench.rows(select(faces.c.own_log)):
        found = resolve(bench, log_id)
        assert (found["log"], [each["photo"] for each in found["sightings"]]) == (
            alone["log"],
            [forest, sawmill],
        )

    with bench.backend.database.transaction() as connection:
        connection.execute(update(findings).values(verdict="review"))
        regroup(connection, [2])
    after = logs(bench.results())
    assert after[sawmill] == alone["log"] != after[forest]
    assert [each["photo"] for each in resolve(bench, after[forest])["candidates"]] == [sawmill]


def test_two_faces_of_one_photo_are_never_one_log(bench, chain):
    folder, truth = chain
    face, twice = Image.open(folder / pair_of(truth)[1]), io.BytesIO()
    both = Image.new("RGB", (2 * face.width, face.height))
    both.paste(face), both.paste(face, (face.width, 0))
    both.save(twice, "JPEG", quality=95)
    bench.send(twice.getvalue(), Stage.SAWMILL)
    bench.send_files(folder, pair_of(truth)[:1])
    found = [face["log"] for face in bench.finish()[0]["faces"] if face["log"]]
    assert len(found) == len(set(found)) == 2


def test_a_photo_without_a_log_is_done_with_no_faces(bench):
    bench.send(empty_scene(0))
    assert [(result["status"], result["faces"]) for result in bench.finish()] == [("done", [])]


def test_reprocessing_keeps_logs_whole_and_compares_a_newcomer_with_everything(bench, chain, monkeypatch):
    folder, truth = chain
    forest, newcomer = pair_of(truth, "log-0001")
    caught_midway, its_sawmill = pair_of(truth, "log-0002")
    bench.send_files(folder, [*pair_of(truth), forest, its_sawmill])
    before = logs(bench.finish())
    del before[forest]  # it will join a log that has been received, and that one keeps its id
    [midway_id] = bench.send_files(folder, [caught_midway])
    bench.advance(midway_id)

    monkeypatch.setattr(version, "TEMPLATE_VERSION", "next")
    bench.send_files(folder, [newcomer])
    assert bench.finish()[-1]["faces"][0]["verdict"] == "no_match", "versions must not be compared"
    shown = logs(bench.results())
    assert sum(map(len, queue_outdated(bench.backend))) == 4
    for _ in bench.stepwise(seed=1):
        assert logs(bench.results()).items() >= before.items()

    after = logs(bench.results())
    assert groups(after) == groups(truth)
    assert after[forest] == shown[newcomer]
    assert all(resolve(bench, log)["log"] == after[photo] for photo, log in shown.items())
    assert {link["version"] for log in after.values() for link in resolve(bench, log)["links"]} == {"next"}
    assert len(bench.rows(select(faces.c.id))) == len(truth)
    with bench.backend.database.connect() as connection:
        assert count_outdated(connection) == 0


def test_a_face_that_a_new_model_does_not_find_leaves_its_log_which_keeps_its_id(bench, chain, monkeypatch):
    folder, truth = chain
    forest, sawmill = pair_of(truth)
    bench.send_files(folder, [forest, sawmill])
    log_id = logs(bench.finish())[forest]
    with bench.backend.database.transaction() as connection:
        connection.execute(update(faces).where(faces.c.id == 1).values(polygon=[[0, 0], [9, 0], [0, 9]]))
    monkeypatch.setattr(version, "TEMPLATE_VERSION", "next")
    list(queue_outdated(bench.backend))
    results = bench.finish()
    assert [len(result["faces"]) for result in results] == [1, 1]
    assert set(logs(results).values()) == {log_id}
    assert sorted((each["face"], each["verdict"]) for each in resolve(bench, log_id)["sightings"]) == [
        (2, "match"),
        (3, "match"),
    ]


def test_faces_are_recognised_one_to_one_by_their_overlap():
    def square(left):
        return [[left, 0], [left + 100, 0], [left + 100, 100], [left, 100]]

    known = {7: square(0), 8: square(200), 9: square(400)}
    assert pair_faces(known, [square(205), square(20), square(5), square(470)]) == {0: 8, 2: 7}


def test_a_running_matcher_uses_a_new_calibration_of_its_own_version(bench, chain):
    folder, truth = chain
    sceptical = SHIPPED.model_copy(
        update={"tails": dict.fromkeys(SHIPPED.tails, Tail(start=1e6, rarity=1, decade=1))}
    )
    bench.send_files(folder, pair_of(truth))
    for _ in bench.stepwise():
        if [job.photo_id for job in bench.jobs()] == [2]:
            with bench.backend.database.transaction() as connection:
                save_calibration(connection, version.TEMPLATE_VERSION, sceptical)
    assert [result["faces"][0]["verdict"] for result in bench.results()] == ["no_match", "no_match"]
    with bench.backend.database.connect() as connection:
        assert current_calibration(connection, version.TEMPLATE_VERSION) == sceptical
        assert current_calibration(connection, "next") is None
