"""Corrections through the real steps and the command. The rules themselves are in custody/."""

import io
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from endgrain.basics.domain import Stage
from endgrain.custody.answers.costly import store_only_faces
from endgrain.custody.corrections.amending import withdraw
from endgrain.custody.corrections.erasing import erase
from endgrain.db.tables import faces, templates
from endgrain.operations.verify import verify
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.chain import STAGES, log_photos
from endgrain.vision.template import Template
from harness import SURFACE_STAGES, eventually, logs, write_cameras


def test_a_spare_view_takes_its_withdrawn_leaders_place_and_erased_photos_keep_their_links(bench):
    backend = bench.backend
    (_, forest), (_, mill), (_, disc) = log_photos(61, 2, STAGES)
    leader = bench.send(mill, Stage.SAWMILL, "leader")
    bench.finish()
    spare = bench.send(to_jpeg(np.asarray(Image.open(io.BytesIO(mill)))), Stage.SAWMILL, "spare")
    felled = bench.send(forest, name="forest")
    bench.finish()
    assert len(bench.rows(select(faces).where(faces.c.spare_of.is_not(None)))) == 1

    withdraw(backend, [leader], "manager", "a test shot")
    found = logs(each for each in bench.finish() if not each["withdrawn"])
    assert found["spare"] == found["forest"]

    erase(backend, [leader, spare], "manager", "the driver", None)
    erase(
        backend, [felled], "manager", "the forester", lambda photo: store_only_faces(backend, photo).decode()
    )
    [left] = bench.rows(select(templates).where(templates.c.data != b""))
    assert not Template.from_bytes(bytes(left.data)).surroundings.any()
    bench.send(disc, Stage.DISC, "disc")
    assert set(logs(each for each in bench.finish() if not each["withdrawn"]).values()) == {found["forest"]}
    report = verify(backend)
    assert (report.problems, report.orphans, report.objects) == ([], [], 4)


def test_a_mill_takes_a_suppliers_load_at_a_folder_camera_and_corrects_it(stack, tmp_path):
    (_, forest), (_, mill) = log_photos(63, 1, SURFACE_STAGES)
    (tmp_path / "felled.jpg").write_bytes(forest)
    (tmp_path / "note.csv").write_text("delivery,tag,site\nE-7,501,Aspen hill")
    (tmp_path / "line").mkdir()

    def states():
        [result] = stack.json("reconcile", "e-7")
        return [(line["state"], line["origin_grade"]) for line in result["lines"]]

    stack.run("org", "add", "Aspskog")
    assert "Aspskog" in stack.run("org", "list").stdout
    assert stack.run("token", "create", "a", "--role", "supplier", "--org", "aspskog").stdout.startswith(
        "eg_"
    )
    stack.run("import", "deliveries", tmp_path / "note.csv", "--org", "Aspskog")
    stack.run(
        "ingest",
        "felled.jpg",
        "--stage",
        "forest",
        "--site",
        "Aspskog/Apsen hill",
        "--tag",
        "501",
        cwd=tmp_path,
    )
    stack.run("delivery", "unload", "E-7")
    try:
        write_cameras(stack.home, unloader={"folder": str(tmp_path / "line")})
        (tmp_path / "line/frame.jpg").write_bytes(mill)
        eventually(lambda: states() == [("other_site", "claimed")], pause=1)
    finally:
        (stack.home / "cameras.toml").unlink()
        stack.run("delivery", "stop")

    [amended] = stack.json("photo", "amend", "felled.jpg", "--site", "Aspskog/aspen hill", "--why", "a slip")
    assert (amended["site"], states()) == ("Aspskog/Aspen hill", [("matched", "claimed")])
    stack.run("photo", "withdraw", amended["id"], "--why", "in doubt")
    assert states() == [("extra", "none"), ("missing", "none")]
    stack.run("photo", "restore", "felled.jpg", "--why", "no doubt")
    stack.run("site", "rename", "Aspen hill", "Aspen ridge", "--why", "its right name")
    assert stack.json("photo", "erase", "unloader/frame.jpg", "--why", "the driver")[0]["erased"]
    assert states() == [("matched", "claimed")]
    assert "No photo is named" in stack.run("photo", "erase", "none.jpg", "--why", "w", status=1).stderr
    stack.run("audit")


@pytest.mark.parametrize("tries", [1, 2])
def test_erasing_finds_the_patches_of_a_photo_that_failed(bench, chain, monkeypatch, tries):
    [photo] = bench.send_files(chain[0], [min(chain[1])])
    monkeypatch.setattr("endgrain.vision_worker.tasks.enrol", lambda *_: 1 / 0)
    bench.backend.settings = bench.backend.settings.model_copy(update={"max_attempts": tries})
    workers = bench.workers()
    while bench.jobs():
        with suppress(ZeroDivisionError):
            bench.advance(photo, workers)
    assert len(verify(bench.backend).orphans) == 1
    erase(bench.backend, [photo], "manager", "the driver", None)
    assert list(bench.backend.store.listing()) == []
