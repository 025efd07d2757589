"""A power cut and a full disk, on a real ext4 file system. benchmarks/faults.py is the long version."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from disk_image import CannotMount, DiskImage
from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.basics.errors import DiskFull
from endgrain.custody.corrections.erasing import erase
from endgrain.ingest.feeds.spool import Label, Spool
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import receipt_for
from endgrain.local.system import System
from endgrain.operations.verify import verify
from endgrain.queues.jobs import finish
from endgrain.running.settings import Settings
from harness import eventually, plain_picture


@pytest.fixture
def disk(tmp_path):
    try:
        with DiskImage(tmp_path) as image:
            yield image
    except CannotMount as error:
        pytest.skip(str(error))


def is_in_a_file(data, folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                if data in Path(parent, name).read_bytes():
                    return True
    return False


def test_nothing_acknowledged_is_lost_to_a_power_cut_or_a_full_disk_and_no_one_need_step_in(disk):
    settings = Settings(home=disk.root / "home")
    with System(settings).servers_alone() as backend:
        backend.prepare()
        Spool(settings.spools / "line").put(Label(receipt=receipt_for(1), name="frame"), b"pixels")
        for shade in range(24):
            receive(backend, plain_picture(shade), f"{shade}.png", Origin(Stage.FOREST))
        erased = receive(backend, private := plain_picture(99), "99.png", Origin(Stage.FOREST))
        with backend.database.transaction() as connection:
            finish(connection, [erased], PhotoStatus.DONE)
        assert is_in_a_file(private, settings.home / "minio")
        erase(backend, [erased], "manager", "a garden", None)
        assert not is_in_a_file(private, settings.home / "minio")
        disk.cut_power()

    lock = settings.home / "postgres/data/postmaster.pid"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user="nobody") as stranger:
        lock.write_text("\n".join([str(stranger.pid), *lock.read_text().split("\n")[1:]]))
        with (system := System(settings)).servers_alone() as backend:
            assert vars(verify(backend)) == {"objects": 24, "problems": [], "orphans": []}
            assert len(Spool(settings.spools / "line")) == 1
            assert not is_in_a_file(private, settings.home / "minio")

            def pids():
                return {service.name: service.pid for service in system.services()}

            for log in (settings.home / "service-logs").iterdir():
                log.write_bytes(b"")  # so that its next line needs a new block
            before = pids()
            with disk.filled():
                with pytest.raises(DiskFull):
                    backend.check_health()
                for name in ("postgres", "minio"):
                    os.kill(before[name], signal.SIGKILL)
                eventually(lambda: all(pids()[name] != before[name] for name in ("postgres", "minio")))
            receive(backend, plain_picture(24), "24.png", Origin(Stage.FOREST))
            backend.check_health()
            assert vars(verify(backend)) == {"objects": 25, "problems": [], "orphans": []}
