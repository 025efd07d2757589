"""Supervisor, which runs a home's programs and restarts any that dies."""

import configparser
import ctypes
import io
import os
import shlex
import signal
import subprocess
import xmlrpc.client
from dataclasses import dataclass
from typing import Any, cast

from supervisor.xmlrpc import SupervisorTransport

from endgrain.basics.errors import ServerUnavailable
from endgrain.local.home import Home, write_private
from endgrain.local.plan import PYTHON, Plan, Program

STOP_SECONDS = 15
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    name: str
    pid: int | None
    has_exited: bool
    """At any time since the system started."""


def launch(home: Home, plan: Plan, detach: bool) -> subprocess.Popen[bytes]:
    """Unless detached, supervisor is told to stop when this process ends, even by SIGKILL."""
    write_private(home.run / "supervisord.conf", _configuration(plan))
    prctl = ctypes.CDLL(None).prctl
    # One thread for each numeric library, since the work is spread over processes.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(plan.settings.threads))
    with (home.logs / "supervisor-errors.log").open("w") as errors:
        return subprocess.Popen(
            [*PYTHON, "endgrain.local.supervisord", "--configuration=run/supervisord.conf"],
            cwd=home.root,
            env=os.environ | threads | plan.settings.as_environment(),
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            start_new_session=True,
            preexec_fn=None if detach else lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )


def services(home: Home) -> list[Service]:
    folder = os.open(home.run, os.O_PATH)
    # A socket's path may have 107 bytes, which a deep home would exceed.
    transport = SupervisorTransport(serverurl=f"unix:///proc/self/fd/{folder}/supervisor.sock")
    try:
        found = xmlrpc.client.ServerProxy("http://localhost", transport).supervisor.getAllProcessInfo()
    except (OSError, xmlrpc.client.Error) as error:
        raise ServerUnavailable(f"The supervisor is starting or stopping: {error}") from None
    finally:
        transport.close()
        os.close(folder)
    return [
        Service(each["name"], each["pid"] or None, bool(each["stop"] or each["spawnerr"]))
        for each in cast(list[dict[str, Any]], found)
    ]


def _configuration(plan: Plan) -> str:
    """Paths are relative to the home, so that no character in its name needs escaping."""
    sections = {
        "supervisord": {
            "nodaemon": "true",
            "silent": "true",
            "umask": "077",
            "logfile": "service-logs/supervisor.log",
            "pidfile": "run/supervisord.pid",
            "childlogdir": "service-logs",
        },
        "unix_http_server": {"file": "/proc/self/cwd/run/supervisor.sock"},
        "rpcinterface:supervisor": {
            "supervisor.rpcinterface_factory": "supervisor.rpcinterface:make_main_rpcinterface"
        },
    }
    # Groups stop in falling priority, so workers finish their tasks while the servers still answer.
    for priority, (group, programs) in enumerate(
        {"servers": plan.servers, "services": plan.services}.items()
    ):
        sections |= {f"program:{program.name}": _program_section(program) for program in programs}
        if programs:
            names = ",".join(program.name for program in programs)
            sections[f"group:{group}"] = {"programs": names, "priority": str(priority)}
    parser, text = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()


def _program_section(program: Program) -> dict[str, str]:
    return {
        "command": shlex.join(program.command).replace("%", "%%"),
        "environment": ",".join(f'{name}="{value}"' for name, value in program.environment.items()),
        "autorestart": "true",
        "startsecs": "0",
        "stopsignal": program.stop_signal,
        "stopwaitsecs": str(STOP_SECONDS),
        "killasgroup": "true",
        "redirect_stderr": "true",
        "stdout_logfile": f"service-logs/{program.name}.log",
        "stdout_logfile_maxbytes": "10MB",
        "stdout_logfile_backups": "3",
    }
