"""Leaves through their queue."""

import pytest
from sqlalchemy import select

from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import faces
from endgrain.leaf_intake.photos import leaf_results, receive_leaf, store_model
from endgrain.leaf_worker.models import Models
from endgrain.leaf_worker.tasks import LeafNamer
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import Recipe
from endgrain.queues.leaf_models import NoLeafModel
from endgrain.simulate.leaves import write_leaves
from endgrain.vision import runtime


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """Two models, a leaf that they know and one that they do not."""
    folder, known, unknown = write_leaves(tmp_path_factory.mktemp("leaves"), seed=1, photos=9)
    runtime.configure("cpu", 1)
    backbone = backbone_for(Recipe("mobilenet"))
    specimens = [read_specimen(folder, path, backbone.observe) for path in sorted(folder.glob("*/*"))]
    return [LeafModel.train(backbone, some) for some in (specimens, specimens[1:])], known, unknown


def test_the_worker_answers_with_whichever_model_is_active(stack, taught, tmp_path):
    models, known, unknown = taught
    for number, model in enumerate(models):
        (tmp_path / str(number)).write_bytes(model.to_bytes())
    (tmp_path / "notes.txt").write_text("hello")
    worker = stack.pids()["leaf"]
    stack.run("leaf", "activate", tmp_path / "0")
    *answers, refused = stack.json(
        "leaf", "classify", known, unknown, tmp_path / "notes.txt", "--site", "Ridge"
    )
    direct = models[0].classify([known.read_bytes(), unknown.read_bytes()])
    assert [each["species"] for each in answers] == [each.species for each in direct] != [None, None]
    assert {(each["version"], each["site"]) for each in answers} == {(models[0].version, "Ridge")}
    assert (refused["status"], refused["species"]) == ("rejected", None)

    stack.run("leaf", "activate", tmp_path / "1")
    assert stack.json("leaf", "classify", known)[0]["version"] == models[1].version
    assert stack.json("leaf", "results", "--site", "Ridge") == [*answers, refused]
    stack.run("leaf", "activate", models[0].version)
    assert stack.json("leaf", "models")[0]["version"] == models[0].version
    assert stack.pids()["leaf"] == worker


def test_a_leaf_needs_a_model_and_follows_its_log_through_a_merge(bench, chain, taught):
    (model, _), known, _ = taught
    with pytest.raises(NoLeafModel, match="leaf train"):
        receive_leaf(bench.backend, known.read_bytes(), "leaf.jpg")
    with pytest.raises(EndgrainError, match="not a leaf model"):
        store_model(bench.backend, b"something else")
    store_model(bench.backend, model.to_bytes())
    with pytest.raises(EndgrainError, match="no log"):
        receive_leaf(bench.backend, known.read_bytes(), "leaf.jpg", log="L-00000000")
    assert bench.results() == []

    folder, truth = chain
    bench.send_files(folder, [photo for photo in truth if truth[photo] == "log-0000"])
    log = bench.finish()[0]["faces"][0]["log"]
    [merged_away] = {own for (own,) in bench.rows(select(faces.c.own_log))} - {log}
    leaf_id = receive_leaf(bench.backend, known.read_bytes(), "leaf.jpg", log=merged_away.lower())
    bench.attempt(leaf_id, LeafNamer(bench.backend, Models(bench.backend)).name)
    with bench.backend.database.connect() as connection:
        [result] = leaf_results(connection, log=log)
        assert leaf_results(connection, log="L-00000000") == []
    assert (result["status"], result["log"], result["version"]) == ("done", log, model.version)
