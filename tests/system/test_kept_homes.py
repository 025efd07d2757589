"""What a release has stored opens whole in this version. Never remake a kept home to make this pass."""

import json
import tarfile
from pathlib import Path

import pytest
from sqlalchemy import select

from endgrain.backlog.reprocess import count_outdated, keep_reprocessing
from endgrain.basics.domain import Stage
from endgrain.custody.answers.log_chain import chain_of
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import leaf_models, models
from endgrain.duties.own_positions import read_own_positions
from endgrain.leaf_intake.photos import leaf_results
from endgrain.leaves.model import LeafModel
from endgrain.operations.backup import restore
from endgrain.operations.verify import verify
from endgrain.paper.embedder import Embedder
from endgrain.queues.steps import Urgency
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf
from endgrain.simulate.chain import log_photos
from endgrain.vision.model_files import Model, ModelCard
from harness import Bench, logs


def holds(today, kept):
    """Today's answer may have more fields."""
    if isinstance(kept, dict):
        return all(name in today and holds(today[name], value) for name, value in kept.items())
    return (
        len(today) == len(kept) and all(map(holds, today, kept)) if isinstance(kept, list) else today == kept
    )


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("kept_homes/*")), ids=lambda path: path.name
)
def test_a_kept_home_opens_whole_and_its_logs_take_new_photos(spare_servers, archive, tmp_path):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    kept, backend = json.loads((tmp_path / "answers.json").read_text()), Backend(spare_servers)
    bench = Bench(backend)
    backend.reach()
    restore(backend, tmp_path, lambda keys, _: keys, print)
    backend.prepare()
    assert verify(backend).problems == []
    with backend.database.snapshot() as connection:
        today = {
            "custody": {log: chain_of(connection, log).model_dump(mode="json") for log in kept["custody"]}
        }
        today |= {"leaves": leaf_results(connection), "photos": bench.results()}
    assert holds(json.loads(json.dumps(today)), kept)
    read_own_positions(backend)
    assert verify(backend).problems == []
    with reading(backend.database) as connection:
        graded = [chain_of(connection, log) for log in kept["custody"]]
    assert all(chain.origin_grade == "proven" or chain.origin_reasons for chain in graded)
    assert {each["organisation"] for chain in graded for each in chain.sightings} == {"host"}
    assert not any("position_unread" in chain.origin_reasons for chain in graded)
    [leaves], [embedder] = bench.rows(select(leaf_models)), bench.rows(select(models))
    leaf_model = LeafModel.from_bytes(backend.store.get(Shelf.LEAF_MODELS, leaves.sha256))
    assert leaf_model.species == leaves.species
    stored, card = backend.store.get(Shelf.MODELS, embedder.sha256), ModelCard.model_validate(embedder.card)
    opened = Embedder.of(Model(embedder.sha256, card, lambda: stored))
    assert (card.role, opened.side, opened.whitening) == ("embedder", 224, None)

    with backend.database.snapshot() as connection:
        outdated = count_outdated(connection)
    assert outdated or not archive.name.startswith("0.1.0")
    keep_reprocessing(backend)
    assert {job.urgency for job in bench.jobs()} == ({Urgency.BULK} if outdated else set())
    bench.send(next(log_photos(51, 1, [Stage.DISC]))[1], Stage.DISC, "disc.jpg")
    assert logs(bench.finish())["disc.jpg"] == logs(kept["photos"])["forest-1.jpg"]
    assert logs(bench.results()).items() >= logs(kept["photos"]).items()
    with backend.database.snapshot() as connection:
        assert count_outdated(connection) == 0
    backend.database.engine.dispose()
