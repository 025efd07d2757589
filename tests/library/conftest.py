import json

import pytest
from typer.testing import CliRunner

from endgrain.cli.app import app
from endgrain.simulate.chain import write_chain
from endgrain.vision import runtime


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """A command would take every core, and its threads would spin beside the system tests."""
    monkeypatch.setenv("ENDGRAIN_THREADS", "1")
    runtime.configure("auto", 1)


@pytest.fixture(scope="session")
def trimmed_chain(tmp_path_factory):
    """Five logs, cut again at the sawmill and made into discs; the fifth missed the forest."""
    folder = tmp_path_factory.mktemp("trimmed")
    return folder, write_chain(folder, logs=5, seed=21, trimmed=True)


@pytest.fixture
def command():
    """Runs a command that needs no servers in this process, and gives its JSON lines."""

    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run
