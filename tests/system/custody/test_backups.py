"""What `doctor` says of backups, and the cameras' settings in them."""

import pytest

from endgrain.local.home import Home
from endgrain.operations import doctor
from endgrain.operations.schedule import back_up_if_due
from endgrain.queues.broker import Broker


@pytest.fixture
def all_workers_answer(desk, monkeypatch):
    monkeypatch.setattr(Broker, "served_queues", lambda _: set(doctor._queues(desk.backend, True)))


@pytest.mark.usefixtures("all_workers_answer")
def test_doctor_is_never_content_without_a_backup_and_fails_once_there_is_something_to_lose(
    desk, run, tmp_path, monkeypatch
):
    def with_settings(**changes):
        monkeypatch.setattr(desk.backend, "settings", desk.backend.settings.model_copy(update=changes))

    assert "WARNING backup: None has been made." in run("doctor")
    assert [each["check"] for each in run("doctor", "--json") if not each["ok"]] == ["backup"]
    desk.see("forest")
    assert "PROBLEM backup: None has been made." in run("doctor", status=1)

    (marker := Home(desk.backend.settings.home).demo_marker).touch()
    with_settings(backup_folder=tmp_path / "real")
    back_up_if_due(desk.backend)
    assert "WARNING backup" in run("doctor") and not (tmp_path / "real").exists()
    marker.unlink()

    run("backup", tmp_path / "real")
    assert "ok backup: The last is" in run("doctor")
    with_settings(backup_folder=None, backup_hours=1e-9)
    assert "WARNING backup: The last is" in run("doctor")
