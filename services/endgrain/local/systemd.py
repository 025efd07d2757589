"""A systemd unit that runs a home's system from boot, and starts it again if it dies."""

import os
import pwd
import re
from collections.abc import Mapping
from pathlib import Path

from endgrain.local.home import Home, write_private
from endgrain.local.plan import PYTHON
from endgrain.local.supervisor import STOP_SECONDS
from endgrain.running.settings import ENV_PREFIX, Settings

ENVIRONMENT_FILE = "service.env"
UNIT = """\
[Unit]
Description=endgrain
Wants=network-online.target
After=network-online.target
RequiresMountsFor={home}
StartLimitIntervalSec=0

[Service]
User={user}
EnvironmentFile={environment}
ExecStart={command} up
Restart=on-failure
RestartSec=5
SuccessExitStatus=143
KillMode=mixed
TimeoutStopSec={stop_seconds}
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
"""


def write_environment(settings: Settings) -> Path:
    """The settings that are given now. They may hold passwords, and anyone may read a unit."""
    home, given = Home(settings.home), settings.model_fields_set | {"home", "downloads"}
    values = {
        name: value
        for name, value in settings.as_environment().items()
        if name.removeprefix(ENV_PREFIX).lower() in given
    }
    home.create()
    write_private(path := home.root / ENVIRONMENT_FILE, _assignments(values))
    return path


def unit_for(settings: Settings) -> str:
    return UNIT.format(
        home=_word(str(settings.home)),
        user=pwd.getpwuid(os.geteuid()).pw_name,
        environment=re.sub(r"([\\*?\[])", r"\\\1", str(settings.home / ENVIRONMENT_FILE)).replace("%", "%%"),
        command=" ".join(_word(part).replace("$", "$$") for part in (*PYTHON, "endgrain.cli")),
        stop_seconds=6 * STOP_SECONDS,
    )


def _assignments(values: Mapping[str, str]) -> str:
    escaped = {name: re.sub(r'(["\\`$])', r"\\\1", value) for name, value in values.items()}
    return "".join(f'{name}="{value}"\n' for name, value in sorted(escaped.items()))


def _word(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("%", "%%") + '"'
