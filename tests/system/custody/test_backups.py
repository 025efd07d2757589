"""What `doctor` says of backups, and the cameras' settings in them."""

import shutil
import tomllib

import pytest
from sqlalchemy import text

from endgrain.ingest.camera_file import Profile, read_cameras
from endgrain.ingest.cameras import register_cameras
from endgrain.local.home import Home
from endgrain.monitoring.last_backup import last_backup
from endgrain.operations import doctor
from endgrain.operations.backup import back_up, restore
from endgrain.operations.restored_cameras import restore_cameras, switched_off
from endgrain.operations.schedule import back_up_if_due
from endgrain.queues.broker import Broker
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend

PROFILE = 'stage = "sawmill"\nsite = "Sågen"\ntime_zone = "UTC"\n'
CAMERAS = f"""# Ask the electrician first.
[cameras.infeed]
{PROFILE}stream = "rtsp://user:s3cret@camera.example/main"  # above the chain

[cameras."old gate"]
{PROFILE}enabled = false
"""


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
    desk.change(register_cameras, {"gate": Profile(**tomllib.loads(PROFILE), enabled=False)})
    assert "WARNING camera gate: It is switched off" in run("doctor")
    with_settings(backup_folder=None, backup_hours=1e-9)
    assert "WARNING backup: The last is" in run("doctor")


def test_a_backup_holds_the_cameras_and_a_restore_leaves_them_switched_off(desk, run, tmp_path):
    folder, said = tmp_path / "backup", []
    desk.backend.settings.camera_file_path.write_text(CAMERAS, "utf-8-sig")
    run("backup", folder)
    assert "s3cret" not in str(run("backup", folder, "--json"))
    [saved] = folder.glob("cameras-*")
    desk.worker.close()
    with desk.database.transaction() as connection:
        connection.execute(text("DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
    (home := tmp_path / "new").mkdir()
    new = Backend(desk.backend.settings.model_copy(update={"home": home}))
    restore(new, folder, lambda keys, _: keys, said.append)
    new.database.engine.dispose()

    cameras, restored = read_cameras(new.settings), home / "cameras.toml"
    assert {name: each.enabled for name, each in cameras.items()} == {"infeed": False, "old gate": False}
    assert set(restored.read_text().splitlines()) == set(CAMERAS.splitlines())
    assert {each.stat().st_mode & 0o777 for each in (saved, restored)} == {0o600}
    assert "`enabled = true`" in said[-1] and said[-1].endswith("These were on: infeed.")
    assert last_backup(new.settings).folder == str(folder)

    shutil.rmtree(folder)
    desk.backend.settings = desk.backend.settings.model_copy(update={"cameras_file": tmp_path / "gone.toml"})
    assert "gone.toml cannot be read" in str(
        back_up(desk.backend, folder, lambda keys, _: keys, print).problems
    )


def test_a_restore_replaces_no_camera_file_and_starts_no_camera_of_a_faulty_one(tmp_path):
    (saved := tmp_path / "cameras-1.toml").write_text(CAMERAS)
    (home := tmp_path / "home").mkdir()
    settings = Settings(home=home)
    assert restore_cameras(settings, saved) == restore_cameras(settings, saved)
    settings.camera_file_path.write_text("# mine")
    assert "left as it is" in restore_cameras(settings, saved)
    assert settings.camera_file_path.read_text() == "# mine"
    assert (home / saved.name).read_text().count("enabled = false") == 2
    assert "cannot be written" in restore_cameras(Settings(home=home, cameras_file=home / "no/file"), saved)

    settings.camera_file_path.unlink()
    for faulty in (CAMERAS.encode() + b"[", CAMERAS.encode("utf-16"), b"cameras = 3"):
        saved.write_bytes(faulty)
        assert "not restored" in restore_cameras(settings, saved)
    assert not settings.camera_file_path.exists()


@pytest.mark.parametrize(
    "layout",
    [
        "[cameras.a]\nenabled = true # since May\n[cameras.b]\nx = 1",
        "[cameras.a]\r\nx = 1\r\n[cameras.a.bucket]\r\nname = 'n'\r\n[cameras.b]",
        "[cameras.a]\nx = 1\n[cameras.b]\n[cameras.a.bucket]\nname = 'n'",
        "[cameras]\na = {x = 1}\nb = {x = 2, bucket = {name = 'n'}}",
        "cameras.a.x = 1\ncameras.b.x = 2\ncameras.a.y = 3",
        "[cameras]\na.x = 1\nb.x = 2\na.y = 3",
    ],
)
def test_cameras_are_switched_off_however_the_file_is_laid_out(layout):
    edited, were_on = switched_off(f"# a comment\n{layout}")
    wanted = {name: each | {"enabled": False} for name, each in tomllib.loads(layout)["cameras"].items()}
    assert (tomllib.loads(edited), were_on) == ({"cameras": wanted}, ["a", "b"])
    assert edited.startswith("# a comment")
