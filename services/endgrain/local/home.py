"""The files of one installation."""

import json
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from endgrain.running.disks import flush

SECRET_NAMES = ("postgres_password", "redis_password", "s3_secret_key", "api_token", "flower_password")


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def run(self) -> Path:
        """What is written anew at each start."""
        return self.root / "run"

    @property
    def logs(self) -> Path:
        return self.root / "service-logs"

    @property
    def secrets_file(self) -> Path:
        return self.root / "secrets.json"

    @property
    def ports_file(self) -> Path:
        return self.root / "ports.json"

    @property
    def demo_marker(self) -> Path:
        """`demo` leaves it in the home that it makes, and makes that home anew at each run."""
        return self.root / "simulated-logs-only"

    def create(self) -> None:
        for folder in (self.root, self.run, self.logs, self.root / "postgres", self.root / "minio"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def secrets(self) -> dict[str, str]:
        if not self.secrets_file.exists():
            write_json(self.secrets_file, {name: secrets.token_hex(20) for name in SECRET_NAMES})
        return read_json(self.secrets_file)


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text()))


def write_json(path: Path, values: dict[str, Any]) -> None:
    write_private(path, json.dumps(values, indent=2) + "\n")


def write_private(path: Path, text: str) -> None:
    """Readable by its owner alone from the first byte, and never seen half written."""
    descriptor, unfinished = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        flush(Path(unfinished))
        Path(unfinished).replace(path)
    finally:
        Path(unfinished).unlink(missing_ok=True)
    flush(path.parent)
