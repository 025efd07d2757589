"""In a large gallery, the line has its answer from the expected ends, and the whole search follows."""

import io
import json
from functools import cache

import pytest
from PIL import Image
from sqlalchemy import select, update

from endgrain.backlog.reprocess import BEING_REPROCESSED
from endgrain.basics.domain import Stage, Verdict
from endgrain.db.tables import faces, findings, notices, photos
from endgrain.duties.notices import write_notices
from endgrain.matcher import early, expected
from endgrain.matcher.parts import Parts
from endgrain.matching import policy
from endgrain.matching.policy import AS_EXPECTED, SEARCHES, Policy
from endgrain.queues.jobs import count_unfinished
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
    assert bench.rows(select(findings.c.gallery_size)) == [(AS_EXPECTED,)]


@pytest.mark.parametrize("is_known_alike", [True, False])
def test_a_copy_that_the_papers_do_not_lead_to_is_flagged(bench, line, monkeypatch, is_known_alike):
    """At once if it is known to resemble the expected end, and otherwise by the whole search."""
    bench.send(saved_again(line.picture("sawmill", 0)), name="passed off as a forest photo")
    bench.finish()
    if not is_known_alike:
        monkeypatch.setattr(early, "_other_views", lambda *_: set())
    result, searched_all = line.scan(line.picture("sawmill", 0))
    assert searched_all == ("reused_photo" in result["faces"][0]["flags"]) == is_known_alike
    assert "reused_photo" in bench.finish()[-1]["faces"][0]["flags"]


def test_an_end_that_two_sites_claim_gives_no_early_answer(bench, line):
    amend(bench, "forest 0", site="Ridge")
    bench.send(saved_again(line.picture("forest", 0)), name="claimed too", site="Bog")
    bench.finish()
    assert line.scan(line.picture("sawmill", 0))[1]


def test_a_picture_that_another_camera_has_just_sent_gives_no_early_answer(bench, line):
    first = saved_again(line.picture("sawmill", 0))
    bench.advance(bench.send(first, Stage.SAWMILL, delivery="101", camera="another", urgency=Urgency.CAMERA))
    assert line.scan(line.picture("sawmill", 0))[1]
    assert any(measures["copy"] for (measures,) in bench.rows(select(findings.c.measures)))


def test_a_log_that_is_not_expected_waits_for_the_whole_search_and_has_its_share_of_the_chance(bench, line):
    result, searched_all = line.scan(line.picture("sawmill", 1))
    assert (result["faces"][0]["verdict"], searched_all, bench.jobs()) == ("match", True, [])
    assert bench.rows(select(findings.c.gallery_size)) == [(SEARCHES * 3,)]


def test_a_persons_photo_gets_both_searches_at_once(bench, line):
    result, searched_all = line.scan(line.picture("sawmill", 0), urgency=Urgency.PERSON)
    assert (result["faces"][0]["verdict"], searched_all, bench.jobs()) == ("match", True, [])
    assert bench.rows(select(findings.c.gallery_size)) == [(AS_EXPECTED,)]


@pytest.mark.parametrize("camera", ["infeed", "another"])
def test_a_picture_that_is_shown_again_gets_no_early_answer(bench, line, camera):
    line.scan(line.picture("sawmill", 0))
    bench.finish()
    _, searched_all = line.scan(saved_again(line.picture("sawmill", 0)), "again.jpg", camera=camera)
    assert (searched_all, bench.jobs()) == (True, [])
    assert any(measures["copy"] for (measures,) in bench.rows(select(findings.c.measures)))


def amend(bench, name, **values):
    with bench.backend.database.transaction() as connection:
        connection.execute(update(photos).filter_by(name=name).values(values))


def test_an_end_that_has_not_had_its_own_search_gives_no_early_answer(bench, line):
    """Nothing would show that its log has passed before."""
    line.scan(line.picture("sawmill", 0), camera="another")
    bench.finish()
    amend(bench, "forest 0", delivery=None)
    bench.advance(bench.send(saved_again(line.picture("forest", 0)), name="waiting", delivery="101"))
    assert line.scan(saved_again(line.picture("sawmill", 0)), "again.jpg")[1]


