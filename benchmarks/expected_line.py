"""How long the line waits for an expected log's answer, in a small gallery and in a large one.

The galleries are the ones that `gallery_scale.py` left in its cache. A running system gets their blocks, and
a photo, a face and a position for each end. Only the ends that the line may verify get their templates.
"""

import json
import time
from pathlib import Path
from statistics import median

import typer
from gallery_scale import ROOM, WHOLE_FACES
from homes import fresh_system
from line_under_load import client
from sqlalchemy import bindparam, text, update

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.labelled import labels_in
from endgrain.cli.output import print_json
from endgrain.db.tables import templates
from endgrain.matcher.saved import place_of
from endgrain.matcher.stored import Stored
from endgrain.matching.policy import MOST_EXPECTED
from endgrain.servers.backend import Backend
from endgrain.servers.storage import BLOCKS
from endgrain.vision.version import TEMPLATE_VERSION
from harness import User, eventually, write_cameras

PAUSE_SECONDS, WARMING_LOGS = 1, 3
RUN, EVERY = 30, 1000
"""The delivery's site has a run of so many ends in every so many, among the gallery's newest."""
FILL = """
SET LOCAL session_replication_role = replica;
INSERT INTO photos (receipt, name, stage, site, status, version)
SELECT gen_random_uuid(), n, 'forest',
       CASE WHEN n = ANY(:expected) THEN 'Ridge' ELSE 'Site ' || n / 2000 END, 'done', :version
FROM generate_series(1, :count) n;
INSERT INTO faces (photo_id, number, own_log, polygon, confidence, problems, matchable)
SELECT id, 0, 'other ' || id, '[]', 1, '[]', true FROM photos ORDER BY id;
INSERT INTO templates (version, position, face_id, data) SELECT :version, id, id, '' FROM faces;
ANALYZE
"""


def fill(backend: Backend, size: int, cache: Path) -> None:
    count, version = size - ROOM, TEMPLATE_VERSION
    with backend.database.transaction() as connection:
        expected = [each for each in range(count, 0, -1) if each % EVERY < RUN][:MOST_EXPECTED]
        connection.execute(text(FILL), {"count": count, "version": version, "expected": expected})
        whole, verified = cache / "whole", range(1, count + 1) if count <= MOST_EXPECTED else expected
        rows = [{"at": n, "data": (whole / str((n - 1) % WHOLE_FACES)).read_bytes()} for n in verified]
        connection.execute(update(templates).filter_by(version=version, position=bindparam("at")), rows)
        for file in (cache / str(size)).glob("*/*/*"):
            folder, last = backend.settings.home / "index" / file.parts[-3], file.parent.name.split("-")[0]
            place = place_of(folder, int(last), Stored(connection, version).fingerprint)
            place.mkdir(parents=True, exist_ok=True)
            (place / file.name).symlink_to(file.absolute())
            # Or the matcher would be copying its blocks to the store while it is timed.
            backend.store.write(f"{BLOCKS}{folder.name}/{place.name}/{file.name}/0", b"")


def matcher_seconds(user: User, photo_ids: set[int]) -> list[float]:
    """Of each photo's first turn."""
    lines = (user.home / "service-logs" / "matcher-1.log").read_text().splitlines()
    turns = [each for line in reversed(lines) if (each := json.loads(line)).get("event") == "step"]
    return list(
        {photo: each["seconds"] for each in turns for photo in photo_ids & {*each["photos"]}}.values()
    )


def run(trial: Path, size: int, cache: Path) -> dict[str, float]:
    labelled = labels_in(trial)
    forest = {each.log: each.path for each in labelled if each.stage is Stage.FOREST}
    arriving = [each for each in labelled if each.stage is Stage.SAWMILL and each.log in forest]
    with fresh_system() as (user, _):
        fill(backend := user.system().connect(), size, cache)
        write_cameras(user.home, infeed={})
        office, scanner = client(user, "office", "manager"), client(user, "scanner", "camera")
        office.patch(
            "/delivery", json={"name": "101", "site": "Ridge", "lots": [{"site": "Trial"}]}
        ).raise_for_status()
        files = [("files", path.read_bytes()) for path in forest.values()]
        sent = office.post("/photos", data={"stage": "forest", "site": "Trial"}, files=files).json()
        list(unfinished_counts(backend, [each["id"] for each in sent]))
        eventually(lambda: user.status()["cameras"])
        delays, traced = [], 0
        for number, photo in enumerate(arriving):
            facts = {"camera": "infeed", "number": number, "delivery": "101", "wait": 60}
            files, began = [("files", photo.path.read_bytes())], time.monotonic()
            told = scanner.post("/line/logs", data=facts, files=files).raise_for_status().json()
            delays.append(time.monotonic() - began)
            traced += told["sites"] == ["Trial"]
            time.sleep(max(0, began + PAUSE_SECONDS - time.monotonic()))
        first = max(each["id"] for each in sent) + 1
        turns = matcher_seconds(user, set(range(first + WARMING_LOGS, first + len(arriving))))
    times = {
        "answer_seconds": median(delays[WARMING_LOGS:]),
        "slowest_seconds": max(delays[WARMING_LOGS:]),
        "matcher_seconds": median(turns),
    }
    return {"logs": len(arriving), "traced": traced, **{key: round(each, 3) for key, each in times.items()}}


def main(trial: Path, cache: Path, small: int = 1000, large: int = 1_000_000) -> None:
    """`trial` has one forest photo of each log."""
    runs = {size: run(trial, size, cache) for size in (small, large)}
    ratios = {key: round(runs[large][key] / runs[small][key], 2) for key in runs[small] if "seconds" in key}
    print_json({"runs": runs, "ratios": ratios})


if __name__ == "__main__":
    typer.run(main)
