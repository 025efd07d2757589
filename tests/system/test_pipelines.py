"""Putting another pipeline in service, through the real steps and pgvector."""

import io

import numpy as np
import pytest
import torch
from PIL import Image
from sqlalchemy import select, text

from endgrain.backlog.reprocess import queue_outdated
from endgrain.basics.domain import PipelineName
from endgrain.custody.answers.pictures import link_picture
from endgrain.db.embeddings import make_searchable, nearest
from endgrain.db.tables import findings, models, setups
from endgrain.operations.references import referenced_keys
from endgrain.paper.mask_rcnn import MaskSegmenter
from endgrain.paper.networks import network_of
from endgrain.simulate.chain import write_chain
from endgrain.training.fitting import save_weights
from endgrain.vision.model_files import EmbedderNetwork, ModelCard, ModelKind
from endgrain.vision.segmenter.search import SHIPPED_SEGMENTER
from harness import SURFACE_STAGES, groups, logs


@pytest.fixture
def paper_models(tmp_path, monkeypatch):
    """An untrained SqueezeNet in the form of 0.1.0, which knows a picture only when it is the very same.

    A Mask R-CNN that finds faces takes an hour to train, so the shipped segmenter draws its outlines.
    """
    monkeypatch.setattr(MaskSegmenter, "__init__", lambda self, model: None)
    monkeypatch.setattr(MaskSegmenter, "outlines", staticmethod(SHIPPED_SEGMENTER.outlines))
    torch.manual_seed(0)
    only_the_same = {"tails": {"embedding": {"start": 17.5, "rarity": 1, "decade": 0.1}}, "pairs": 1}
    for role in ModelKind:
        card = ModelCard(
            pipeline="paper", role=role, side=224, start="", data={}, seed=0, calibration=only_the_same
        )
        save_weights(network_of(EmbedderNetwork.SQUEEZENET), tmp_path / card.file_name, card)
    return tmp_path


def test_the_paper_pipeline_links_logs_as_it_ships_and_none_wrongly(bench, tmp_path):
    truth = write_chain(tmp_path, logs=7, seed=11, stages=SURFACE_STAGES)  # three carry the same label
    bench.start_with(pipeline=PipelineName.PAPER)
    bench.send_files(tmp_path, sorted(truth))
    linked = {group for group in groups(logs(bench.finish())) if len(group) > 1}
    assert linked <= groups(truth)
    assert len(linked) >= 4  # of 6
    [shipped], links = bench.rows(select(models)), bench.rows(select(findings))
    assert {link.version for link in links} == {shipped.version}
    assert all(link.measures["squared_distance"] <= shipped.card["accepts"] for link in links)
    with bench.backend.database.connect() as connection:
        picture = link_picture(
            connection, bench.backend.store, links[0].first_face_id, links[0].second_face_id
        )
    assert Image.open(io.BytesIO(picture)).width > 2000


def test_running_workers_follow_the_pipeline_there_and_back(bench, chain, paper_models):
    folder, truth = chain
    names = sorted(name for name, log in truth.items() if log == "log-0001")
    bench.send_files(folder, names)
    bench.send((folder / names[0]).read_bytes() + b"\0", name="copy.jpg")
    assert len(groups(logs(bench.finish()))) == 1

    for _ in range(2):
        bench.start_with(pipeline=PipelineName.PAPER, models=paper_models)
    bench.start_with()
    bench.start_with(pipeline=PipelineName.PAPER)
    assert [row.pipeline for row in bench.rows(select(setups))] == ["paper"]
    for path in paper_models.glob("*.safetensors"):
        path.unlink()  # from here on they come from storage
    assert sum(map(len, queue_outdated(bench.backend))) == 3
    assert groups(logs(bench.finish())) == {frozenset([names[0], "copy.jpg"]), frozenset([names[1]])}
    [link] = bench.rows(select(findings).where(findings.c.basis == "embedding"))
    assert link.version in {row.version for row in bench.rows(select(models))}
    with bench.backend.database.connect() as connection:
        picture = link_picture(connection, bench.backend.store, link.first_face_id, link.second_face_id)
        assert sum(key.startswith("models/") for key in referenced_keys(connection)) == 2
    assert Image.open(io.BytesIO(picture)).width > 2000

    bench.start_with(pipeline=PipelineName.DEFAULT)
    assert sum(map(len, queue_outdated(bench.backend))) == 3
    assert len(groups(logs(bench.finish()))) == 1


def test_pgvector_finds_the_nearest_even_when_nearly_all_are_filtered_out(bench):
    vectors = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)
    with bench.backend.database.transaction() as connection:
        connection.execute(text("ALTER TABLE templates DROP CONSTRAINT templates_face_id_fkey"))
        make_searchable(connection, 8)
        connection.execute(
            text("INSERT INTO templates VALUES ('v', :position, :position, '', :vector)"),
            [{"position": position, "vector": vector.tolist()} for position, vector in enumerate(vectors)],
        )
        for scan in ("seqscan", "bitmapscan", "sort"):
            connection.execute(text(f"SET LOCAL enable_{scan} = off"))
        found = nearest(connection, "v", vectors[-1].tolist(), range(2, 9), (), most=25)
        others = nearest(connection, "v", vectors[-1].tolist(), range(2, 9), (3, 4), most=25)
    assert list(others) == [each for each in found if each not in (3, 4)]
    assert list(found) == list(2 + np.linalg.norm(vectors[2:9] - vectors[-1], axis=1).argsort())
