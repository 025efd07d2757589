"""Teaching species in the console, as a job of the leaf worker."""

import re
import sys
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from sqlalchemy import func, update

from browsing import assert_accessible, browsing
from endgrain.basics.errors import ServerUnavailable
from endgrain.console.service import create_app
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.corrections.erasing import erase
from endgrain.db.tables import leaf_trainings
from endgrain.leaf_intake import lessons
from endgrain.leaf_intake.photos import activate_stored, store_model
from endgrain.leaf_worker import teaching
from endgrain.leaf_worker.models import Models
from endgrain.leaves.collection import read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.queues.leaf_models import NoLeafModel, active_model
from endgrain.queues.steps import Step, questions_for
from endgrain.simulate.leaves import write_leaves
from harness import plain_picture

ODD = "<b>såg</b> & leaf"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return write_leaves(tmp_path_factory.mktemp("lessons"), seed=2, photos=4)


def test_species_are_taught_checked_activated_and_corrected_in_a_browser(stack, generated, tmp_path):
    folder, known, stranger = generated
    (blank := tmp_path / "blank.png").write_bytes(plain_picture(200))
    with browsing(stack.status()["api_url"]) as browser:
        page = browser.new_page()
        page.goto("/leaves")
        page.get_by_label("Your token").fill(stack.system().connect().settings.api_token)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Teach species").click()
        for name, photos in (
            (ODD, [*(folder / "sawleaf").iterdir(), blank]),
            ("wave", (folder / "waveleaf").iterdir()),
        ):
            page.get_by_label("Species").fill(name)
            page.get_by_label("Photos of its leaves").set_input_files(sorted(photos))
            page.get_by_role("button", name="Add photos").click()
            expect(page.locator("#taught")).to_contain_text(name)

        def train(photos):
            page.get_by_role("button", name="Train").click()
            expect(page.locator("#report [data-label=Photos]")).to_have_text(photos)
            expect(page.locator("#report [data-label='Named rightly']")).to_contain_text(["%", "%"])
            assert_accessible(page)
            page.locator("button.primary", has_text="Activate").click()
            expect(page.get_by_text("The model is active.")).to_be_visible()

        if (source := page.get_by_label("Learn from")).count():  # another test's model is active
            source.select_option("false")
        train(["4", "4"])
        page.get_by_role("link", name=ODD).click()
        expect(page.locator(".card", has_text="blank.png")).to_contain_text("no leaf")
        assert_accessible(page)

        page.goto("/leaves")
        page.get_by_label("Leaf photos").set_input_files([known, stranger, blank])
        page.get_by_role("button", name="Name them").click()
        cards = [
            page.locator(".gallery .card", has_text=each.name).first for each in (known, stranger, blank)
        ]
        for card, heading in zip(cards, (ODD, "Unknown species", "No leaf"), strict=True):
            expect(card.get_by_role("heading")).to_have_text(heading)
        expect(cards[0].locator(".pill")).to_have_text(re.compile("sure"))
        expect(cards[1]).to_contain_text("Closest species")
        cards[1].get_by_text("Correct…").click()
        cards[1].get_by_label("The right species").fill("WAVE")
        assert_accessible(page)
        cards[1].get_by_role("button", name="Save").click()
        expect(cards[1].get_by_role("heading")).to_have_text("wave")

        page.get_by_role("link", name="Teach species").click()
        expect(page.locator("#taught")).to_contain_text("1 new")
        page.get_by_role("link", name="wave").click()
        page.get_by_label("New name").fill("Wavy leaf")
        page.get_by_role("button", name="Rename").click()
        expect(page.locator("#taught tbody tr")).to_have_count(2)
        train(["4", "5"])
    assert stack.json("leaf", "classify", stranger)[0]["closest"] == "Wavy leaf"


class Classroom:
    def __init__(self, bench):
        self.backend, self.teacher = bench.backend, teaching.Teacher(bench.backend, Models(bench.backend))

    def add(self, folder):
        return [
            lessons.receive_lesson(self.backend, path.read_bytes(), path.name, folder.name, "manager")
            for path in sorted(folder.iterdir())
        ]

    def ask(self, question, *arguments):
        with self.backend.database.transaction() as connection:
            return question(connection, *arguments)

    def finish(self):
        while (training := self.ask(lessons.latest_training)).finished_at is None:
            self.teacher.take_turn()
        return training

    def train(self, keep_active=False):
        lessons.ask_for_training(self.backend, "manager", keep_active)
        return self.finish()


