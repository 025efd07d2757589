"""The `api-jobs` service. It stays small, and hands each job to a runner: a process of low priority.

A runner is started when it is needed, and ended when it has grown large or stood idle.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection as PipeEnd
from multiprocessing.connection import wait
from pathlib import Path
from threading import Event
from typing import Any

import structlog
from sqlalchemy import Connection, inspect

from endgrain.db.job_tables import api_job_parts
from endgrain.queues import api_jobs
from endgrain.queues.api_jobs import Claim
from endgrain.running.repeating import Repeater
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend

journal = structlog.get_logger(__name__)

RUNNERS = 3
NICENESS = 10
IDLE_SECONDS, LONGEST_JOB_SECONDS = 300, 2 * 3600
LARGEST_IDLE_BYTES = 400_000_000
LOOKING_SECONDS = 2
PR_SET_PDEATHSIG = 1


@dataclass(eq=False)
class Runner:
    pipe: PipeEnd
    """It is sent a claim, and answers with the size of its process once the job is over."""
    kill: Callable[[], object]
    claim: Claim | None = None
    since: float = field(default_factory=time.monotonic)


def serve(backend: Backend, node: str) -> None:
    never = Event()
    dispatcher = Dispatcher(backend, node, partial(start_process, backend.settings))
    Repeater("jobs", partial(dispatcher.run, never), 0.2, never).run()


def start_process(settings: Settings) -> Runner:
    ours, theirs = Pipe()
    prctl = ctypes.CDLL(None).prctl

    def give_way() -> None:
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        os.nice(NICENESS)
        with suppress(OSError):  # if memory runs out, the kernel ends this and not Postgres
            Path("/proc/self/oom_score_adj").write_text("1000")

    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.runner", str(theirs.fileno())],
            env=os.environ | settings.as_environment(),
            pass_fds=[theirs.fileno()],
            preexec_fn=give_way,
        )

    def kill() -> None:
        process.kill()
        process.wait()

    return Runner(ours, kill)


class Dispatcher:
    def __init__(self, backend: Backend, node: str, start_runner: Callable[[], Runner]) -> None:
        self._backend, self._node, self._start_runner = backend, node, start_runner
        self._runners: list[Runner] = []

    def run(self, stopping: Event) -> None:
        """Its jobs end with its connection, since other workers then take them back."""
        with self._backend.database.connect() as connection:
            with connection.begin():
                if not inspect(connection).has_table(api_job_parts.name):
                    return  # the first start, or an upgrade, is still making the tables
            try:
                with connection.begin():
                    api_jobs.announce_worker(connection, self._node)
                while not stopping.is_set():
                    self._dispatch(connection)
                    self._wait(connection)
            finally:
                for runner in list(self._runners):
                    self._end(runner)
                connection.invalidate()

    @property
    def _busy(self) -> dict[Claim, Runner]:
        return {runner.claim: runner for runner in self._runners if runner.claim}

    def _dispatch(self, connection: Connection) -> None:
        with connection.begin():
            api_jobs.drop_forgotten(connection)
            wanted = api_jobs.still_wanted(connection, self._busy)
            for runner in list(self._runners):
                if runner.claim and runner.pipe.poll():
                    self._hear(runner)
                elif time.monotonic() - runner.since > (
                    LONGEST_JOB_SECONDS if runner.claim else IDLE_SECONDS
                ):
                    self._end(runner)
                    if runner.claim:
                        api_jobs.fail(connection, runner.claim, "It was stopped after two hours.")
                elif runner.pipe.poll() or (runner.claim and runner.claim not in wanted):
                    self._end(runner)
            api_jobs.take_back_lost(connection, self._busy, self._backend.settings.max_attempts)
        while len(self._busy) < RUNNERS:
            with connection.begin():
                claim = api_jobs.claim_next(connection)
            if claim is None:
                break
            self._hand_over(claim)

    def _hand_over(self, claim: Claim) -> None:
        if (runner := next((each for each in self._runners if not each.claim), None)) is None:
            self._runners.append(runner := self._start_runner())
        runner.claim, runner.since = claim, time.monotonic()
        with suppress(OSError):  # it has just died, which is heard next
            runner.pipe.send(claim)

    def _hear(self, runner: Runner) -> None:
        try:
            size = runner.pipe.recv()
        except (EOFError, OSError):
            journal.warning("a runner died", job=runner.claim and runner.claim.job)
            self._end(runner)
            return
        runner.claim, runner.since = None, time.monotonic()
        if size > LARGEST_IDLE_BYTES:
            self._end(runner)

    def _end(self, runner: Runner) -> None:
        self._runners.remove(runner)
        runner.pipe.close()
        runner.kill()

    def _wait(self, connection: Connection) -> None:
        listening: Any = connection.connection.driver_connection
        if not listening.notifies and not wait(
            [listening, *(each.pipe for each in self._runners)], LOOKING_SECONDS
        ):
            self._give_back_disk(connection)
        listening.notifies.clear()

    def _give_back_disk(self, connection: Connection) -> None:
        """Deleted rows would stay in the table's file, with the pixels of their dossiers."""
        with connection.begin():
            if not api_jobs.has_only_dead_parts(connection):
                return
        with self._backend.database.connect() as other:
            other.execution_options(isolation_level="AUTOCOMMIT")
            other.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {api_job_parts.name}")
