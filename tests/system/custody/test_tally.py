"""Outcomes, counts and sizes on real servers, with the test giving the faces in place of the models."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from endgrain.basics.domain import PhotoStatus, QualityProblem, Stage
from endgrain.custody.answers.measuring import diameters_of
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.linking.names import face_numbered
from endgrain.db.tables import photos
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.queues import jobs
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, felled_logs
from endgrain.vision_worker.storing import ReadPhoto, record_faces

TOO_SMALL = QualityProblem("too_small", 50, 90, "move closer", blocking=True)


def test_only_a_match_with_a_forest_photo_is_traced(desk):
    def note(face):
        [photo] = desk.ask(photos_numbered, [desk.ask(face_numbered, face).row.photo_id])
        return photo.faces[0].note

    felled = [desk.see("forest", site="Ridge") for _ in range(4)]
    assert note(felled[0]) == "recorded at Ridge"
    first = desk.see("sawmill")
    second = desk.see("sawmill", like=[first])
    assert [note(first), note(second)] == ["no known origin"] * 2
    traced = desk.see("sawmill", like=[felled[0]])
    assert [note(traced), note(desk.see("disc", like=[traced]))] == ["traced to Ridge"] * 2
    doubted = desk.see("sawmill", maybe=[felled[1]])
    assert note(doubted) == "in review"
    desk.rule("confirm", doubted)
    assert note(doubted) == "origin by record: Ridge"
    copy = desk.see("sawmill", like=[felled[2]], copy=1)
    assert note(copy) == "flagged: photo sent for two stages"
    desk.rule("dismiss", copy, flag="reused_photo")
    assert note(copy) == "in review"
    desk.rule("confirm", copy)
    assert (note(copy), desk.story(copy).origin_grade) == ("origin by record: Ridge", "recorded")


@pytest.fixture(scope="module")
def pile():
    rng = np.random.default_rng(8)
    pile = Pile(rng, felled_logs(rng, rng.uniform(160, 360, 30), side=64), width=2200)
    pile.add_marker(rng, np.array([1100, -pile.height / 2, 0]))
    return pile


def send(desk, pile, yaw, **claims):
    """A photo of the pile in which every face is too small to identify."""
    from endgrain.vision.faces import Face

    camera = pile.camera((1200, 900), yaw, fill=0.7)
    data = to_jpeg(pile.photograph(np.random.default_rng(0), camera))
    photo_id = receive(desk.backend, data, f"<b>{yaw}.jpg", Origin(Stage.SAWMILL, **claims))
    with desk.database.transaction() as connection:
        photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
        if not photo.duplicate_of:
            found = [Face(polygon, 1.0, (TOO_SMALL,), None) for polygon in pile.outlines(camera)]
            diameters = diameters_of(photo, [face.polygon for face in found], data, None)
            record_faces(connection, [ReadPhoto(photo, found, diameters, {})], "any")
            jobs.finish(connection, [photo_id], PhotoStatus.DONE)
    return photo_id


def test_a_load_is_counted_once_measured_and_held_against_its_papers(desk, client, pile):
    def tally():
        return manager.get("/api/tally", params={"delivery": "D"}).json()

    manager = client("manager")
    manager.patch("/api/delivery", json={"name": "D", "log_count": 28})
    assert (tally()["count"], tally()["agrees"]) == (0, None)
    first, _, again = (send(desk, pile, yaw, delivery="D") for yaw in (0, 15, 0))
    assert tally()["sentence"] == "0 of 30 traced; move closer to these 30"
    assert tally()["count_sentence"] == "30 logs in 2 photos; the papers say 28, so the photos show 2 more."
    assert (tally()["agrees"], tally()["sizes"]["volume_m3"]) == (False, None)
    manager.patch("/api/delivery", json={"name": "D", "log_count": 30})
    assert tally()["agrees"] is True

    path, true = (
        f"/api/photos/{again}/dimensions",
        sum(np.pi / 4 * (log.diameter / 1000) ** 2 * 5 for log in pile.logs),
    )
    assert manager.patch(path, json={"log_length_m": 5}).json()["photos"][0]["scaled_by"] == "marker"
    assert tally()["sizes"]["volume_m3"] == pytest.approx(true, rel=0.06)
    before, known = tally(), {"x1": 0, "y1": 0, "x2": 500, "y2": 0, "millimetres": 1000}
    for wrong, status in (
        ({"known_length": known | {"x2": 5000}}, 400),
        ({"known_length": known | {"x2": 1}}, 422),
        ({"known_length": known, "millimetres_per_pixel": 1}, 422),
        ({"log_length_m": 420}, 422),
    ):
        assert manager.patch(path, json=wrong).status_code == status
    assert tally() == before
    manager.patch(path, json={"known_length": known})
    held = manager.patch(path, json={"millimetres_per_pixel": 2}).json()["dimensions"][str(first)]
    assert (held["known_length"], held["millimetres_per_pixel"], held["log_length_m"]) == (None, 2, 5)
    assert manager.get("/api/audit").json()["problems"] == []

    dossier = zipfile.ZipFile(io.BytesIO(manager.get("/api/dossier", params={"delivery": "D"}).content))
    folders = [name.split("/")[0] for name in dossier.namelist()]
    assert (folders.count("answers"), folders.count("originals")) == (2, 2)
    assert json.loads(dossier.read("dossier.json"))["tally"] == tally()
    assert Image.open(io.BytesIO(manager.get(f"/api/photos/{first}/answer?side=800").content)).width == 800
    face = tally()["photos"][0]["faces"][3]
    x, y = np.mean(face["polygon"], axis=0).astype(int)
    place = Image.open(io.BytesIO(manager.get(f"/api/faces/{face['face']}/place?side=1200").content))
    assert (
        np.array(place)[y - 15 : y + 15, x - 15 : x + 15].min(axis=2) > 245
    ).sum() > 100  # its white badge
    for text in (
        dossier.read("report.html").decode(),
        manager.get("/delivery?name=D").text,
        manager.get(f"/photos/{first}").text,
    ):
        assert "move closer to these 30" in text
        assert "&lt;b&gt;0.jpg" in text


def test_a_count_that_is_not_sure_is_never_held_against_the_papers(desk, client, pile):
    manager = client("manager")
    manager.patch("/api/delivery", json={"name": "D", "log_count": 40})
    send(desk, pile, 0, delivery="D")
    other = Pile(np.random.default_rng(0), pile.logs[::-1], width=2200)
    send(desk, other, 1, delivery="D")
    found = manager.get("/api/tally", params={"delivery": "D"}).json()
    assert (found["at_least"], found["count"], found["agrees"]) == (30, 60, None)
    pending = receive(desk.backend, desk.picture(), "late.png", Origin(Stage.SAWMILL, delivery="D"))
    assert manager.patch(f"/api/photos/{pending}/dimensions", json={"log_length_m": 4}).status_code == 409
    assert (
        manager.get(f"/photos/{pending}").status_code
        == manager.get(f"/api/photos/{pending}/answer").status_code
        == 200
    )
    assert manager.get("/api/tally").status_code == 422
