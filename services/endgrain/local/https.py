"""Caddy, which gives the console and Flower the HTTPS that phones need."""

import socket
from collections.abc import Callable
from pathlib import Path

from endgrain.basics.errors import ServerUnavailable
from endgrain.local.install import installed
from endgrain.running.settings import LOOPBACK, Settings

PIN = "caddy==2.11.2"
CADDYFILE = Path(__file__).parent / "Caddyfile"


def caddy_command(settings: Settings, report: Callable[[str], None]) -> tuple[str, ...]:
    programs = installed("Caddy (about 17 MB, once)", [PIN], settings.downloads, report)
    return str(programs / "caddy"), "run", f"--config={CADDYFILE}"


def caddy_environment(settings: Settings) -> dict[str, str]:
    """The Caddyfile reads the other settings itself. Its certificates go to `caddy/` in the home."""
    return {
        "API_ADDRESS": settings.required("api_url"),
        "FLOWER_ADDRESS": settings.required("flower_url"),
        "XDG_DATA_HOME": ".",
        "XDG_CONFIG_HOME": "run",
    }


def own_authority(settings: Settings) -> Path:
    """The certificate that phones must trust, where the host has no public name."""
    return settings.home / "caddy/pki/authorities/local/root.crt"


def check_listening(settings: Settings) -> None:
    """It asks for no certificate, since a public authority may take minutes to give one."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings.https_listen, settings.https_listen)
    try:
        socket.create_connection((host, settings.https_port), timeout=10).close()
    except OSError as error:
        raise ServerUnavailable(f"Caddy is not listening: {error}") from None
