"""The speed of the whole system, each figure beside its baseline. Run it on an idle machine."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import speed_peers as peers
import typer
from speed_commands import command_times
from speed_system import through_the_library, through_the_system

from endgrain.basics.domain import Stage
from endgrain.cli.labelled import labels_in
from endgrain.cli.output import print_json
from endgrain.cli.runtime import start_models
from endgrain.running.settings import cores


def throughput(trial: Path, frames: int) -> None:
    forest, sawmill = (sorted((trial / stage).iterdir()) for stage in (Stage.FOREST, Stage.SAWMILL))
    system, library = through_the_system(trial, frames), through_the_library(trial)
    baselines = {
        "the paper's networks": peers.papers_networks(sawmill[:8]),
        "the same, at their best": peers.papers_networks_at_best(sawmill[:5]),
        "a SIFT script with 1,000 logs": cores() / peers.sift_script(forest[:10], sawmill[:1]),
    }
    print_json(
        {
            "trial": trial.name,
            **system,
            "library_core_ms": library,
            "queue_database_and_storage": round(
                1 - sum(library.values()) / sum(system["core_ms"].values()), 2
            ),
            "baselines_photos_a_second": {name: round(rate, 2) for name, rate in baselines.items()},
            "times_faster": {
                name: round(system["photos_a_second"] / rate, 1) for name, rate in baselines.items()
            },
            # Other work on the machine hardly moves this one, and it moves all those by the clock.
            "times_less_core_time_than_the_paper": round(
                1000 * cores() / baselines["the same, at their best"] / sum(system["core_ms"].values()), 1
            ),
        }
    )


def peer(trial: Path) -> None:
    if not find_spec("pycolmap"):
        raise SystemExit("The peer needs `pip install '.[peers]'`.")
    photos = labels_in(trial)
    gallery = [photo for photo in photos if photo.stage is Stage.FOREST]
    enrolled = {photo.log for photo in gallery}
    queries = [photo for photo in photos if photo.stage is Stage.SAWMILL and photo.log in enrolled]
    print_json({"peer": "pycolmap", **peers.colmap_tree(gallery, queries)})


def main(
    trial: Annotated[Path, typer.Argument(help="An `aged` trial at 2 megapixels.")],
    large: Annotated[Path, typer.Argument(help="Some of such photos at 12 megapixels.")],
    only: Annotated[list[str] | None, typer.Option(help="small, large, peer or commands.")] = None,
    frames: Annotated[int, typer.Option(help="How many to send as a camera does.")] = 20,
) -> None:
    start_models(threads=1)
    parts = {
        "small": lambda: throughput(trial, frames),
        "large": lambda: throughput(large, 0),
        "peer": lambda: peer(trial),
        "commands": lambda: print_json(command_times(large, trial)),
    }
    for name in only or parts:
        parts[name]()


if __name__ == "__main__":
    typer.run(main)
