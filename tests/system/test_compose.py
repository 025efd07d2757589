"""The services' own code, with the commands and variables that Compose gives them. No container runs."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from fastapi.testclient import TestClient

from compose import FILES, ROOT, SECRETS, services_of
from endgrain.console.service import create_app
from endgrain.local.install import installed_servers
from endgrain.local.ports import passing_ports
from endgrain.monitoring.last_backup import last_backup
from endgrain.operations.backup import read_backup
from endgrain.operations.doctor import diagnose
from endgrain.running import disks
from endgrain.running.settings import LOOPBACK, load_settings
from endgrain.servers.backend import Backend
from harness import eventually, plain_picture
from hosts import running

WITH_BACKUPS = (FILES[0], ROOT / "infra/docker-compose.backup.yml")
SERVERS = ("DATABASE_URL", "REDIS_URL", "S3_URL", "S3_ACCESS_KEY", "S3_SECRET_KEY", "S3_BUCKET")
TOKEN = {"Authorization": f"Bearer {SECRETS['ENDGRAIN_API_TOKEN']}"}
IMAGE_USER = 1000
# It may read the interpreter wherever that lies, and write only where the image's user could.
AS_IMAGE_USER = (
    *("setpriv", f"--reuid={IMAGE_USER}", f"--regid={IMAGE_USER}", "--clear-groups"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
)
needs_root = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root can act as Docker and as another user"
)


def environment_of(service, servers, folder):
    """The test's servers, ports and folders stand in for the container's."""
    own, given = servers.as_environment(), service["environment"]
    home, (api_port, metrics_port) = folder / "home", passing_ports(2)
    home.mkdir(parents=True)
    volumes = {
        each["target"]: folder / each["source"] for each in service["volumes"] if each.get("read_only")
    }
    for volume in volumes.values():
        volume.mkdir()
    reserved = given["ENDGRAIN_RESERVE_FOLDERS"].split(":")
    local = {
        "ENDGRAIN_RESERVE_FOLDERS": ":".join(str(volumes[each]) for each in reserved),
        **dict.fromkeys(("ENDGRAIN_LISTEN", "ENDGRAIN_METRICS_LISTEN"), LOOPBACK),
        "ENDGRAIN_API_PORT": str(api_port),
        "ENDGRAIN_METRICS_PORT": str(metrics_port),
    }
    return {
        **{name: local.get(name, value) for name, value in given.items()},
        **{f"ENDGRAIN_{name}": own[f"ENDGRAIN_{name}"] for name in SERVERS},
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
        "HOME": str(home),
    }


def settings_from(environment):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("XDG_DATA_HOME", raising=False)
        for name, value in environment.items():
            patch.setenv(name, value)
        return load_settings()


def with_backups(disk, folder):
    return services_of(
        WITH_BACKUPS, SECRETS | {"BACKUP_DISK": str(disk), "ENDGRAIN_BACKUP_FOLDER": str(folder)}
    )


def hand_over(services):
    service = services["backup-folder"]
    subprocess.run(service["command"], env=service["environment"] | {"PATH": os.defpath}, check=True)


def test_the_api_keeps_the_reserve_and_its_jobs_have_a_worker(bench, tmp_path, monkeypatch):
    services, servers = services_of(FILES[:1], SECRETS), bench.backend.settings
    settings = settings_from(environment_of(services["api"], servers, tmp_path / "api"))
    worker = [sys.executable, "-m", "endgrain.cli", *services["api-jobs"]["command"]]
    with ExitStack() as held:
        environment = environment_of(services["api-jobs"], servers, tmp_path / "jobs")
        held.enter_context(running(*worker, env=environment))
        held.callback((backend := Backend(settings)).database.engine.dispose)
        api = TestClient(create_app(backend), headers=TOKEN)

        def upload():
            return api.post(
                "/api/photos", data={"stage": "forest"}, files={"files": ("a.png", plain_picture())}
            )

        with monkeypatch.context() as patch:
            patch.setattr(disks, "RESERVE_BYTES", 10**18)
            for answer in (upload(), api.get("/api/health")):
                assert (answer.status_code, "disk is full" in answer.text) == (503, True)
            assert str(tmp_path / "api") in next(diagnose(settings)).problem
        assert upload().status_code == 202
        assert api.get("/api/exports/csv").status_code == 200

    (tmp_path / "api/minio").rmdir()
    assert "minio is not there" in next(diagnose(settings)).problem


@needs_root
def test_ingest_gives_the_disks_gauge_and_backs_up_to_a_folder_that_docker_made(bench, tmp_path):
    (folder := tmp_path / "back up").mkdir(mode=0o755)  # as Docker makes a bind mount's missing source
    (cameras := tmp_path / "cameras.toml").write_text("# none yet\n")
    services = with_backups(folder, folder)
    assert str(folder) in [each["target"] for each in services["ingest"]["volumes"]]
    environment = environment_of(services["ingest"], bench.backend.settings, tmp_path / "ingest") | {
        "ENDGRAIN_CAMERAS_FILE": str(cameras),
        "ENDGRAIN_DOWNLOADS": str(installed_servers(bench.backend.settings.downloads, print).parents[1]),
    }
    os.chown(environment["HOME"], IMAGE_USER, IMAGE_USER)
    settings = settings_from(environment)
    bench.send(plain_picture())
    hand_over(services)

    command = [*AS_IMAGE_USER, sys.executable, "-m", "endgrain.cli", *services["ingest"]["command"]]
    with running(*command, env=environment, cwd=environment["HOME"]):
        eventually(lambda: last_backup(settings).taken_at or last_backup(settings).error)
        assert last_backup(settings).error is None
        gauges = httpx.get(settings.metrics_url, trust_env=False).text
    assert "\nendgrain_disk_room_bytes " in gauges
    backup = read_backup(folder)
    assert (backup.photos, (folder / backup.cameras).read_text()) == (1, "# none yet\n")


@needs_root
def test_a_backup_folder_is_made_only_on_a_mounted_disk_and_no_other_files_change_hands(tmp_path):
    folder = tmp_path / "mill/endgrain"
    hand_over(services := with_backups(tmp_path, folder))
    assert list(tmp_path.iterdir()) == []

    folder.parent.mkdir()
    hand_over(services)
    assert (folder.stat().st_uid, folder.stat().st_mode & 0o777) == (IMAGE_USER, 0o700)

    hand_over(with_backups(tmp_path, folder.parent))
    assert folder.parent.stat().st_uid == 0