def test_a_withdrawn_end_gives_no_early_answer(bench, line):
    amend(bench, "forest 0", is_withdrawn=True)
    amend(bench, "forest 1", delivery="101")
    assert line.scan(line.picture("sawmill", 0))[1]


@pytest.mark.usefixtures("only_papers_link")
def test_papers_that_change_before_the_whole_search_do_not_undo_the_answer(bench, line):
    result, _ = line.scan(line.picture("sawmill", 0))
    amend(bench, "forest 0", delivery=None)
    amend(bench, "forest 1", delivery="101")
    assert bench.finish()[-1]["faces"][0]["verdict"] == result["faces"][0]["verdict"] == "match"
    assert bench.rows(select(findings.c.verdict)) == [("match",)]


@pytest.fixture
def only_papers_link(monkeypatch):
    """Two views of an end match if one of them is expected, and otherwise go to review."""
    monkeypatch.setattr(Policy, "threshold", lambda _, size: 7 if size == AS_EXPECTED else 1000)
    monkeypatch.setattr(policy, "REVIEW_MARGIN", 995)
    verdict = Policy.verdict
    monkeypatch.setattr(
        Policy, "verdict", lambda *given: verdict(*given) if given[1] > 7 else Verdict.NO_MATCH
    )


def verdicts_with(bench, name):
    later = findings.join(faces, faces.c.id == findings.c.second_face_id).join(photos)
    own = select(findings.c.verdict).select_from(later).where(photos.c.name == name)
    return [verdict for (verdict,) in bench.rows(own.order_by(findings.c.id))]


@pytest.mark.usefixtures("only_papers_link")
def test_an_end_in_review_gains_nothing_by_being_sent_again_with_papers(bench, line):
    line.scan(line.picture("sawmill", 1))
    assert verdicts_with(bench, "frame.jpg") == ["review"]
    bench.send(saved_again(line.picture("forest", 1)), name="again", delivery="101")
    bench.finish()
    assert verdicts_with(bench, "again") == ["review", "review"]


@pytest.mark.usefixtures("only_papers_link")
def test_a_second_frame_of_an_expected_end_matches_it_too(bench, line):
    line.scan(line.picture("sawmill", 0))
    bench.finish()
    line.scan(saved_again(line.picture("sawmill", 0)), "second.jpg")
    bench.finish()
    assert "match" in verdicts_with(bench, "second.jpg")


def test_the_webhook_is_told_with_the_line_and_the_job_is_no_reprocessing(bench, line):
    result, _ = line.scan(line.picture("sawmill", 0))
    write_notices(bench.backend.database)
    told = [json.loads(body) for (body,) in bench.rows(select(notices.c.body).where(notices.c.body != ""))]
    assert [each["faces"][0]["verdict"] for each in told if each["photo"] == result["photo"]] == ["match"]
    with bench.backend.database.connect() as connection:
        assert count_unfinished(connection, BEING_REPROCESSED) == 0


@pytest.mark.parametrize(("seconds", "is_remembered"), [(600, True), (-1, False)])
def test_what_is_remembered_of_a_delivery_changes_no_threshold(
    bench, line, monkeypatch, seconds, is_remembered
):
    monkeypatch.setattr(expected, "REMEMBERED_SECONDS", seconds)
    monkeypatch.setattr(bench, "workers", cache(bench.workers))
    line.scan(line.picture("sawmill", 0))
    amend(bench, "forest 1", delivery="101")
    result, searched_all = line.scan(line.picture("sawmill", 1), "next.jpg")
    assert (result["faces"][0]["verdict"], searched_all) == ("match", is_remembered)
    assert bench.rows(select(findings.c.gallery_size)) == [(AS_EXPECTED,)] * 2
