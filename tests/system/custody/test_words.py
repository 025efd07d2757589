"""Results, refusals and files in the user's words."""

import io
import re
from datetime import date
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from endgrain.basics.domain import PhotoStatus, QualityProblem, Stage
from endgrain.cli.custody.log_views import show_chains
from endgrain.cli.output import console
from endgrain.cli.result_views import show_results
from endgrain.cli.tables import print_table
from endgrain.custody.answers.results import photo_results
from endgrain.custody.linking.regroup import regroup
from endgrain.db.tables import faces, photos
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.queues import jobs
from endgrain.servers.storage import Shelf
from trade import NORTH, answer

BLURRED = QualityProblem("blurred", 0.12, 0.3, "focus", blocking=True)
SLIVER = QualityProblem("cut_off", 0.5, 0.25, "step back", blocking=True)
DARK = QualityProblem("dark", 9, 20, "add light", blocking=False)


def send(desk, *problems, **claims) -> int:
    """A forest photo with a face for each of the `problems`. None is a good one."""
    from endgrain.vision.faces import Face
    from endgrain.vision_worker.storing import ReadPhoto, record_faces

    photo_id, patch = receive(desk.backend, desk.picture(), "a.png", Origin(Stage.FOREST, **claims)), b"patch"
    desk.backend.store.put(Shelf.PATCHES, patch)
    found = [
        Face(
            [[0, 0], [40, 0], [40, 40]],
            1.0,
            (each,) if each else (),
            None if each and each.blocking else patch,
        )
        for each in problems
    ]
    with desk.database.transaction() as connection:
        photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
        record_faces(connection, [ReadPhoto(photo, found, None, {patch: b"template"})], "any")
        connection.execute(faces.update().values(searched_version="any"))
        regroup(connection, connection.scalars(select(faces.c.id).where(faces.c.matchable)).all())
        jobs.finish(connection, [photo_id], PhotoStatus.DONE)
    return photo_id


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(console, "width", 80)


def test_a_poor_photo_says_why_everywhere_and_is_listed_until_it_is_retaken(desk, client, capsys, narrow):
    def retakes():
        return [photo["id"] for photo in answer(manager.get("/api/photos?retake=true"))["items"]]

    manager = client("manager")
    beside, empty = send(desk, BLURRED, None, site="Ridge", tag="7"), send(desk)
    send(desk, DARK, SLIVER)
    assert retakes() == [empty, beside]
    assert "2 in the last week" in manager.get("/photos?retake=true").text
    show_results(desk.ask(lambda connection: list(photo_results(connection))), as_json=False)
    for shown in (manager.get("/photos").text, " ".join(capsys.readouterr().out.split())):
        for words in (
            "retake, because it is blurred",
            "recorded at Ridge",
            "It is dark",
            "no log end was found",
        ):
            assert words in shown
        assert not re.search(r"no.match|limit 0", shown)
    assert "<h1>1 of 2 recorded; retake this one" in manager.get(f"/photos/{beside}").text
    again = send(desk, BLURRED, site="Ridge", tag="7")
    assert retakes() == [again, empty, beside]
    send(desk, None, site="Ridge", tag="7")
    assert retakes() == [empty]


def test_only_a_proven_origin_is_green(trade):
    def greens(photo):
        paths = (f"/photos/{photo}", f"/logs/{trade.face(photo)['log']}", f"/delivery?name=D{photo}")
        pages = [bool(re.search(r'class="[^"]*\bgood\b', trade.mill.get(path).text)) for path in paths]
        picture = Image.open(io.BytesIO(trade.mill.get(f"/api/photos/{photo}/answer?side=640").content))
        return [*pages, (np.abs(np.array(picture, int) - (0, 158, 115)).max(axis=2) < 20).any()]

    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "proven", NORTH, site="Ridge")
    trade.send(trade.north, "forest", "claimed", site="Ridge")
    trade.send(trade.mill, "sawmill", "stray")
    for number, log in enumerate(("proven", "claimed", "stray"), start=4):
        trade.declare(trade.mill, f"D{number}", site="Nordskog/Ridge")
        assert greens(trade.send(trade.mill, "sawmill", log, delivery=f"D{number}")) == [log == "proven"] * 4


