"""Dumping and restoring with the downloaded Postgres programs, for a server of any supported version."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from sqlalchemy import make_url

from endgrain.basics.errors import EndgrainError
from endgrain.local.install import installed_servers
from endgrain.running.settings import Settings

NEWER_SETTING = b"SET transaction_timeout = 0;\n"
"""pg_restore begins with it whatever the server, and those before 17 do not know it."""


class Clients:
    def __init__(self, settings: Settings, report: Callable[[str], None]) -> None:
        url = make_url(settings.required("database_url"))
        address = url._replace(drivername="postgresql", password=None).render_as_string()
        self._programs = installed_servers(settings.downloads, report)
        self._login = ["--no-password", f"--dbname={address}"]
        # The password goes in the environment, where other users cannot read it.
        self._environment = os.environ | ({"PGPASSWORD": url.password} if url.password else {})

    def dump(self, snapshot: str, file: Path) -> None:
        # Templates, the bulk of it, are already compressed.
        options = [
            *self._login,
            "--format=custom",
            "--compress=0",
            "--no-unlogged-table-data",  # the files of the API's jobs
            f"--snapshot={snapshot}",
            f"--file={file}",
        ]
        with tempfile.TemporaryFile() as errors:
            _require_success(self._start("pg_dump", options, errors), errors)

    def restore(self, file: Path) -> None:
        """The script holds its own BEGIN and COMMIT, so one that is cut short changes nothing."""
        writing = [
            "--single-transaction",
            "--no-owner",
            "--no-privileges",
            "--no-comments",
            "--file=-",
            str(file),
        ]
        running = [*self._login, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", f"--output={os.devnull}"]
        with (
            tempfile.TemporaryFile() as errors,
            self._start("pg_restore", writing, errors, stdout=subprocess.PIPE) as writer,
        ):
            runner = self._start("psql", running, errors, stdin=subprocess.PIPE)
            assert writer.stdout is not None and runner.stdin is not None
            with suppress(BrokenPipeError), runner.stdin as script:  # psql has stopped, and has said why
                for line in writer.stdout:
                    if line == NEWER_SETTING:
                        break
                    script.write(line)
                shutil.copyfileobj(writer.stdout, script)
            _require_success(runner, errors)
            _require_success(writer, errors)

    def _start(
        self,
        name: str,
        options: list[str],
        errors: IO[bytes],
        stdin: int = subprocess.DEVNULL,
        stdout: int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self._programs / name, *options],
            env=self._environment,
            stdin=stdin,
            stdout=stdout,
            stderr=errors,
        )


def _require_success(process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    try:
        status = process.wait()
    finally:
        process.kill()
    if status != 0:
        errors.seek(0)
        raise EndgrainError(f"A Postgres program failed: {errors.read().decode(errors='replace').strip()}")
