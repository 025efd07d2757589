"""Leaves a second through the queue, beside the same model called directly, on one thread each."""

import time
from pathlib import Path

import typer
from homes import fresh_system

from endgrain.backlog.waiting import unfinished_counts
from endgrain.cli.output import print_json
from endgrain.leaf_intake.photos import leaf_results, receive_leaf, store_model
from endgrain.leaves.model import LeafModel
from endgrain.vision import runtime


def main(leaves: Path, models: list[Path], count: int = 45) -> None:
    """LEAVES has a folder for each species. MODELS are files from `endgrain leaf train`."""
    paths = sorted(leaves.glob("*/*"))
    photos = [path.read_bytes() for path in paths[:: max(len(paths) // count, 1)][:count]]
    runtime.configure("auto", 1)
    with fresh_system() as (user, _):
        backend = user.system().connect()

        def through_the_queue(some: list[bytes]) -> None:
            photo_ids = [receive_leaf(backend, data, "leaf") for data in some]
            list(unfinished_counts(backend, photo_ids))
            with backend.database.connect() as connection:
                if any(result["status"] != "done" for result in leaf_results(connection, photo_ids)):
                    raise SystemExit("A leaf got no answer.")

        for path in models:
            store_model(backend, path.read_bytes())
            rates = []
            for name_all in (LeafModel.from_bytes(path.read_bytes()).classify, through_the_queue):
                name_all(photos[:2])
                began = time.perf_counter()
                name_all(photos)
                rates.append(len(photos) / (time.perf_counter() - began))
            alone, queued = (round(rate, 2) for rate in rates)
            print_json(
                {"model": path.name, "alone": alone, "queue": queued, "ratio": round(queued / alone, 2)}
            )


if __name__ == "__main__":
    typer.run(main)
