"""An import is shown before it is made, and can be undone."""

import html
import json
import random
import re

import pytest
from sqlalchemy import select

from endgrain.custody.answers.papers import delivery_named, site_named, tag_report
from endgrain.custody.common.problems import Conflict
from endgrain.custody.history.audit import verify_history
from endgrain.custody.history.entries import head
from endgrain.custody.imports.undoing import undo_import
from endgrain.custody.registry.changes import TABLES, held_records

OUTLINE = {
    "type": "Polygon",
    "coordinates": [[[15, 60], [15.01, 60], [15.01, 60.005], [15, 60.005], [15, 60]]],
}


def plot(**properties):
    return json.dumps({"type": "Feature", "geometry": OUTLINE, "properties": properties})


def everything(connection):
    return {
        name: held_records(connection, table, connection.scalars(select(*table.primary_key)))
        for name, table in TABLES.items()
    }


def test_a_dry_run_shows_what_the_import_then_does_and_undoing_all_leaves_nothing(desk):
    chance, past = random.Random(4), []
    makers = {
        "sites": lambda a, b: f"site,permit\n{a},{b}",
        "deliveries": lambda a, b: f"delivery,tag,site,date,volume\nD,{a},{b},2026-03-01,0.5\nD,x,{a},,",
        "logs": lambda a, b: f"tag,site,measured volume\n{a},{b},{ord(b) / 100}",
        "species": lambda a, b: f"name,latin name\n{a},{b}",
    }
    for _ in range(16):
        kind = chance.choice(sorted(makers))
        text, before = makers[kind](*chance.sample("ABC", 2)), (desk.ask(everything), desk.ask(head))
        shown = desk.load(kind, text, dry_run=True)
        assert (desk.ask(everything), desk.ask(head), shown.id) == (*before, None)
        made = desk.load(kind, text)
        assert (made.changes, made.digest) == (shown.changes, shown.digest)
        past += [(made.id, before[0])] if made.id else []
    assert len(past) > 10
    for number, before in reversed(past):
        undo_import(desk.database, number, "manager")
        assert desk.ask(everything) == before
    assert desk.ask(verify_history) == []


def test_a_plot_outlasts_a_point_and_an_undo_loses_nothing_that_came_later(desk):
    face = desk.see("forest", site="A", latitude=61, longitude=15)
    drawn = desk.load("sites", plot(name="A", supplier="S"), "a.geojson")
    assert desk.flags(face) == {"outside_plot"}
    pointed = desk.load("sites", "site,supplier,permit,lat,lon\nA,T,P,61,15")
    assert (desk.ask(site_named, "A").plot, "keeps its outline" in pointed.notes[0]) == (OUTLINE, True)
    assert [(each.action, list(map(str, each.fields))) for each in pointed.changes] == [
        ("replaced", ["supplier: S → T", "permit: P"])
    ]
    with pytest.raises(Conflict, match="supplier of the site A has been changed since"):
        undo_import(desk.database, drawn.id, "manager")
    desk.load("sites", plot(name="Stand 4", supplier="U", country="SE"), "b.geojson", site="A")
    undo_import(desk.database, pointed.id, "manager")
    undo_import(desk.database, drawn.id, "manager")
    assert desk.ask(site_named, "A").model_dump(exclude_none=True) == {
        "id": 1,
        "name": "A",
        "country": "SE",
        "organisation": "host",
    }
    assert desk.flags(face) == set()

    harvest = (
        "<HarvestedProduction><Machine><MachineKey>m</MachineKey><ObjectDefinition><ObjectKey>2</ObjectKey>"
        "<StartDate>2026-01-21T07:00:00+01:00</StartDate><EndDate>2026-02-11T06:00:00+01:00</EndDate>"
        "</ObjectDefinition><Stem><StemKey>1</StemKey><ObjectKey>2</ObjectKey></Stem></Machine></HarvestedProduction>"
    )
    cuts = []
    for text, name in ((harvest, "a.hpr"), ("tag,cut\nm:1,2026-02-01", "a.csv"), (harvest, "a.hpr")):
        desk.load("logs", text, name)
        stem = desk.ask(tag_report, "m:1").record
        cuts.append((stem.cut_at[:10], stem.cut_at_basis, stem.cut_until and stem.cut_until[:10]))
    assert cuts == [("2026-01-21", "object", "2026-02-11"), *[("2026-02-01", None, None)] * 2]


def test_a_site_that_is_sent_back_keeps_its_parcels_unless_its_plot_was_changed(client):
    manager = client("manager")
    parcels = [{"plot": OUTLINE}, {"plot": {"type": "Point", "coordinates": [16, 60]}, "area_ha": 2}]
    manager.patch("/api/site", json={"name": "A", "parcels": parcels})
    site = manager.get("/api/site?name=A").json()["site"]
    assert (site["plot"]["type"], manager.patch("/api/site", json=site).json()["unchanged"]) == (
        "MultiPolygon",
        1,
    )
    manager.patch("/api/site", json=site | {"plot": OUTLINE})
    assert manager.get("/api/site?name=A").json()["site"] == site | {"plot": OUTLINE, "parcels": None}


def test_the_preview_asks_for_a_heading_once_a_supplier_and_imports_only_what_it_showed(desk, client):
    def form(answer):
        text = answer.text.partition("/import/preview")[2]
        fields = {
            name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="(.*?)"', text)
        }
        return fields | {"heading": ["<b>Etikett"], "meaning": ["tag"]}

    manager, note = client("manager"), "Delivery;Supplier;<b>Etikett\n{0};{1};A\n{0};{1};B"
    asked = manager.post(
        "/import", data={"kind": "deliveries"}, files={"file": ("a.csv", note.format("D", "S"))}
    )
    assert (asked.status_code, "may hold them" in asked.text, "<b>Etikett" in asked.text) == (
        400,
        True,
        False,
    )
    shown = manager.post("/import/preview", data=form(asked))
    assert ("declared: 2 (A, B)" in shown.text, manager.get("/api/deliveries").json()["items"]) == (True, [])
    manager.patch("/api/delivery", json={"name": "D", "declared": [{"tag": "Z"}]})
    again = manager.post("/import/preview", data=form(shown))
    assert ("no longer those that you saw" in again.text, "without Z" in again.text) == (True, True)
    assert manager.post("/import/preview", data=form(again)).status_code == 303
    assert manager.post("/import/preview", data=form(again)).status_code == 404

    def send(supplier):
        return manager.post(
            "/api/imports", data={"kind": "deliveries"}, files={"file": note.format("E", supplier)}
        )

    assert (send("T").status_code, send("S").json()["counts"]["declared"]) == (400, 2)
    first = manager.get("/api/imports").json()["items"][-1]["id"]
    assert [manager.post(f"/api/imports/{first}/undo").status_code for _ in range(2)] == [200, 409]
    assert [line.tag for line in desk.ask(delivery_named, "D").declared] == ["Z"]
