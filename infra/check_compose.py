"""Validates docker-compose.yml with Compose from conda-forge, which needs no Docker engine."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from endgrain.local.install import install_packages

COMPOSE_FILE = Path(__file__).parent.parent / "docker-compose.yml"

with tempfile.TemporaryDirectory() as folder:
    install_packages(["docker-compose"], Path(folder, "prefix"), Path(folder, "downloads"))
    program = next(Path(folder, "prefix").rglob("docker-compose"))
    command = [program, "--file", COMPOSE_FILE, "--env-file", os.devnull, "config", "--quiet"]
    secrets = dict.fromkeys(re.findall(r"\$\{(\w+):\?", COMPOSE_FILE.read_text()), "for-validation")
    subprocess.run(command, env=secrets, check=True)
    if subprocess.run(command, env={}, capture_output=True).returncode == 0:
        raise SystemExit("docker-compose.yml starts without any password being set.")
print("docker-compose.yml is valid.")
