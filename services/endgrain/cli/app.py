"""The commands put together, and how they end."""

import atexit
import gc
import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli import (
    custody,
    evaluating,
    intake,
    leaf,
    lifecycle,
    loads,
    models,
    offline,
    serve,
    status,
    training,
    upkeep,
)
from endgrain.cli.demo import command as demo
from endgrain.cli.output import print_error

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (demo, intake, status, custody, loads, lifecycle, upkeep):
    commands.register(app)
for commands in (offline, evaluating, training, models, leaf, serve):
    commands.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("endgrain"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Trace logs from forest to sawmill by photos of their cut ends."""


def main() -> None:
    # Most commands are mostly imports, which leave little garbage: look for it seldom, and not at the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the locale lacks
    # As exceptions, so that a command stops what it started on its way out.
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="endgrain")
    except (EndgrainError, OSError) as error:
        print_error(error)
        sys.exit(1)