def test_without_scripts_a_refusal_is_a_page_in_plain_words(desk, client):
    manager, link = client("manager"), {"Accept": "text/html,application/xhtml+xml,*/*"}
    refused = manager.post("/tag", data={"tag": "x" * 201, "length_cm": "long"})
    assert refused.status_code == 422
    assert "Tag: Use at most 200 characters." in refused.text
    assert "Length cm: Give a number." in refused.text
    assert "Choose a file." in manager.post("/find", data={"file": "x"}).text
    dropped = client().post("/photos", headers={"Referer": "http://testserver/photos"}).text
    assert ("nothing was sent or saved" in dropped, 'name="back" value="/photos"' in dropped) == (True, True)
    assert "Your token" in client().get("/api/dossier", headers=link).text
    assert "detail" in manager.get("/api/dossier", headers=link).json()


@pytest.mark.parametrize(
    ("typed", "declared"),
    [
        ("A1\n\nA2\tridge\t", [("A1", None), ("A2", "Ridge")]),
        ("Volym;Tag;Site\n0,5;A1;Ridge", [("A1", "Ridge")]),
        *((typed, []) for typed in ("A1\tGran", "A1\tRidge\t0,45", "A1;0,45", "Tag\tVolume\nA1\tmuch")),
    ],
)
def test_a_pasted_column_never_makes_a_site(desk, client, typed, declared):
    manager = client("manager")
    manager.patch("/api/site", json={"name": "Ridge"}), manager.patch("/api/delivery", json={"name": "D"})
    assert manager.post("/delivery", data={"name": "D", "declared": typed}).status_code == (
        303 if declared else 422
    )
    assert [(line.tag, line.site) for line in desk.reconciled("D").delivery.declared or ()] == declared
    assert len(answer(manager.get("/api/sites"))["items"]) == 1


def test_the_history_is_filtered_within_what_one_may_see_and_its_links_lead_somewhere(trade):
    def subjects(who, /, **wanted):
        return {entry["subject"] for entry in answer(who.get("/api/history", params=wanted))["items"]}

    trade.site(trade.north, "Ridge", NORTH)
    log = trade.face(trade.send(trade.north, "forest", "one", NORTH, site="Ridge"))["log"]
    trade.send(trade.mill, "sawmill", "one")
    assert subjects(trade.mill, about=log) == {"photos", "outcomes", "faces", "findings", "decisions"}
    assert subjects(trade.north, about="ridge") == subjects(trade.mill, about="Ridge") == {"sites"}
    assert subjects(trade.mill, who="Norther", topic="photos", since="2020-01-01") == {"photos"}
    for wanted in ({"about": log}, {"about": "Nordskog/Ridge"}, {"photo": 1}, {"who": "norther"}):
        assert subjects(trade.south, **wanted) == set()
    assert subjects(trade.mill, until="2020-01-01") == set()
    for who in (trade.mill, trade.north):
        links = set(re.findall(r'<td data-label="What"><a href="(.*?)"', who.get("/history").text))
        assert (len(links) >= 3, {who.get(link).status_code for link in links}) == (True, {200})


def test_a_download_is_named_for_what_it_holds(desk, client):
    def name(path, **asked):
        header = auditor.get(path, params=asked).headers["Content-Disposition"]
        assert re.fullmatch(r"""\w+; filename="[\w.-]+"; filename\*=UTF-8''[\w%.-]+""", header, re.ASCII)
        return unquote(header.rpartition("'")[2]).replace(str(date.today()), "today")

    auditor, load = client("auditor"), '../Å "7"; 木'
    desk.see("sawmill", delivery=load, name="line/IMG 12.png")
    assert name("/api/dossier", delivery=load) == "dossier-Å-7-木-today.zip"
    assert (
        name("/api/exports/csv", flagged=True, since="2026-01-31")
        == "sightings-from-2026-01-31-flagged-today.csv"
    )
    assert name("/api/totals.xlsx", by="site", delivery=load) == "totals-by-site-Å-7-木-today.xlsx"
    assert name("/api/photos/1/original") == "photo-1-sawmill-IMG-12.png"


def test_a_table_fits_80_columns_with_every_word_whole_and_measures_need_verbose(desk, capsys, narrow):
    rng = np.random.default_rng(0)
    for _ in range(50):
        shapes = rng.integers(1, (4, 30), (rng.integers(1, 9), 2))
        rows = [["x", *(" ".join(["w" * length] * count) for count, length in shapes)] for _ in range(2)]
        print_table(["A heading"] * len(rows[0]), rows)
        shown = capsys.readouterr().out
        assert max(map(len, shown.splitlines())) <= 80
        assert sorted(re.findall("w+", shown)) == sorted(re.findall("w+", str(rows)))
    story = desk.story(desk.see("sawmill", [desk.see("forest")]))
    for verbose in (False, True):
        show_chains([story], verbose)
        assert ("copy 0" in capsys.readouterr().out) == verbose
