"""In a large gallery, the line has its answer from the expected ends, and the whole search follows."""

import io

import pytest
from PIL import Image
from sqlalchemy import select

from endgrain.basics.domain import Stage
from endgrain.db.tables import findings
from endgrain.matcher import early, expected
from endgrain.matcher.parts import Parts
from endgrain.matching.policy import MOST_EXPECTED, SEARCHES
from endgrain.queues.steps import Urgency
from harness import groups, logs


@pytest.fixture
def line(bench, chain, monkeypatch):
    """Three forest ends are on record, which count as a large gallery. The first is of the delivery."""
    monkeypatch.setattr(early, "LARGE_GALLERY", 2)
    monkeypatch.setattr(expected, "MOST_EXPECTED", 2)
    folder, truth = chain
    names = {(name.split("/")[0], int(log[-1])): name for name, log in truth.items()}
    scopes, rank = [], Parts.rank
    monkeypatch.setattr(Parts, "rank", lambda *given: scopes.append(given[-1].scope.among) or rank(*given))

    class Line:
        def picture(self, stage, log):
            return (folder / names[stage, log]).read_bytes()

        def scan(self, picture, name="frame.jpg", urgency=Urgency.CAMERA, camera="infeed"):
            """Gives its result after the matcher's first turn, and whether that searched all."""
            photo = bench.send(picture, Stage.SAWMILL, name, delivery="101", camera=camera, urgency=urgency)
            bench.advance(photo)
            scopes.clear()
            bench.advance(photo)
            return bench.results()[-1], None in scopes

    for log in range(3):
        bench.send(Line().picture("forest", log), name=f"forest {log}", delivery=None if log else "101")
    bench.finish()
    return Line()


def saved_again(picture):
    Image.open(io.BytesIO(picture)).save(again := io.BytesIO(), "JPEG", quality=90)
    return again.getvalue()


def test_an_expected_log_is_answered_before_the_whole_gallery_is_searched(bench, line):
    result, searched_all = line.scan(line.picture("sawmill", 0))
    assert (result["status"], result["faces"][0]["verdict"], searched_all) == ("done", "match", False)
    assert [(job.step, job.urgency) for job in bench.jobs()] == [("match", Urgency.BULK)]
    assert frozenset({"forest 0", "frame.jpg"}) in groups(logs(bench.finish()))
    assert bench.results()[-1]["faces"] == result["faces"]
    assert set(bench.rows(select(findings.c.gallery_size))) == {(SEARCHES * MOST_EXPECTED,)}


def test_the_whole_search_still_finds_what_the_papers_did_not_lead_to(bench, line):
    bench.send(saved_again(line.picture("sawmill", 0)), name="passed off as a forest photo")
    bench.finish()
    result, searched_all = line.scan(line.picture("sawmill", 0))
    assert (result["status"], searched_all) == ("done", False)
    assert "reused_photo" not in result["faces"][0]["flags"]
    assert "reused_photo" in bench.finish()[-1]["faces"][0]["flags"]


def test_a_log_that_is_not_expected_waits_for_the_whole_search_and_has_its_share_of_the_chance(bench, line):
    result, searched_all = line.scan(line.picture("sawmill", 1))
    assert (result["faces"][0]["verdict"], searched_all, bench.jobs()) == ("match", True, [])
    assert bench.rows(select(findings.c.gallery_size)) == [(SEARCHES * 3,)]


def test_a_persons_photo_gets_both_searches_at_once(bench, line):
    result, searched_all = line.scan(line.picture("sawmill", 0), urgency=Urgency.PERSON)
    assert (result["faces"][0]["verdict"], searched_all, bench.jobs()) == ("match", True, [])
    assert bench.rows(select(findings.c.gallery_size)) == [(SEARCHES * MOST_EXPECTED,)]


@pytest.mark.parametrize("camera", ["infeed", "another"])
def test_a_picture_that_is_shown_again_gets_no_early_answer(bench, line, camera):
    line.scan(line.picture("sawmill", 0))
    bench.finish()
    _, searched_all = line.scan(saved_again(line.picture("sawmill", 0)), "again.jpg", camera=camera)
    assert (searched_all, bench.jobs()) == (True, [])
    assert any(measures["copy"] for (measures,) in bench.rows(select(findings.c.measures)))
