"""Starting, finding and stopping the system of a home."""

import fcntl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from endgrain.basics.errors import EndgrainError
from endgrain.local import https, processes, supervisor
from endgrain.local.home import Home, read_json, write_json
from endgrain.local.plan import make_plan, service_kinds
from endgrain.running.patience import patiently
from endgrain.running.settings import ENV_PREFIX, GIVING_ROLES, Settings
from endgrain.servers.backend import Backend

Report = Callable[[str], None]

MUST_AGREE = {
    "database_url",
    "redis_url",
    "s3_url",
    "s3_bucket",
    "wrong_link_chance",
    *("pipeline", "models", "gallery_parts", "live_days"),
}
"""The settings that it would be dangerous to ignore, when the running system has others."""
RECORDED = {
    *MUST_AGREE,
    *("s3_access_key", "s3_secret_key", "matchers", "cameras_file", "metrics_listen", "metrics_port"),
    *("s3_region", "s3_folder", "reserve_folders", "backup_folder", "backup_hours", "device"),
    *("listen", "api_port", "api_token", "flower_port", "flower_password"),
    *("https_host", "https_port", "https_public_port", "https_flower_port", "https_listen", "https_acme_url"),
    *(*GIVING_ROLES, "oidc_ca_file"),
}
"""The settings that commands take from a running system."""
LOG_TAIL_LINES = 12
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class System:
    def __init__(self, settings: Settings, report: Report = lambda _: None) -> None:
        self.home = Home(settings.home)
        self._given = settings
        self._report = report
        self._state_file = self.home.run / "state.json"
        self._process: subprocess.Popen[bytes] | None = None

    def is_running(self) -> bool:
        pid = self._supervisor_pid()
        return pid is not None and processes.belongs(self.home, pid, pid)

    def services(self) -> list[supervisor.Service]:
        return supervisor.services(self.home) if self.is_running() else []

    def connect(self) -> Backend:
        """To this home's running system, or else to the servers that the settings name."""
        if not self.is_running():
            if self._given.has_servers:
                return Backend(self._given)
            raise EndgrainError(
                f"Nothing is running in {self.home.root}. Start it with `endgrain up --detach`."
            )
        running = read_json(self._state_file)["settings"]
        for name, given in self._given.model_dump(
            mode="json", include=MUST_AGREE, exclude_unset=True
        ).items():
            if given not in (None, running.get(name)):
                raise EndgrainError(
                    f"The system in {self.home.root} runs with another {ENV_PREFIX}{name.upper()}. "
                    "Stop it with `endgrain down`, or use another ENDGRAIN_HOME."
                )
        return Backend(Settings.model_validate(self._given.model_dump() | running))

    @contextmanager
    def servers_alone(self) -> Iterator[Backend]:
        """For a stopped home: its servers, with no service and no schema, until the block ends."""
        self.home.create()
        try:
            self._start(detach=False, with_services=False)
            if not self.started_here:
                raise EndgrainError(f"The system in {self.home.root} is running. Use a new ENDGRAIN_HOME.")
            backend = self.connect()
            self._until_ready(backend.reach)
            yield backend
        finally:
            if self.started_here:
                self.stop()

    @contextmanager
    def running(self, detach: bool = False) -> Iterator[Backend]:
        """The system, with its servers ready. If this call starts it, the end of the block stops it.

        With `detach` it is stopped only after an error.
        """
        self.home.create()
        stays = False
        try:
            with self._lock("users", fcntl.LOCK_SH):
                started_with = self._start(detach)
                backend = self.connect()
                self._until_ready(backend.prepare)
                if started_with:
                    self._until_ready(partial(backend.in_service.follow, started_with))
                yield backend
            stays = detach
            if self.started_here and not stays and self.is_running():
                with self._lock("users", fcntl.LOCK_EX):  # another command may still be using it
                    self.stop()
        finally:
            if self.started_here and not stays:
                self.stop()

    @property
    def started_here(self) -> bool:
        return self._process is not None

    def await_services(self, backend: Backend) -> None:
        from endgrain.local.health import check

        for name, kind in service_kinds(backend.settings).items():
            self._until_ready(partial(check, backend, kind, name))
        if backend.settings.https_host is not None:
            self._until_ready(partial(https.check_listening, backend.settings))

    def wait(self) -> None:
        """Until the system that this process started is stopped by another."""
        if self._process is not None and self._process.wait() != 0:
            raise EndgrainError(f"The supervisor died. {self._log_tail('supervisor')}")

    def stop(self) -> bool:
        """Returns whether anything was running."""
        if not self.home.run.exists():
            return False
        with self._lock("start", fcntl.LOCK_EX):
            pid = self._process.pid if self._process else self._supervisor_pid()
            stopped = pid is not None and processes.end_all(self.home, pid)
        if self._process is not None:
            self._process.wait()
            self._process = None
        return stopped

    def _start(self, detach: bool, with_services: bool = True) -> Settings | None:
        """Returns the settings that it started with, or None if it was running."""
        with self._lock("start", fcntl.LOCK_EX):
            if self.is_running():
                self._report(f"Using the system that is running in {self.home.root}.")
                return None
            if (pid := self._supervisor_pid()) is not None:
                processes.end_all(self.home, pid)
            plan = make_plan(self._given, self._report)
            if not with_services:
                plan = replace(plan, services=[])
            self._report(f"Starting endgrain in {self.home.root}...")
            self._process = supervisor.launch(self.home, plan, detach)
            state = {
                "pid": self._process.pid,
                "boot": BOOT_ID.read_text(),
                "settings": plan.settings.model_dump(mode="json", include=RECORDED),
            }
            write_json(self._state_file, state)
            return plan.settings

    def _until_ready(self, check: Callable[[], None]) -> None:
        def look() -> None:
            if not self.is_running():
                raise EndgrainError(f"The system stopped. {self._log_tail('supervisor-errors')}")
            for service in supervisor.services(self.home):
                if service.has_exited and self.started_here:
                    raise EndgrainError(
                        f"The {service.name} service did not start. {self._log_tail(service.name)}"
                    )
            check()

        patiently(look, self._given.patience_seconds)

    def _supervisor_pid(self) -> int | None:
        """A pid from before a reboot may now be anyone's."""
        state = read_json(self._state_file) if self._state_file.exists() else {}
        return state.get("pid") if state.get("boot") in (None, BOOT_ID.read_text()) else None

    def _log_tail(self, name: str) -> str:
        log = self.home.logs / f"{name}.log"
        return "\n".join([f"See {log}", *log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:]])

    @contextmanager
    def _lock(self, name: str, mode: int) -> Iterator[None]:
        with (self.home.run / f"{name}.lock").open("a") as file:
            fcntl.flock(file, mode)
            yield
