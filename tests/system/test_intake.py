import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from sqlalchemy import select

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.db.tables import photos, templates
from endgrain.imaging.decode import read_photo
from endgrain.ingest.files import files_in, stage_folders
from endgrain.ingest.intake import receive, receive_from
from endgrain.ingest.origin import Origin
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf
from harness import plain_picture


def test_the_original_is_stored_with_its_time_and_position(bench):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2026:03:04 05:06:07", Base.OffsetTimeOriginal: "-03:30"}
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (10, 30, 0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (20, 15, 0),
    }
    data = plain_picture(format="JPEG", exif=exif)
    bench.send(data, Stage.SAWMILL)
    [photo] = bench.rows(select(photos))
    assert bench.backend.store.get(Shelf.ORIGINALS, photo.sha256) == data
    assert (photo.stage, photo.status, photo.latitude, photo.longitude) == (
        "sawmill",
        "pending",
        -10.5,
        20.25,
    )
    assert (photo.captured_at, photo.utc_offset_seconds) == (datetime(2026, 3, 4, 5, 6, 7), -12600)


def test_the_same_bytes_at_the_same_moment_are_one_sighting_a_stage(bench):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda stage: bench.send(plain_picture(), stage), [Stage.FOREST, Stage.SAWMILL] * 8))
    results = bench.results()
    assert Counter(result["status"] for result in results) == {"pending": 2, "duplicate": 14}
    assert sorted(result["suspect"] for result in results if result["status"] == "pending") == [False, True]
    assert len(bench.jobs()) == 2


def test_a_duplicate_shows_the_first_ones_faces_and_a_suspect_never_links(bench, chain):
    folder, truth = chain
    data = (folder / min(truth)).read_bytes()
    for stage in (Stage.FOREST, Stage.FOREST, Stage.SAWMILL):
        bench.send(data, stage)
    first, duplicate, suspect = bench.finish()
    assert (duplicate["status"], duplicate["faces"]) == ("duplicate", first["faces"])
    assert (suspect["status"], suspect["suspect"], suspect["faces"][0]["verdict"]) == ("done", True, "review")
    assert suspect["faces"][0]["log"] not in (None, first["faces"][0]["log"])
    assert first["faces"][0]["verdict"] == "no_match"
    assert len(bench.rows(select(templates.c.position))) == 2, (
        "the suspect is searched, in case it is amended"
    )


def test_bad_files_are_recorded_with_their_reason(bench, chain, tmp_path):
    folder, truth = chain
    (tmp_path / "truncated").write_bytes((folder / min(truth)).read_bytes()[:-3000])
    (tmp_path / "not a picture").write_text("hello")
    (tmp_path / "empty").touch()
    (tmp_path / "cannot be read").symlink_to("nowhere")
    os.mkfifo(tmp_path / "not an ordinary file")
    with (tmp_path / "over the limit").open("wb") as file:
        file.truncate(10**10)
    for path in files_in(tmp_path):
        receive_from(bench.backend, partial(read_photo, path), path.name, Origin(Stage.FOREST))
    results = bench.results()
    assert len(results) == 6
    assert all(result["status"] == "rejected" and result["photo"] in result["reason"] for result in results)
    assert bench.jobs() == []


def test_nothing_is_acknowledged_while_the_store_refuses(bench):
    settings = bench.backend.settings.model_copy(update={"s3_secret_key": "wrong", "patience_seconds": 0.2})
    with pytest.raises(ServerUnavailable, match="object store"):
        receive(Backend(settings), plain_picture(), "a.png", Origin(Stage.FOREST))
    assert bench.results() == []


def test_a_commit_whose_answer_is_lost_counts_once(bench, monkeypatch):
    transaction = bench.backend.database.transaction

    @contextmanager
    def loses_the_answer():
        monkeypatch.undo()
        with transaction() as connection:
            yield connection
        raise ServerUnavailable("the connection broke after the commit")

    monkeypatch.setattr(bench.backend.database, "transaction", loses_the_answer)
    bench.send(plain_picture())
    assert [result["status"] for result in bench.results()] == ["pending"]


def test_folders_are_walked_as_a_file_manager_shows_them(tmp_path):
    visible = ["Forest/a.jpg", "Forest/day 2/b.JPG", "SAWMILL/c.jpg"]
    hidden = ["Forest/.DS_Store", "Forest/Thumbs.db", "Forest/.cache/d.jpg", "SAWMILL/._c.jpg", "truth.csv"]
    for name in visible + hidden:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Forest/day 2/circle").symlink_to(tmp_path / "Forest")
    folders, others = stage_folders(tmp_path)
    assert [stage for stage, _ in folders] == [Stage.FOREST, Stage.SAWMILL]
    assert [str(file.relative_to(tmp_path)) for _, folder in folders for file in files_in(folder)] == visible
    assert others == [tmp_path / "truth.csv"]
    with pytest.raises(EndgrainError, match="no folder named forest"):
        stage_folders(tmp_path / "Forest")
