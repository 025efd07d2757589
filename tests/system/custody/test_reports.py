"""The grade of an origin, and the figures that are split by it."""

import csv
import io
import itertools
import json
import re
import zipfile

import pytest
from PIL import ExifTags, Image
from python_calamine import load_workbook

from endgrain.imaging.metadata import Capture

OUTLINE = {
    "type": "Polygon",
    "coordinates": [[[15, 60], [15.01, 60], [15.01, 60.005], [15, 60.005], [15, 60]]],
}


@pytest.fixture
def placed(desk):
    """Makes a file with a position of its own. Site A has a plot."""
    feature = {
        "type": "Feature",
        "geometry": OUTLINE,
        "properties": {"name": "A", "country": "SE", "supplier": "S"},
    }
    desk.load("sites", json.dumps(feature), "a.geojson")
    widths = itertools.count(300)

    def picture(latitude=60.002):
        exif, out = Image.Exif(), io.BytesIO()
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (latitude, 0, 0), 3: "E", 4: (15.005, 0, 0)}
        Image.new("RGB", (next(widths), 300)).save(out, "JPEG", exif=exif)
        return out.getvalue()

    return picture


def test_an_origin_is_proven_only_when_nothing_rests_on_a_persons_word(desk, client, placed):
    def received(**forest):
        return desk.see("sawmill", [desk.see("forest", **{"site": "A"} | forest)])

    inside = {"latitude": 60.002, "longitude": 15.005}
    early, confirmed = (
        desk.see("sawmill"),
        desk.see("sawmill", maybe=[stump := desk.see("forest", site="A", data=placed())]),
    )
    desk.see("forest", [early], site="A", data=placed())
    desk.rule("confirm", confirmed)
    desk.see("disc", [stump])
    checked, other_end = received(data=placed(), tag="T"), desk.see("sawmill")
    desk.rule("confirm", checked)
    desk.load("logs", f"tag,end\nT,{desk.log(other_end)}")
    expected = {
        checked: "proven",
        received(camera="landing", device=Capture(**inside)): "proven",
        received(device=Capture(**inside), accuracy_m=2000): "claimed position_vague",
        received(device=Capture(None, 60.015, 15.005), accuracy_m=2000): "claimed position_vague",
        received(camera="a phone", **inside): "claimed position_typed",
        received(data=placed(61), **inside): "claimed outside_plot flagged",
        received(data=placed(60.0055)): "claimed outside_plot",
        received(data=placed(61)): "claimed outside_plot flagged",
        received(site="undrawn"): "claimed no_plot no_position",
        received(site=None, data=placed()): "claimed no_site",
        desk.see("forest", site="A", data=placed()): "claimed not_seen_again",
        early: "proven",
        confirmed: "recorded by_person",
        other_end: "proven",
        desk.see("sawmill", tag="T"): "none no_forest_photo",
    }
    auditor = client("auditor")
    stories = {face: auditor.get(f"/api/logs/{desk.log(face)}").json() for face in expected}
    assert {
        face: " ".join([each["origin_grade"], *each["origin_reasons"]]) for face, each in stories.items()
    } == expected
    assert sum(each["origin_grade"] == "proven" for each in auditor.get("/api/logs").json()["logs"]) == 4
    assert auditor.get("/logs").text.count('class="pill good') == 4
    desk.load("sites", json.dumps(OUTLINE).replace("15", "16"), "moved.geojson", site="A")
    assert desk.found(origin_grade="proven") == []
    for path in ("/api/search", "/logs", "/api/exports/csv", "/api/totals"):
        assert auditor.get(path, params={"suplier": "S"}).status_code == 422


