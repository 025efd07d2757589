"""A mill's month, from the first photo to the signed statement."""

import csv
import io
import json
import re
import zipfile
from collections import Counter

import pytest
from pypdf import PdfReader
from python_calamine import load_workbook

from console_use import console_page, visit
from endgrain.custody.common.words import Grouping
from trade import NORTH, SOUTH, answer, squares

MARCH = {"since": "2026-03-01", "until": "2026-03-31"}
NOTE, LOT = "delivery,site,date,tag,species,volume", "delivery,site,date,species,pieces,volume"
BY_DELIVERY = {
    "Nordskog/Pile": {"attested": 4.5, "none": 1.5, "unseen": 1.5},
    "Nordskog/Singles": {"proven": 0.41, "attested": 0.52, "unseen": 0.63},
    "Nordskog/Both": {"attested": 1.5},
    "Nordskog/Stem": {"attested": 2.1},
    "Sydvirke/Papers": {"recorded": 3.3},
    "Nordskog/Late": {"attested": 0.9},
}
BY_GRADE = {"proven": 0.41, "attested": 9.52, "recorded": 3.3, "none": 1.5, "unseen": 2.13}


@pytest.fixture
def month(trade):
    north = trade.north
    trade.site(north, "Ridge", NORTH), trade.site(trade.south, "Vale", SOUTH)

    def fell(*ends, **claims):
        trade.send(north, "forest", trade.picture(*ends, at=NORTH), site="Ridge", **claims)

    def receive(delivery, *ends, outlines=None, day="2026-03-10", **claims):
        picture = trade.picture(*ends, outlines=outlines)
        trade.send(trade.mill, "sawmill", picture, delivery=delivery, taken_at=f"{day}T12:00Z", **claims)

    def papers(who, heading, *rows):
        trade.load(who, "deliveries", heading, *rows)

    fell("p1", "p2", "p3", "p4")
    papers(north, LOT, "Pile,Ridge,2026-03-02,gran,5,7.5")
    for view in (("p1", "p2", "p3"), ("p2", "p3", "stranger")):
        receive("Pile", *view, outlines=squares(30, 30, 30))

    for tag in "abc":
        fell(tag, tag=tag)
    volumes = {"a": 0.41, "b": 0.52, "c": 0.63}
    papers(north, NOTE, *(f"Singles,Ridge,2026-03-05,{tag},tall,{each}" for tag, each in volumes.items()))
    receive("Singles", "a"), receive("Singles", "b"), receive("Singles", "b")
    trade.send(trade.mill, "stump", "~a", NORTH)

    fell("d butt", tag="d"), fell("e top", tag="e")
    papers(north, NOTE, "Both,Ridge,2026-03-09,d,gran,0.7", "Both,Ridge,2026-03-09,e,gran,0.8")
    for end in ("d top", "d butt", "e top", "e butt"):
        receive("Both", end, number=end[0])

    fell("butt", tag="s")
    papers(north, NOTE, "Stem,Ridge,2026-03-12,s,tall,2.1")
    for place, end in enumerate(("butt", "cut1", "~cut1", "cut2", "~cut2", "top")):
        receive("Stem", end, number=str(place // 2 + 1))

    papers(trade.south, LOT, "Papers,Vale,2026-03-20,gran,3,3.3")
    receive("Papers", "q1", "q2", "q3", outlines=squares(40, 30, 20))

    fell("l1", "l2")
    receive("Nordskog/Late", "l1", "l2", day="2026-03-30")
    papers(north, LOT, "Late,Ridge,2026-04-02,gran,2,0.9")

    fell("april", tag="april")
    papers(north, NOTE, "April,Ridge,2026-04-01,april,gran,50")
    receive("April", "april", day="2026-04-01")


def by_grade(*splits):
    sums = Counter()
    for split in splits:
        for grade, amount in {**split["grades"], "unseen": split["unseen"]}.items():
            sums[grade] += amount["volume_m3"]
    return rounded(sums)


def of_rows(heading, *rows):
    sums = Counter()
    for row in rows:
        sums[row[heading.index("origin_grade")]] += float(row[heading.index("volume_m3")])
    return rounded(sums)


def rounded(sums):
    return {grade: round(volume, 4) for grade, volume in sums.items() if volume}


def test_every_cubic_metre_is_in_one_row_the_sums_agree_and_the_signed_month_verifies(
    trade, month, run, tmp_path
):
    def get(path, who=trade.mill, **asked):
        return who.get(f"/api/{path}", params=MARCH | asked)

    assert {row["name"]: by_grade(row) for row in answer(get("totals"))["rows"]} == BY_DELIVERY
    for by in Grouping:
        assert by_grade(*answer(get("totals", by=by))["rows"]) == BY_GRADE, by
    assert of_rows(*csv.reader(io.StringIO(get("totals.csv").content.decode("utf-8-sig")))) == BY_GRADE
    book = load_workbook(io.BytesIO(get("totals.xlsx").content))
    assert of_rows(*book.get_sheet_by_index(0).to_python()) == BY_GRADE
    stated = answer(get("exports/statement"))
    for splits in (stated["commodities"], stated["sites"], [each["total"] for each in stated["deliveries"]]):
        assert by_grade(*splits) == BY_GRADE
    suppliers = (trade.north, trade.south)
    assert by_grade(*(answer(get("totals", who))["total"] for who in suppliers)) == BY_GRADE
    months = [
        each for name in ("nordskog", "SYDVIRKE") for each in answer(get("supplier", name=name))["months"]
    ]
    assert by_grade(*months) == BY_GRADE
    for name, expected in BY_DELIVERY.items():
        lines = Counter()
        for line in trade.delivery(name)["lines"]:
            lines[line["origin_grade"]] += line["volume_m3"] or 0
        assert rounded(lines) == {grade: each for grade, each in expected.items() if grade != "unseen"}
    assert {each["name"].partition("/")[2]: each["state"] for each in stated["deliveries"]} == {
        **{"Pile": "disputed", "Singles": "short", "Papers": "recorded"},
        **dict.fromkeys(("Both", "Stem", "Late"), "matched"),
    }

    signed = tmp_path / "march.zip"
    run("close", "--month", "2026-03", "--yes", "-o", signed)
    [key] = run("key", "--json")
    assert "month 2026-03, version 1" in run("verify-dossier", signed, "--key", key["key"])
    with zipfile.ZipFile(signed) as archive:
        figures = json.loads(archive.read("statement.json"))["figures"]
        wood = json.loads(archive.read("wood.json"))["wood"]
        pdf = " ".join(
            page.extract_text() for page in PdfReader(io.BytesIO(archive.read("statement.pdf"))).pages
        )
    assert by_grade(figures["total"]) == BY_GRADE
    assert sum(row["volume_m3"] for row in wood) == pytest.approx(sum(BY_GRADE.values()))
    assert set(Counter(row["log"] for row in wood if row["log"]).values()) == {1}
    assert figures["total"]["received"]["logs"] == 4 + 2 + 2 + 3 + 3 + 2

    shown = [pdf, run("totals", "month", "--since", MARCH["since"], "--until", MARCH["until"])]
    with console_page(trade.desk.backend) as page:
        for path in ("/totals", "/statement"):
            visit(page, trade.mill, f"{path}?since=2026-03-01&until=2026-03-31")
            shown.append(page.locator("main").inner_text())
    for words in shown:
        assert set(BY_GRADE.values()) <= set(map(float, re.findall(r"\d+\.\d+", words))), words
