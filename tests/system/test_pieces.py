"""A pile is done in pieces, and that changes nothing but who waits."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select, text, update

from endgrain.basics.domain import COPY, Stage
from endgrain.custody.corrections.claims import RETIRED
from endgrain.custody.linking.settling import settle
from endgrain.db.custody_tables import log_cards
from endgrain.db.search_tables import searches
from endgrain.db.tables import faces, findings, templates
from endgrain.matcher import tasks as matching
from endgrain.matcher.searcher import Searcher
from endgrain.matching.gallery import Gallery
from endgrain.operations.verify import verify
from endgrain.queues.steps import Step, Urgency
from endgrain.simulate.backdrops import conveyor
from endgrain.simulate.camera import photograph, to_jpeg
from endgrain.simulate.chain import FRAME
from endgrain.simulate.pile import Pile, felled_logs
from endgrain.simulate.weather import weather
from endgrain.vision import faces as finding
from endgrain.vision_worker import tasks as reading
from endgrain.workers import batch

FACES = 5


@pytest.fixture(scope="module")
def pictures():
    """A pile in the forest, the same logs stacked anew, and one of them on the line."""
    rng = np.random.default_rng(3)
    logs = felled_logs(rng, [300] * FACES, side=320)
    aged = [replace(log, cut=weather(rng, log.cut, 0.3)) for log in reversed(logs)]
    piles = (Pile(rng, each, 1000) for each in (logs, aged))
    forest, load = (to_jpeg(each.photograph(rng, each.camera((1100, 825)))) for each in piles)
    return forest, load, photograph(rng, aged[0].cut, conveyor(rng, FRAME))


@pytest.fixture
def in_pieces(monkeypatch):
    def begin():
        monkeypatch.setattr(reading, "PIECE_FACES", 2)
        monkeypatch.setattr(matching, "LINKED_FACES", 2)
        monkeypatch.setattr(batch, "BATCH_SECONDS", 0)

    return begin


def by_turns(bench, workers):
    """Every unfinished photo gets a step in each round."""
    while waiting := bench.jobs():
        for job in waiting:
            bench.advance(job.photo_id, workers)


def until(bench, photo_id, workers, condition):
    while not condition():
        bench.advance(photo_id, workers)


def outcome(bench):
    settle(bench.backend.database)
    found = select(*findings.c["first_face_id", "second_face_id", "score", "measures", "gallery_size"])
    cards = bench.rows(select(*log_cards.c["face_id", "sightings", "flags"]).order_by(log_cards.c.face_id))
    return (
        bench.rows(select(*templates.c["face_id", "data"]).order_by(templates.c.face_id)),
        bench.rows(found.order_by(*findings.c["first_face_id", "second_face_id", "gallery_size"])),
        [(card.face_id, card.sightings, sorted(flag["kind"] for flag in card.flags)) for card in cards],
        [[(face["verdict"], face["score"]) for face in each["faces"]] for each in bench.results()],
    )


def test_piles_whose_pieces_are_mixed_give_what_they_give_whole(bench, pictures, in_pieces, monkeypatch):
    forest, load, _ = pictures
    search = Searcher.search

    def with_one_copy_missed(self, key, *more):
        found = search(self, key, *more)
        if self.stored.places([key])[key].face == 2 * FACES + 1:
            for each in found.findings:
                each.evidence.measures[COPY] = 0
        return found

    def run():
        for data, stage in ((forest, Stage.FOREST), (load, Stage.YARD), (forest + b"copy", Stage.SAWMILL)):
            bench.send(data, stage)
        by_turns(bench, bench.workers())
        return outcome(bench)

    monkeypatch.setattr(Searcher, "search", with_one_copy_missed)
    monkeypatch.setattr(batch, "BATCH_SECONDS", 600)
    whole = run()
    assert sum(row.measures[COPY] for row in whole[1] if row.second_face_id > 2 * FACES) == FACES
    with bench.backend.database.transaction() as connection:
        connection.execute(text("DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
    bench.backend.prepare()
    in_pieces()
    assert list(map(repr, run())) == list(map(repr, whole))
    owners = select(faces.c.photo_id).join_from(templates, faces).order_by(templates.c.position).limit(6)
    assert [row.photo_id for row in bench.rows(owners)] == [1, 1, 2, 2, 3, 3]
    assert (bench.rows(select(searches)), verify(bench.backend).problems) == ([], [])


def test_a_frame_between_a_piles_pieces_has_none_to_index_and_is_linked_later(
    bench, pictures, in_pieces, monkeypatch
):
    forest, _, frame = pictures
    in_pieces()
    workers, added, add = bench.workers(), [], Gallery.add
    monkeypatch.setattr(Gallery, "add", lambda self, key, data: (added.append(key), add(self, key, data)))
    pile = bench.send(forest)
    assert [bench.advance(pile, workers)[pile] for _ in range(5)] == [Step.EMBED, Step.MATCH] * 2 + [
        Step.EMBED
    ]
    assert added == [1, 2, 3, 4]
    log = bench.send(frame, Stage.SAWMILL, urgency=Urgency.CAMERA)
    assert [bench.advance(log, workers)[log] for _ in range(2)] == [Step.MATCH, None]
    assert added == [1, 2, 3, 4]
    by_turns(bench, workers)
    assert bench.results()[1]["faces"][0]["verdict"] == "match"


def test_a_worker_that_dies_in_every_piece_loses_only_that_piece(bench, pictures, in_pieces, monkeypatch):
    forest, load, _ = pictures
    bench.backend.settings = bench.backend.settings.model_copy(update={"max_attempts": 2})
    bench.send(forest)
    bench.finish()
    in_pieces()
    workers, searched, search = bench.workers(), [], Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda *given: (searched.append(given[1]), search(*given))[1])

    def dying(work):
        def before_the_commit(*given):
            work(*given)
            raise SystemExit

        return before_the_commit

    pile = bench.send(load, Stage.SAWMILL, urgency=Urgency.CAMERA)
    while bench.jobs():
        with pytest.raises(SystemExit):
            bench.advance(pile, {step: dying(work) for step, work in workers.items()})
        assert bench.jobs()[0].attempts == 1
        bench.advance(pile, workers)
        assert all(job.urgency == Urgency.PERSON for job in bench.jobs()), "a pile leaves the line's lane"
    assert searched == sorted([*range(FACES + 1, 2 * FACES + 1)] * 2)
    assert [face["verdict"] for face in bench.results()[1]["faces"]] == ["match"] * FACES
    assert len(bench.rows(select(findings))) == FACES


def test_a_template_that_is_retired_between_two_turns_is_passed_over(bench, pictures, in_pieces):
    forest, load, _ = pictures
    bench.send(forest)
    bench.finish()
    in_pieces()
    pile, workers = bench.send(load, Stage.SAWMILL), bench.workers()
    until(bench, pile, workers, lambda: len(bench.rows(select(searches))) == FACES - 1)
    with bench.backend.database.transaction() as connection:
        connection.execute(update(templates).where(templates.c.position <= FACES).values(RETIRED))
    by_turns(bench, workers)
    assert (bench.results()[1]["status"], bench.rows(select(findings))) == ("done", [])


def test_a_photo_of_too_many_faces_is_refused_with_advice(bench, pictures, monkeypatch):
    monkeypatch.setattr(finding, "MOST_FACES", FACES - 1)
    bench.send(pictures[0])
    [result] = bench.finish()
    assert (result["status"], "photograph the pile in parts" in result["reason"]) == ("rejected", True)
