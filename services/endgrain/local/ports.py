"""The ports of a home. Those that people and cameras know stay the same from one start to the next."""

import random
import socket
from collections.abc import Callable, Collection
from contextlib import ExitStack

from endgrain.basics.errors import EndgrainError
from endgrain.local.home import Home, read_json, write_json
from endgrain.running.settings import ENV_PREFIX, LOOPBACK, Settings

LASTING = ("api_port", "flower_port", "metrics_port")
CHOICES = range(20_000, 32_768)
"""Below the ports that Linux hands out by itself, which any connection may hold at the next start."""


def lasting_ports(given: Settings, report: Callable[[str], None]) -> dict[str, int]:
    """For the settings that are unset. A port that another program holds is tried again at the next start."""
    file = Home(given.home).ports_file
    kept = read_json(file) if file.exists() else {}
    ports: dict[str, int] = {}
    for name in (name for name in LASTING if getattr(given, name) is None):
        if name in kept and _is_free(kept[name]):
            ports[name] = kept[name]
            continue
        ports[name] = _chosen(apart_from=[*kept.values(), *ports.values()])
        if name in kept:
            report(
                f"Another program has port {kept[name]}, so {ENV_PREFIX}{name.upper()} is {ports[name]} "
                "until the next start. Bookmarks and cameras will not find it."
            )
    if ports.keys() - kept.keys():
        write_json(file, ports | kept)
    return ports


def passing_ports(count: int) -> list[int]:
    """For one run. All are held until the last is chosen, so that they differ."""
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


def _chosen(apart_from: Collection[int]) -> int:
    for port in random.SystemRandom().sample(CHOICES, 100):
        if port not in apart_from and _is_free(port):
            return port
    raise EndgrainError(f"No port from {CHOICES.start} to {CHOICES.stop - 1} is free.")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
