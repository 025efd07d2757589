"""Run in a home, with the folder of the programs and a port, this becomes its Postgres server."""

import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from endgrain.local.home import Home
from endgrain.running.disks import flush

USER = "endgrain"

# Reaches the working folder without passing through those above it, which may be closed to `nobody`.
HERE = "/proc/self/cwd"

# Without the secrets that the other services inherit.
ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC"}


def main(programs: Path, port: str) -> None:
    password = Home(Path()).secrets()["postgres_password"]
    os.chdir("postgres")
    is_new = not Path("data").exists()
    if is_new:
        shutil.rmtree("new", ignore_errors=True)
    else:
        _remove_stale_lock(Path("data").resolve())
    if os.geteuid() == 0:
        _become_nobody()
    if is_new:
        _create_cluster(programs, password)
    os.chdir("data")
    server = str(programs / "postgres")
    options = ["-h", "127.0.0.1", "-p", port, "-c", "unix_socket_directories="]
    options += ["-c", "wal_recycle=off"]  # a reused file of the log would keep erased templates
    os.execve(server, [server, "-D", HERE, *options], ENVIRONMENT)


def _remove_stale_lock(data: Path) -> None:
    """After a reboot, the lock may be empty or name another program's pid, and Postgres would not start.

    Every process of a live server works in its data folder.
    """
    running = (each.info for each in psutil.process_iter(["name", "cwd"]))
    if {"name": "postgres", "cwd": str(data)} not in running:
        (data / "postmaster.pid").unlink(missing_ok=True)


def _become_nobody() -> None:
    """Postgres refuses to run as root."""
    nobody = pwd.getpwnam("nobody")
    os.chown(".", nobody.pw_uid, nobody.pw_gid)
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)


def _create_cluster(programs: Path, password: str) -> None:
    """Made under another name, so that an interrupted start leaves no half cluster."""
    Path("new").mkdir(mode=0o700)
    options = ["--auth=scram-sha-256", "--pwfile=/dev/stdin", "--encoding=UTF8", "--no-locale"]
    initdb = subprocess.run(
        [programs / "initdb", "-D", HERE, "-U", USER, *options],
        input=password.encode(),
        cwd="new",
        env=ENVIRONMENT,
    )
    if initdb.returncode != 0:
        sys.exit(initdb.returncode)  # it has said why, and a traceback would bury that
    Path("new").rename("data")
    flush(Path())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