def test_a_training_survives_outages_and_follows_every_change_to_its_photos(bench, generated, monkeypatch):
    room, backend = Classroom(bench), bench.backend
    saw = room.add(generated[0] / "sawleaf")
    lessons.ask_for_training(backend, "manager", False)
    with pytest.raises(Conflict, match="under way"):
        lessons.ask_for_training(backend, "manager", False)

    def unavailable(*_):
        raise ServerUnavailable("The object store is not answering.")

    with monkeypatch.context() as patch:
        patch.setattr(backend.store, "get", unavailable)
        for _ in range(backend.settings.max_attempts + 1):
            room.teacher.take_turn()
    messages = backend.broker.queue_length(questions_for(Step.LEAF))
    room.ask(lambda c: c.execute(update(leaf_trainings).values(woken_at=func.now() - timedelta(minutes=1))))
    for _ in range(2):
        lessons.wake_forgotten_training(backend)
    assert backend.broker.queue_length(questions_for(Step.LEAF)) == messages + 1
    monkeypatch.setattr(teaching, "TURN_SECONDS", 0)
    assert "two species" in room.finish().problem

    wave = room.add(generated[0] / "waveleaf")
    extra = lessons.receive_lesson(backend, generated[1].read_bytes(), "a.jpg", "waveleaf", "manager")
    lessons.receive_lesson(backend, generated[2].read_bytes(), "b.jpg", "rare", "manager")
    first = room.train()
    assert [(row["species"], row["photos"]) for row in first.report] == [("sawleaf", 4), ("waveleaf", 5)]
    with pytest.raises(NoLeafModel):
        room.ask(active_model)

    activate_stored(backend, first.version)
    room.ask(lessons.teach, extra, "sawleaf", "manager")
    erase(backend, [saw[0]], "manager", "a face is in it", None)
    assert [row["photos"] for row in room.train(keep_active=True).report] == [4, 4]
    for photo in wave[:2]:
        room.ask(lessons.teach, photo, None, "manager")
    assert "two species" in room.train(keep_active=True).problem


def test_a_species_that_only_a_model_knows_is_renamed_and_none_is_lost_in_silence(bench, generated):
    room, backend, backbone = Classroom(bench), bench.backend, Models(bench.backend).backbone()
    paths = [
        path for name in ("lanceleaf", "sawleaf") for path in sorted((generated[0] / name).iterdir())[:3]
    ]
    specimens = [read_specimen(generated[0], path, backbone.observe) for path in paths]
    store_model(backend, LeafModel.train(backbone, specimens).to_bytes())
    for old, new in (("SAWLEAF", "Saw"), ("saw", "Sawn oak")):
        room.ask(lessons.rename_species, old, new)
    with pytest.raises(NotFound):
        room.ask(lessons.rename_species, "sawleaf", "Saw")
    wave = room.add(generated[0] / "waveleaf")
    activate_stored(backend, (first := room.train(keep_active=True)).version)
    assert [row["species"] for row in first.report] == ["Sawn oak", "lanceleaf", "waveleaf"]

    for photo in wave[:2]:
        room.ask(lessons.teach, photo, None, "manager")
    room.train(keep_active=True)
    manager = TestClient(
        create_app(backend), headers={"Authorization": f"Bearer {backend.settings.api_token}"}
    )
    assert "Activating it loses waveleaf." in manager.get("/leaves/teaching").text


def test_a_training_that_kills_its_worker_ends(bench, monkeypatch):
    room = Classroom(bench)
    monkeypatch.setattr(room.teacher, "_work", lambda *_: sys.exit())
    lessons.ask_for_training(bench.backend, "manager", False)
    for _ in range(bench.backend.settings.max_attempts):
        with pytest.raises(SystemExit):
            room.teacher.take_turn()
    assert "the worker died" in room.finish().problem
