"""Run in a network namespace of its own, this is a site whose workers are on two other hosts.

Each host is a namespace that reaches the site's servers through a cable, and knows only their three URLs.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import func, select

from endgrain.backlog.sweep import sweep
from endgrain.db.locks import Lock
from endgrain.db.tables import jobs
from endgrain.local.system import System
from endgrain.running.settings import Settings
from harness import Bench, eventually

# The servers listen on loopback, so that address is routed over the cable.
ROUTE_LOOPBACK = "echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"
HOLD_A_LOCK = f"""
import os, time
from endgrain.db.database import Database
from endgrain.db.locks import hold
with Database(os.environ["ENDGRAIN_DATABASE_URL"]).transaction() as connection:
    hold(connection, {Lock.GALLERY:d})
    print("held", flush=True)
    time.sleep(600)
"""


def shell(commands: str, *inside: str) -> None:
    subprocess.run([*inside, "sh", "-ec", commands], check=True)


@contextmanager
def running(*command: str, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Host:
    def __init__(self, held: ExitStack, number: int, settings: Settings) -> None:
        self._held, self.cable = held, f"cable{number}"
        pid = held.enter_context(running("unshare", "--net", "sleep", "600")).pid
        eventually(lambda: Path(f"/proc/{pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        self._inside = ("nsenter", f"--net=/proc/{pid}/ns/net")
        shell(f"ip link add {self.cable} type veth peer name eth0 netns {pid}")
        shell(f"ip address add 10.0.{number}.1/24 dev {self.cable}; ip link set {self.cable} up")
        shell(f"{ROUTE_LOOPBACK}; ip address add 10.0.{number}.2/24 dev eth0", *self._inside)
        shell(f"ip link set eth0 up; ip route add default via 10.0.{number}.1", *self._inside)
        login = f"//{settings.s3_access_key}:{settings.s3_secret_key}@"
        self._environment = os.environ | {
            "ENDGRAIN_HOME": str(settings.home / f"host-{number}"),
            "ENDGRAIN_DATABASE_URL": settings.database_url,
            "ENDGRAIN_REDIS_URL": settings.redis_url,
            "ENDGRAIN_S3_URL": settings.s3_url.replace("//", login),
        }

    def python(self, *arguments: str, **settings: str) -> subprocess.Popen:
        command = (*self._inside, "unshare", "--pid", "--kill-child", sys.executable, *arguments)
        return self._held.enter_context(
            running(*command, env=self._environment | settings, stdout=subprocess.PIPE)
        )


def main(home: Path, folder: Path) -> None:
    shell(f"ip link set lo up; {ROUTE_LOOPBACK}")
    forest, sawmill = (sorted(f"{s}/{p.name}" for p in (folder / s).iterdir()) for s in ("forest", "sawmill"))
    with System(Settings(home=home, gallery_parts=2)).servers_alone() as backend, ExitStack() as held:
        with (
            (home / "postgres/data/pg_hba.conf").open("a") as rules,
            backend.database.connect() as connection,
        ):
            print("host all all 10.0.0.0/16 scram-sha-256", file=rules, flush=True)
            connection.execute(select(func.pg_reload_conf()))
        backend.prepare()
        backend.in_service.follow(backend.settings)
        bench, (near, far) = Bench(backend), (Host(held, number, backend.settings) for number in (1, 2))
        near.python("-m", "endgrain.cli", "serve", "vision", ENDGRAIN_VISION_WORKERS="1")
        for part, host in enumerate((near, far), 1):
            host.python(
                "-m", "endgrain.cli", "serve", "matcher", f"--name=m{part}", ENDGRAIN_MATCHER_PART=str(part)
            )

        def until_no_job(*which) -> None:
            waiting = select(func.count()).select_from(jobs).where(*which)
            eventually(lambda: (sweep(backend), bench.rows(waiting))[1] == [(0,)], 150, pause=0.3)

        bench.send_files(folder, forest)
        until_no_job()
        far.python("-c", HOLD_A_LOCK).stdout.readline()
        shell(f"ip link set {far.cable} down")
        bench.send_files(folder, sawmill)
        until_no_job(jobs.c.step == "segment")
        time.sleep(1)
        while_cut_off = bench.results()
        shell(f"ip link set {far.cable} up")
        until_no_job()
        print(json.dumps({"while_cut_off": while_cut_off, "afterwards": bench.results()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
