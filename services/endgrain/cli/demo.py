"""The demo: a simulated supply chain through the real system, in a home of its own."""

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.intake import staged_files, submit
from endgrain.cli.output import JsonOption, say
from endgrain.cli.session import home_system
from endgrain.errors import EndgrainError
from endgrain.settings import FLOWER_USER, Settings, load_settings

if TYPE_CHECKING:
    from endgrain.custody.results import PhotoResult
    from endgrain.local.system import System

MARKER = "simulated-logs-only"
NOT_SHARED = ("database_url", "redis_url", "s3_url", "api_port", "flower_port")


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo_settings(settings: Settings) -> Settings:
    """Simulated logs never reach a user's own servers."""
    return settings.model_copy(update={"home": settings.home / "demo", **dict.fromkeys(NOT_SHARED)})


def demo(
    logs: Annotated[int, typer.Option(min=1, help="How many logs to simulate.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same photos.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Trace a simulated supply chain, and show where to look."""
    from endgrain.cli.result_views import show_results, show_summary
    from endgrain.cli.views import show_chain
    from endgrain.custody.chain import chain_of
    from endgrain.simulate.chain import write_chain

    system = home_system(demo_settings(load_settings()))
    _clear(system)
    folder = system.home.root / "photos"
    say(f"Simulating {logs} logs in the forest, at the sawmill and as discs...")
    truth = write_chain(folder, logs, seed)
    with system.running() as backend:
        stays_open = sys.stdin.isatty() and sys.stdout.isatty()
        if stays_open:
            system.await_services(backend)  # Flower shows only the tasks that run after it has started
        results, seen = submit(backend, staged_files(folder), wait=True)
        show_results(results, as_json, by_log=True)
        fullest = max(seen, key=lambda log: log["sightings"])["log"] if seen else "LOG"
        if not as_json:
            with backend.database.snapshot() as connection:
                if chain := chain_of(connection, fullest):
                    show_chain(chain)
        show_summary(results, seen)
        say(_against_truth(results, truth))
        say(f"\nThe photos and truth.csv are in {folder}.")
        say("To ask about them (in a checkout, `./run` stands for `endgrain`):")
        say(f"  export ENDGRAIN_HOME={shlex.quote(str(system.home.root))}")
        if not stays_open:
            say("  endgrain up --detach")
        say(f"  endgrain custody {fullest}")
        if stays_open:
            login = f"user {FLOWER_USER}, password {backend.settings.flower_password}"
            say(f"Flower shows the tasks at {backend.settings.flower_url} ({login}).\nPress Ctrl-C to stop.")
            system.wait()


def _clear(system: "System") -> None:
    """Each demo starts empty, but only a folder that a demo made is ever removed."""
    root = system.home.root
    if system.is_running():
        raise EndgrainError("The demo is already running. Stop it with `endgrain down`.")
    if root.exists():
        if not (root / MARKER).exists():
            raise EndgrainError(f"{root} was not made by the demo. Move it, or use another ENDGRAIN_HOME.")
        system.stop()
        shutil.rmtree(root)
    system.home.create()
    (root / MARKER).touch()


def _against_truth(results: Sequence["PhotoResult"], truth: Mapping[str, str]) -> str:
    found = {
        result["photo"]: log for result in results for face in result["faces"][:1] if (log := face["log"])
    }
    linked = {pair for pair in combinations(sorted(found), 2) if found[pair[0]] == found[pair[1]]}
    true = {pair for pair in combinations(sorted(truth), 2) if truth[pair[0]] == truth[pair[1]]}
    return (
        f"Against the simulator's truth: {len(linked & true)} of {len(true)} pairs of photos linked, "
        f"{len(linked - true)} wrong."
    )