def test_every_report_counts_each_log_once_and_a_statement_says_what_it_lacks(desk, client, placed):
    def delivered(tag, site="A", delivery="D", day=None, **forest):
        return desk.see(
            "sawmill", [desk.see("forest", site=site, tag=tag, **forest)], delivery=delivery, day=day
        )

    for _ in range(2):
        ends = {
            "proven": delivered("proven", data=placed()),
            "unlisted": delivered("unlisted", delivery="E", day=33),
        }
    desk.load("logs", "tag,end\n" + "".join(f"{tag},{desk.log(face)}\n" for tag, face in ends.items()))
    delivered("claimed"), delivered("foreign", "=B")
    desk.see("sawmill", delivery="D", tag="untraced"), desk.see("sawmill", day=40)
    desk.load("logs", "tag,species,measured volume\nproven,GRAN,0.5\nunlisted,Bjørk,0.25")
    desk.load("sites", "site,permitted volume\nA,5\n=B,5")
    desk.load(
        "deliveries",
        "Delivery,D\nSite,A\nDate,2026-03-31\n"
        "Claim,FSC 100%\nDDS reference,26SE1; 26SE2\n\nTag,Species,Volume\n"
        "proven,,0.4\nclaimed,Picea abies,1\nforeign,Tall,2\nuntraced,Ceder,4\nabsent,gran,8",
    )
    desk.load("deliveries", "delivery,site,species,volume\nE,A,björk,16.25")
    manager = client("manager")
    manager.patch("/api/species", json={"name": "CEDER", "scientific_name": "Thuja plicata"})

    def figures(split):
        amounts = {**split["grades"], "unseen": split["unseen"]}
        return {
            name: (each["logs"], each["volume_m3"]) for name, each in amounts.items() if any(each.values())
        }

    by = {
        each: manager.get("/api/totals", params={"by": each}).json()
        for each in ("delivery", "supplier", "site", "species", "quarter")
    }
    for report in by.values():
        assert figures(report["total"]) == {
            "proven": (1, 0.5),
            "claimed": (3, 3.25),
            "none": (2, 4),
            "unseen": (1, 24),
        }
        assert sum(row["received"]["volume_m3"] for row in report["rows"]) == 7.75
    assert by["site"]["total"]["received"] == {
        **{"logs": 6, "volume_m3": 7.75, "measured_m3": 0.75, "declared_m3": 7, "logs_without_volume": 1},
        **{"shared_m3": 0, "over_bark_m3": 0},
    }
    assert {row["scientific_name"]: row["received"]["volume_m3"] for row in by["species"]["rows"]} == {
        **{"Picea abies": 1.5, "Pinus sylvestris": 2, "Thuja plicata": 4, "Betula spp.": 0.25, None: 0}
    }
    assert [(row["name"], row["received"]["logs"]) for row in by["quarter"]["rows"]] == [
        ("2026-Q1", 4),
        ("2026-Q2", 2),
    ]
    april = manager.get("/api/totals", params={"since": "2026-04-01", "supplier": "S"}).json()
    assert [(row["name"], figures(row)) for row in april["rows"]] == [
        ("E", {"claimed": (1, 0.25), "unseen": (0, 16)})
    ]
    limits = manager.get("/api/allowances").json()
    assert {each["site"]: (each["received_m3"], each["exceeds"]) for each in limits} == {
        "A": (5.75, ["permit"]),
        "=B": (2, []),
    }

    book = load_workbook(io.BytesIO(manager.get("/api/totals.xlsx?by=site").content))
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    text = list(csv.reader(io.StringIO(manager.get("/api/totals.csv?by=site").content.decode("utf-8-sig"))))
    assert (rows[1], text[1][0], len(text)) == (["=B", "claimed", 1, 2, 0, 2, 0, 0, 0], "'=B", len(rows))

    answer = manager.get("/api/exports/statement", params={"until": "2026-03-31"})
    made = answer.json()
    assert "[15.000000, 60.000000]" in answer.text
    assert (made["countries"], made["earlier_statements"]) == (["SE"], ["26SE1", "26SE2"])
    assert [(each["name"], each["claim"]) for each in made["deliveries"]] == [("D", "FSC 100%")]
    assert {each["hs_heading"] for each in made["commodities"]} == {"4403"}
    assert sorted((gap["kind"], gap["amount"]["volume_m3"]) for gap in made["not_covered"]) == [
        *[
            ("disputed", 2),
            ("no_origin", 4),
            ("no_plot", 2),
            ("not_proven", 1),
            ("not_proven", 2),
            ("unseen", 8),
        ]
    ]
    lines = manager.get("/api/delivery", params={"name": "D"}).json()["lines"]
    assert {line["declared"]: line["origin_grade"] for line in lines if line["origin_grade"] != "none"} == {
        **{"proven": "proven", "claimed": "claimed", "foreign": "claimed"}
    }
    report = (
        zipfile.ZipFile(io.BytesIO(manager.get("/api/dossier?delivery=D").content))
        .read("report.html")
        .decode()
    )
    assert [
        each
        for each in ("Thuja plicata", "FSC 100%", "entered by<td>manager", "=B has no plot")
        if each not in report
    ] == []


def test_a_cut_is_recorded_by_picking_its_logs(desk, client):
    stem, first, second = desk.see("forest", site="A"), desk.see("sawmill"), desk.see("sawmill")
    foreign, manager = desk.see("forest", site="B"), client("manager")
    path = re.search(r'href="([^"]*/cut)"', manager.get(f"/logs/{desk.log(stem)}").text)[1]

    def pick(**choices):
        ends = re.findall(r'name="end" value="(.*?)"', manager.get(path).text)
        return manager.post(
            path, data={"end": ends, "piece": [choices.get(end, "no") for end in ends]}
        ).status_code

    assert [pick(), pick(**{desk.log(first): "new", desk.log(foreign): "new"})] == [409, 409]
    assert (desk.story(first).sites, pick(**{desk.log(first): "new"})) == ([], 303)
    assert pick(**{desk.log(second): re.search(r'value="(tag:.*?)"', manager.get(path).text)[1]}) == 303
    [piece] = desk.story(second).tagged
    assert (piece.record.parent, len(piece.ends)) == (desk.log(stem), 2)
    assert (desk.story(first).sites, desk.story(first).origin_grade, desk.flags(first)) == (
        ["A"],
        "recorded",
        set(),
    )
