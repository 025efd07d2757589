"""The part of faults.py that cuts the power and fills the disk, while uploads and a camera bring photos."""

import hashlib
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import httpx
from sqlalchemy import select

from disk_image import DiskImage
from endgrain.cli.output import print_json
from endgrain.db.tables import photos
from endgrain.ingest.feeds.taking import ABANDONED_SECONDS
from endgrain.servers.storage import DamagedObject, Shelf
from harness import User, eventually, groups, write_cameras

FULL_SECONDS = 20
PATIENCE_SECONDS = 900


class Sender:
    """Uploads each photo until it is acknowledged."""

    def __init__(self, user: User) -> None:
        self._user, self.waiting, self.acknowledged = user, list[Path](), list[Path]()

    def connect(self) -> None:
        settings = self._user.system().connect().settings
        self.api = httpx.Client(
            base_url=f"{settings.api_url}/api",
            headers={"Authorization": f"Bearer {settings.api_token}"},
            timeout=PATIENCE_SECONDS,
        )

    def send(self, until: int, reached: Event | None = None) -> None:
        """Sets `reached` at that many acknowledgements and goes on, or else stops there."""
        while self.waiting and (reached or len(self.acknowledged) < until):
            try:
                file = (self.waiting[0].name, self.waiting[0].read_bytes())
                answer = self.api.post("/photos", data={"stage": "forest"}, files={"files": file})
            except httpx.TransportError:
                break
            if answer.status_code != 202:
                break
            self.acknowledged.append(self.waiting.pop(0))
            if reached and len(self.acknowledged) >= until:
                reached.set()
        if reached:
            reached.set()


def strike_the_disk(folder: Path, truth: dict[str, str], strikes: list[str], seed: int) -> dict:
    chance = random.Random(seed)
    forest, sawmill = (sorted((folder / stage).iterdir()) for stage in ("forest", "sawmill"))
    with tempfile.TemporaryDirectory() as scratch, DiskImage(Path(scratch)) as disk:
        user, inbox = User(disk.root / "home", vision_workers=1), Path(scratch, "inbox")
        inbox.mkdir()
        user.run("up", "--detach")
        write_cameras(user.home, line={"folder": str(inbox), "remove": True})
        sender, lost = Sender(user), set[str]()
        sender.connect()
        for number, strike in enumerate(strikes):
            for path in sawmill[number :: len(strikes)]:
                shutil.copyfile(path, inbox / path.name)
            if number % 2:  # so that it strikes while the camera's files are being removed
                time.sleep(ABANDONED_SECONDS)
            sender.waiting += forest[number :: len(strikes)]
            with ThreadPoolExecutor(1) as pool:
                until = len(sender.acknowledged) + chance.randint(1, len(sender.waiting))
                pool.submit(sender.send, until, reached := Event())
                reached.wait()
                seen = (
                    _cut(disk, user, sender) if strike == "power cut" else _fill(disk, user, sender, number)
                )
            dropped = [path for earlier in range(number + 1) for path in sawmill[earlier :: len(strikes)]]
            lost |= _lost(
                user, [*sender.acknowledged, *(path for path in dropped if not (inbox / path.name).exists())]
            )
            print_json({"fault": strike, **seen, "lost": len(lost)})
        eventually(lambda: sender.send(len(forest)) or not sender.waiting, PATIENCE_SECONDS, 1)
        eventually(lambda: not any(inbox.iterdir()) and not user.status()["backlog"], PATIENCE_SECONDS, 3)
        results = user.json("photos")
        logs = groups(
            {
                Path(each["photo"]).name: face["log"]
                for each in results
                for face in each["faces"]
                if face["log"]
            }
        )
        outcome = {
            "faults": Counter(strikes),
            "photos": len(forest + sawmill),
            "statuses": Counter(result["status"] for result in results),
            "lost": len(lost | _lost(user, forest + sawmill)),
            "logs": len(logs),
            "wrong_logs": sum(len({truth.get(name, name) for name in log}) > 1 for log in logs),
            "verified": user.json("verify")[0]["ok"],
        }
        user.run("down")
        return outcome


def _cut(disk: DiskImage, user: User, sender: Sender) -> dict:
    disk.cut_power()
    began = time.monotonic()
    user.run("up", "--detach")  # as the systemd unit does at boot
    sender.connect()
    return {"pause": round(time.monotonic() - began, 1)}


def _fill(disk: DiskImage, user: User, sender: Sender, number: int) -> dict:
    """The servers are killed on the full disk, as they may be by it."""
    with disk.filled():
        health = sender.api.get("/health").status_code
        for name in ("postgres", "minio")[: 1 + number % 2]:
            if pid := user.pids()[name]:
                os.kill(pid, signal.SIGKILL)
        time.sleep(FULL_SECONDS)
    began = time.monotonic()
    eventually(lambda: sender.api.get("/health").status_code == 200, PATIENCE_SECONDS, 0.2)
    return {"health": health, "pause": round(time.monotonic() - began, 1)}


def _lost(user: User, acknowledged: list[Path]) -> set[str]:
    """Looked at before anything is sent again, which would mend it."""
    backend = user.system().connect()
    with backend.database.connect() as connection:
        recorded = set(connection.scalars(select(photos.c.sha256)))
    backend.database.engine.dispose()

    def is_kept(path: Path) -> bool:
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        with suppress(DamagedObject):
            return sha256 in recorded and bool(backend.store.get(Shelf.ORIGINALS, sha256))
        return False

    return {path.name for path in acknowledged if not is_kept(path)}
