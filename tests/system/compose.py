"""The Compose files as Compose from conda-forge reads them, which needs no Docker engine."""

import json
import os
import subprocess
from pathlib import Path

from endgrain.local.install import installed
from endgrain.running.settings import Settings

ROOT = Path(__file__).parents[2]
FILES = (ROOT / "docker-compose.yml", *sorted(ROOT.glob("infra/docker-compose.*.yml")))
PIN = "docker-compose==5.5.1"
SECRETS = dict.fromkeys(
    (
        "POSTGRES_PASSWORD",
        "REDIS_PASSWORD",
        "MINIO_PASSWORD",
        "ENDGRAIN_API_TOKEN",
        "ENDGRAIN_FLOWER_PASSWORD",
    ),
    "for-validation",
)


def services_of(files, variables: dict[str, str]) -> dict[str, dict]:
    """With these variables in `.env`. Raises `CalledProcessError` if Compose refuses."""
    prefix = installed("Compose", [PIN], Settings().downloads, print).parent
    options = [*(f"--file={path}" for path in files), f"--env-file={os.devnull}"]
    command = [next(prefix.rglob("docker-compose")), *options, "config", "--format=json"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    try:
        done.check_returncode()
    except subprocess.CalledProcessError as error:
        error.add_note(done.stderr)
        raise
    return json.loads(done.stdout.replace("$$", "$"))["services"]  # its output keeps the escapes
