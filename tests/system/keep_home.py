"""Keeps a small home of this version, which every later one must open. Run it once for each release."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from endgrain.paper.networks import network_of
from endgrain.simulate.chain import log_photos
from endgrain.simulate.leaves import write_leaves
from endgrain.training.fitting import save_weights
from endgrain.vision.model_files import EmbedderNetwork, ModelCard, ModelKind, read_model
from harness import SURFACE_STAGES, User

KEPT = Path(__file__).with_name("kept_homes")
SEED = 51


def fill(user: User, scratch: Path) -> list[str]:
    """Returns the logs' ids."""
    (scratch / "sites.csv").write_text(
        "site,supplier,country,latitude,longitude\nRidge,Simulated,SE,60.1,15.2\n"
    )
    user.run("import", "sites", scratch / "sites.csv", "--who", "fixture")
    claims = (("--site", "Ridge"), ("--delivery", "D-1"))
    for number in (1, 2):
        for (stage, jpeg), claim in zip(log_photos(SEED, number, SURFACE_STAGES), claims, strict=True):
            (scratch / f"{stage}-{number}.jpg").write_bytes(jpeg)
            user.run("ingest", f"{stage}-{number}.jpg", "--stage", stage, *claim, "--wait", cwd=scratch)
    species, leaf, _ = write_leaves(scratch / "leaves", SEED, photos=8)
    user.run("leaf", "train", species, "--backbone", "mobilenet")
    user.run("leaf", "classify", leaf.name, "--site", "Ridge", cwd=leaf.parent)
    card = ModelCard(pipeline="paper", role=ModelKind.EMBEDDER, side=224, start="scratch", data={}, seed=0)
    save_weights(network_of(EmbedderNetwork.SQUEEZENET), scratch / card.file_name, card)
    backend = user.system().connect()
    with backend.database.transaction() as connection:
        backend.in_service.register(connection, read_model(scratch / card.file_name))
    return sorted({face["log"] for result in user.json("photos") for face in result["faces"]})


with tempfile.TemporaryDirectory() as folder:
    scratch, user = Path(folder), User(Path(folder, "home"), vision_workers=1)
    try:
        user.run("up", "--detach")
        logs = fill(user, scratch)
        user.run("backup", scratch / "backup")
        answers = {
            "photos": user.json("photos"),
            "custody": {log: user.json("custody", log)[0] for log in logs},
            "leaves": user.json("leaf", "results"),
        }
    finally:
        user.run("down")
    (scratch / "backup" / "answers.json").write_text(json.dumps(answers))
    shutil.make_archive(str(KEPT / version("endgrain")), "xztar", scratch / "backup")
