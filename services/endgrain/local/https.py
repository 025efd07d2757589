"""Caddy, which gives the console and Flower the HTTPS that phones need."""

import socket
from collections.abc import Callable
from pathlib import Path

from endgrain.basics.errors import ServerUnavailable
from endgrain.local.install import installed
from endgrain.running.settings import LOOPBACK, Settings

PIN = "caddy==2.11.2"
SCRIPT = Path(__file__).parent / "caddy.sh"


def installed_caddy(settings: Settings, report: Callable[[str], None]) -> Path:
    return installed("Caddy (about 17 MB, once)", [PIN], settings.downloads, report) / "caddy"


def caddy_command(settings: Settings, report: Callable[[str], None]) -> tuple[str, ...]:
    return "/bin/sh", str(SCRIPT), str(installed_caddy(settings, report)), "run"


def caddy_environment(settings: Settings) -> dict[str, str]:
    """The Caddyfile reads the other settings itself. Its certificates go to `caddy/` in the home."""
    return {
        "API_ADDRESS": settings.required("api_url"),
        "FLOWER_ADDRESS": settings.required("flower_url"),
        "XDG_DATA_HOME": ".",
        "XDG_CONFIG_HOME": "run",
    }


def own_authority(settings: Settings) -> Path | None:
    """The certificate that phones must trust, if Caddy signs for the host. Caddy makes it even if not."""
    signed = settings.home / "caddy/certificates/local" / settings.required("https_host").lower()
    is_used = settings.https_acme_url is None and signed.exists()
    return settings.home / "caddy/pki/authorities/local/root.crt" if is_used else None


def check_listening(settings: Settings) -> None:
    """It asks for no certificate, since a public authority may take minutes to give one."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings.https_listen, settings.https_listen)
    try:
        socket.create_connection((host, settings.https_port), timeout=10).close()
    except OSError as error:
        raise ServerUnavailable(f"Caddy is not listening: {error}") from None
