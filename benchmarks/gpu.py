"""A GPU's verdicts against the CPU's, and the rate of each. It exits with 1 if any link differs."""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

from endgrain.basics.domain import Stage, Verdict
from endgrain.cli.labelled import labels_in
from endgrain.cli.output import print_json
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.pipelines import DEFAULT
from endgrain.running.settings import cores
from endgrain.simulate.chain import log_photos
from endgrain.vision import placement

SIMULATED_LOGS = 30
MOST_PROCESSES = 16


def templates_of(photo: bytes) -> list[bytes]:
    return DEFAULT.make_templates([face.patch for face in DEFAULT.find_faces(photo) if face.patch])


def read_on(device: str, photos: Sequence[bytes], processes: int, rounds: int) -> tuple[list[bytes], float]:
    """Each photo's largest face, and photos a second. The first round, which loads, is not timed."""
    with ProcessPoolExecutor(processes, get_context("spawn"), placement.configure, (device, 1)) as workers:
        largest = [own[0] if own else b"" for own in workers.map(templates_of, photos)]
        began = time.perf_counter()
        count = sum(1 for _ in workers.map(templates_of, [*photos] * rounds))
        return largest, count / (time.perf_counter() - began)


def links(templates: Sequence[bytes]) -> dict[tuple[int, int], float]:
    gallery, found = Gallery(), {}
    for key, template in enumerate(templates):
        if template:
            for each in gallery.search(key, template, templates.__getitem__, Policy()).findings:
                if each.verdict is Verdict.MATCH:
                    found[each.second, each.first] = each.evidence.score
            gallery.add(key, template)
    return found


def main(
    folder: Annotated[
        Path | None, typer.Argument(help="As `evaluate` reads it; else simulated logs.")
    ] = None,
    device: str = "cuda",
    processes: int = min(cores(), MOST_PROCESSES),
    rounds: int = 5,
) -> None:
    placement.configure("cpu", 1)
    if folder:
        photos = [each.path.read_bytes() for each in labels_in(folder)]
    else:
        stages = (Stage.FOREST, Stage.SAWMILL)
        photos = [photo for number in range(SIMULATED_LOGS) for _, photo in log_photos(5, number, stages)]
    (theirs, rate), (ours, cpu_rate) = (read_on(each, photos, processes, rounds) for each in (device, "cpu"))
    on_cpu, on_device = links(ours), links(theirs)
    gaps = [abs(on_cpu[pair] - on_device[pair]) for pair in on_cpu.keys() & on_device.keys()]
    differing = {pair: (on_cpu | on_device)[pair] for pair in sorted(on_cpu.keys() ^ on_device.keys())}
    print_json(
        {
            "photos": len(photos),
            "processes": processes,
            "photos_to_templates_a_second": {"cpu": round(cpu_rate, 1), "device": round(rate, 1)},
            "links_on_both": len(gaps),
            "largest_score_gap": round(max(gaps, default=0), 2),
            "links_on_one_only": [[*pair, score] for pair, score in differing.items()],
        }
    )
    raise typer.Exit(bool(differing))


if __name__ == "__main__":
    typer.run(main)
