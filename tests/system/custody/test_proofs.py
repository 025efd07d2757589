import csv
import hashlib
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from endgrain.custody.answers.search import LogFilter
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.words import Format
from endgrain.custody.history.audit import audit, verify_history
from endgrain.custody.proof.dossier.packing import write_dossier
from endgrain.custody.proof.dossier.seal import signer_of
from endgrain.custody.proof.exporting import export

PLOT = {"type": "Polygon", "coordinates": [[[15, 60], [15, 60.005], [15.01, 60.005], [15.01, 60]]]}


@pytest.fixture
def mill(desk):
    """A log whose mill photo came first, with a disc, a decision and two children."""
    feature = {
        "type": "Feature",
        "geometry": PLOT,
        "properties": {"name": "Åsen 1/2", "supplier": "S", "country": "se"},
    }
    desk.load("sites", json.dumps(feature), "plot.geojson")
    desk.load("logs", "tag,parent,cut at\nT 1,T,2026-03-09T08:00+01:00\nT 2,T,")
    forest = desk.see(
        "forest",
        site="Åsen 1/2",
        tag="T",
        taken_at=datetime(2026, 3, 1, 9),
        latitude=60.001,
        longitude=15.001,
    )
    mill = desk.see(
        "sawmill", maybe=[forest], delivery="D 1", taken_at=datetime.fromisoformat("2026-03-05T09:00-03:30")
    )
    desk.rule("confirm", mill)
    desk.see("disc", like=[mill])
    return mill


def exported(desk, form, **wanted) -> bytes:
    out = io.BytesIO()
    desk.ask(export, Format(form), LogFilter(**wanted), out)
    return out.getvalue()


TAMPERING = {
    "UPDATE history SET entry = replace(entry, 'sawmill', 'forest')": "History entry .* was edited",
    "UPDATE history SET entry = 'nonsense' WHERE number = 3": "History entry 3 was edited",
    "UPDATE history SET key = 'x' WHERE subject = 'outcomes'": "History entry .* was edited",
    "DELETE FROM history WHERE number = 4": "between 3 and 5 were removed",
    "DELETE FROM history WHERE number = (SELECT max(number) FROM history)": "Photo 3",
    "DELETE FROM history": "has no history entry",
    "UPDATE photos SET delivery = 'other' WHERE id = 2": "Row 2 of photos was edited",
    "UPDATE photos SET captured_at = NULL WHERE id = 1": "Row 1 of photos was edited",
    "UPDATE findings SET score = 99 WHERE id = 1": "Row 1 of findings was edited",
    "UPDATE decisions SET log = 'L-00000000' WHERE id = 1": "Row 1 of decisions was edited",
    "UPDATE reviews SET who = 'another'": "Row 1 of reviews was edited",
    "DELETE FROM reviews": "Row 1 of reviews was removed",
    "DELETE FROM findings WHERE id = 2": "Row 2 of findings was removed",
    "UPDATE sites SET permit = 'forged'": "of sites was edited",
    "DELETE FROM tagged_logs WHERE tag = 'T 2'": "Row T 2 of tagged_logs was removed",
    "INSERT INTO deliveries (name) VALUES ('slipped in')": "has no history entry",
    "UPDATE current_decisions SET decision_id = 2 WHERE face_id = 2": "Face 2 does not stand",
}


def test_verify_finds_any_edited_removed_or_added_row(desk, mill):
    assert desk.ask(verify_history) == []
    for statement, expected in TAMPERING.items():
        with desk.database.connect() as connection:  # never committed
            connection.execute(
                text("SET LOCAL session_replication_role = replica; SET LOCAL timezone = 'Asia/Tokyo'")
            )
            assert connection.execute(text(statement)).rowcount
            assert re.search(expected, "\n".join(verify_history(connection))), statement


def test_the_history_refuses_changes_and_names_an_edit_made_behind_its_back(desk, mill):
    anchor = desk.ask(audit).head
    with pytest.raises(DBAPIError, match="append-only"), desk.database.transaction() as connection:
        connection.execute(text("DELETE FROM history"))
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda data: desk.see("forest", data=data, site="B"), [desk.picture() for _ in range(8)])
        )
    assert desk.ask(audit, anchor).problems == []
    assert "no longer has the hash" in desk.ask(audit, f"1:{anchor.split(':')[1]}").problems[0]
    with desk.database.transaction() as connection:
        connection.execute(text("UPDATE sites SET permit = 'forged' WHERE name = 'B'"))
    [problem] = desk.ask(verify_history)
    assert "Row B of sites was changed outside endgrain" in problem


def test_eudr_has_a_deliverys_plots_and_leaves_none_out_silently(desk, mill):
    written = exported(desk, "eudr", delivery="D 1")
    [feature] = json.loads(written)["features"]
    assert feature["properties"] == {
        **{"ProducerName": "S", "ProducerCountry": "SE", "ProductionPlace": "Åsen 1/2"},
        "Area": pytest.approx(31.08, abs=0.02),  # 558 m by 557 m
    }
    assert b"[[[15.000000, 60.000000], [15.010000, 60.000000], " in written
    desk.see("sawmill", [desk.see("forest", site="undrawn")], delivery="D 1")
    with pytest.raises(Conflict, match="undrawn has no plot"):
        exported(desk, "eudr", delivery="D 1")
    everything = json.loads(exported(desk, "eudr"))
    assert (everything["features"], everything["not_covered"]) == (
        [feature],
        ["undrawn has no plot, so it is left out."],
    )
    desk.load("deliveries", "delivery,site\nempty,Åsen 1/2")
    assert (
        "Only its papers name Åsen 1/2"
        in json.loads(exported(desk, "eudr", delivery="empty"))["not_covered"][0]
    )


def test_csv_has_a_row_for_each_sighting(desk, mill):
    desk.see("sawmill", delivery="other")
    rows = list(csv.DictReader(io.StringIO(exported(desk, "csv", site="Åsen 1/2").decode("utf-8-sig"))))
    assert [(row["log"], row["stage"], row["origin"]) for row in rows] == [
        (desk.log(mill), stage, "Åsen 1/2") for stage in ("forest", "sawmill", "disc")
    ]


def test_a_dossier_holds_the_originals_and_history_and_can_be_checked_unpacked(desk, mill):
    out = io.BytesIO()
    write_dossier(desk.backend, out, "auditor", delivery="D 1")
    archive = zipfile.ZipFile(out)
    contents = json.loads(archive.read("dossier.json"))
    assert signer_of(out) == contents["signer"]
    load_pem_public_key(archive.read("signer.pem")).verify(
        archive.read("SHA256SUMS.sig"), archive.read("SHA256SUMS")
    )
    sums = {path: digest for digest, path in map(str.split, archive.read("SHA256SUMS").decode().splitlines())}
    assert {path: hashlib.sha256(archive.read(path)).hexdigest() for path in sums} == sums
    assert set(archive.namelist()) - sums.keys() == {"SHA256SUMS", "SHA256SUMS.sig", "signer.pem"}
    [story] = contents["logs"]
    assert {each["sha256"] for each in story["sightings"]} == {
        sums[path] for path in sums if "originals" in path
    }
    assert contents["models"] == [story["links"][0]["version"]]
    assert {each["subject"] for each in contents["history"]} >= {
        "photos",
        "findings",
        "decisions",
        "reviews",
        "sites",
    }
    for each in contents["history"]:
        assert hashlib.sha256((each["previous"] + each["text"]).encode()).hexdigest() == each["hash"]
    assert desk.ask(audit, contents["history_head"]).problems == []
    assert "by manager: checked" in archive.read("report.html").decode()
