"""Validates the Compose files with Compose from conda-forge, which needs no Docker engine."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import typer

from endgrain.cli.app import app
from endgrain.local.https import PIN, caddy_command
from endgrain.local.install import install_packages
from endgrain.running.settings import ENV_PREFIX, LOOPBACK, Settings

ROOT = Path(__file__).parent.parent
FILES = (ROOT / "docker-compose.yml", *sorted(ROOT.glob("infra/docker-compose.*.yml")))
UPSTREAMS = ("api:8000", "flower:5555")


def check_https(service: dict) -> None:
    """Caddy itself reads the mounted file with the container's variables."""
    caddy, *_ = caddy_command(Settings(), print)
    [mounted] = (each["source"] for each in service["volumes"] if each["target"] == "/etc/caddy/Caddyfile")
    adapted = subprocess.check_output(
        [caddy, "adapt", f"--config={mounted}"], env=service["environment"] | {"HOME": "/root"}
    )
    served = {
        (int(server["listen"][0].rpartition(":")[2]), *re.findall(r'"dial": "(.*?)"', json.dumps(server)))
        for server in json.loads(adapted)["apps"]["http"]["servers"].values()
    }
    if served != set(zip((port["target"] for port in service["ports"]), UPSTREAMS, strict=True)):
        raise SystemExit(f"Caddy serves {served}, which is not what Compose publishes.")
    if service["image"] != PIN.replace("==", ":"):
        raise SystemExit(f"Compose runs {service['image']}, and the tests {PIN}.")


def check_service(name: str, service: dict) -> None:
    for port in service.get("ports", ()):
        if name not in ("api", "flower") or port.get("host_ip") != LOOPBACK:
            raise SystemExit(f"{name} publishes port {port['published']}.")
    if "build" not in service:
        return
    probe = service.get("healthcheck", {}).get("test", [])[2:]
    for command, *arguments in filter(None, (service["command"], probe)):
        typer.main.get_command(app).commands[command].make_context(command, arguments)
    known = {f"{ENV_PREFIX}{field.upper()}" for field in Settings.model_fields} | {"FORWARDED_ALLOW_IPS"}
    if unknown := service["environment"].keys() - known:
        raise SystemExit(f"{name} sets {min(unknown)}, which is no setting.")


with tempfile.TemporaryDirectory() as folder:
    install_packages(["docker-compose"], Path(folder, "prefix"), Path(folder, "downloads"))
    program = next(Path(folder, "prefix").rglob("docker-compose"))
    config = [
        program,
        *(f"--file={path}" for path in FILES),
        f"--env-file={os.devnull}",
        "config",
        "--format=json",
    ]
    secrets = dict.fromkeys(
        re.findall(r"\$\{(\w+):\?", "".join(map(Path.read_text, FILES))), "for-validation"
    )
    services = json.loads(subprocess.check_output(config, env=secrets))["services"]
    check_https(services.pop("https"))
    for name, service in services.items():
        check_service(name, service)
    if subprocess.run(config, env={"ENDGRAIN_HTTPS_HOST": "localhost"}, capture_output=True).returncode == 0:
        raise SystemExit("docker-compose.yml starts without any password being set.")
print("The Compose files are valid.")
