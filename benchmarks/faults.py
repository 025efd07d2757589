"""Feeds the same simulated photos to three systems: its disk fails, its parts are killed, or it is calm."""

import csv
import random
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import typer
from disk_faults import strike_the_disk
from erasure_faults import cut_erasures
from homes import fresh_system

from endgrain.cli.output import print_json
from endgrain.simulate.leaves import write_leaves
from fault_run import FAULTS, FaultRun, Outcome, write_photos


def main(
    cache: Path,
    photos: int = 2000,
    logs: int = 600,
    faults: int = 60,
    power_cuts: int = 20,
    full_disks: int = 5,
    erasures: int = 20,
    seed: int = 5,
) -> None:
    """CACHE keeps the photos between runs. Those that show no log are empty frames.

    Power cuts, also those during erasures, and full disks strike an ext4 image. That needs root.
    """
    folder = cache / f"{logs}-{photos}-{seed}"
    if not folder.exists():
        write_photos(folder, logs, photos, seed)
    with (folder / "truth.csv").open() as file:
        truth = {row["photo"].split("/")[1]: row["log"] for row in csv.DictReader(file)}
    if power_cuts or full_disks:
        strikes = ["power cut"] * power_cuts + ["full disk"] * full_disks
        random.Random(seed).shuffle(strikes)
        print_json(strike_the_disk(folder, truth, strikes, seed))
    if erasures:
        print_json(cut_erasures(folder, erasures, seed))
    if not faults:
        return
    planned = list(islice(cycle([*FAULTS, "leaf"]), faults))
    random.Random(seed).shuffle(planned)
    faulty, calm = (_run(folder, truth, each, seed) for each in (planned, []))
    differing = faulty.groups() ^ calm.groups()
    print_json({"same_logs": not differing, "differing": sorted(map(sorted, differing))})


def _run(folder: Path, truth: dict[str, str], faults: list[str], seed: int) -> Outcome:
    with fresh_system() as (user, scratch):
        leaf = None
        if faults:
            species, leaf, _ = write_leaves(scratch / "leaves", seed, photos=8)
            user.run("leaf", "train", species, "--backbone", "mobilenet")
        run = FaultRun(user, folder, scratch, seed, leaf and leaf.read_bytes())
        outcome = run.run(
            faults, lambda fault, seconds: print_json({"fault": fault, "pause": round(seconds, 1)})
        )
        logs = outcome.groups()
        print_json(
            {
                "faults": Counter(faults),
                "longest_pause": round(max((seconds for _, seconds in outcome.pauses), default=0), 1),
                "statuses": outcome.statuses(),
                "lost": sum(not results for results in outcome.results.values()),
                "recorded_twice": sum(len(results) > 1 for results in outcome.results.values()),
                "templates": outcome.templates,
                "logs": len(logs),
                "wrong_logs": sum(len({truth.get(name, name) for name, _ in log}) > 1 for log in logs),
                "verified": user.json("verify")[0]["ok"],
            }
        )
        return outcome


if __name__ == "__main__":
    typer.run(main)
