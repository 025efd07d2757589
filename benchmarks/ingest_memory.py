"""The peak memory of `endgrain ingest` for one flat folder of small, distinct, generated JPEG files."""

import os
import sys
import time
from pathlib import Path

import psutil
import typer
from homes import fresh_system

from endgrain.cli.output import print_json
from harness import User, plain_picture


def main(few: int = 5000, many: int = 50000) -> None:
    picture, peaks = plain_picture(format="JPEG"), []
    with fresh_system() as (user, scratch):
        workers = psutil.Process(user.pids()["vision"])
        workers.suspend()  # only ingest is measured, and their work would take an hour
        for count in (few, many):
            folder = scratch / str(count)
            folder.mkdir()
            for number in range(count):
                (folder / f"IMG_{number:06}.jpg").write_bytes(picture + f"{count} {number}".encode())
            began, before = time.monotonic(), user.status()["received"]
            peaks.append(_peak_megabytes(user, folder))
            seconds, stored = round(time.monotonic() - began), user.status()["received"] - before
            print_json({"files": count, "stored": stored, "peak_mb": round(peaks[-1], 1), "seconds": seconds})
        workers.resume()
    print_json({"ratio": round(peaks[1] / peaks[0], 3)})


def _peak_megabytes(user: User, folder: Path) -> float:
    command = [sys.executable, "-m", "endgrain.cli", "ingest", str(folder), "--stage", "sawmill", "--json"]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawn(sys.executable, command, user.environment, file_actions=quiet), 0
    )
    if status != 0:
        raise SystemExit("ingest failed")
    return usage.ru_maxrss / 1024


if __name__ == "__main__":
    typer.run(main)
