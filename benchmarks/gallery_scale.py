"""Search and verification among 1,000 and 100,000 ends, through the matcher's volumes."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
import psutil
import typer

from endgrain.cli.labelled import enrolled, labels_in
from endgrain.cli.output import print_json, track
from endgrain.cli.runtime import start_models
from endgrain.domain import Stage, Verdict
from endgrain.evaluation.enrolment import Sample
from endgrain.matcher import volumes
from endgrain.matcher.saved import save_gallery
from endgrain.matching.gallery import Gallery
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import Scope
from endgrain.matching.policy import Policy
from endgrain.matching.search import Verifier
from endgrain.pipelines import DEFAULT
from endgrain.vision.template import BASES, Features, Template

SIZES = (1000, 100_000)
ROOM = 60
"""The last positions, which a trial's forest photos take."""
JITTER = 0.5
"""The length of the noise on a resampled descriptor, so that no two are the same."""
WHOLE = volumes.Part(1, 1)


@dataclass
class Positions:
    """Stands in for Postgres. To verify a distractor is to verify one of the faces that it was drawn from."""

    pool: Sequence[bytes]
    own: dict[int, bytes]
    fingerprint = str

    def load(self, position: int) -> bytes:
        return self.own.get(position) or self.pool[position % len(self.pool)]

    def page(self, positions: range) -> list[Any]:
        return [SimpleNamespace(position=each, data=self.load(each)) for each in positions]


def write_distractors(pool: Sequence[bytes], count: int, folder: Path) -> None:
    """Each has keypoints drawn at random from all of the pool's, jittered and turned."""
    rng, opened = np.random.default_rng(count), [Template.from_bytes(each) for each in pool]
    noise = rng.normal(0, JITTER / Features.WIDTH**0.5, (100_003, Features.WIDTH)).astype(np.float32)
    banks = {
        basis: [
            np.concatenate([getattr(each.features[basis], part) for each in opened])
            for part in vars(opened[0].features[basis])
        ]
        for basis in BASES
    }

    def drawn(basis: Any) -> Features:
        wanted = len(opened[0].features[basis].places)
        rows, start = rng.integers(len(banks[basis][0]), size=wanted), rng.integers(len(noise) - wanted)
        places, levels, descriptors = (bank[rows] for bank in banks[basis])
        turns = np.exp(2j * np.pi * rng.random(wanted, np.float32))
        return Features(
            places * turns, levels, (descriptors + noise[start : start + wanted]) / (1 + JITTER**2) ** 0.5
        )

    for number, first in enumerate(range(1, count + 1, volumes.VOLUME_FACES)):
        gallery, positions = Gallery(), range(first, min(first + volumes.VOLUME_FACES, count + 1))
        for position in track(positions, f"Volume {number + 1}"):
            distractor = replace(opened[0], features={basis: drawn(basis) for basis in BASES})
            for index in gallery.indexes.values():
                index.add(position, distractor)
        save_gallery(gallery, positions[-1], volumes.folder_of(folder, WHOLE, number), str)


def restart(count: int, pool: Sequence[bytes], folder: Path) -> dict[str, float]:
    """In a process of its own, whose whole memory counts. It adds the faces that were not saved."""
    began, held = time.perf_counter(), volumes.Volumes(KEYPOINTS, WHOLE, folder)
    list(held.covering(Positions(pool, {}), range(1, count), 1, 600))
    memory = psutil.Process().memory_info().rss
    return {
        "restart_seconds": round(time.perf_counter() - began, 1),
        "kB_an_end": round(memory / count / 1000, 1),
    }


def searches(samples: Sequence[Sample], pool: Sequence[bytes], size: int, folder: Path) -> Counter[str]:
    forest = dict(enumerate((each for each in samples if each.stage is Stage.FOREST), size - ROOM + 1))
    stored = Positions(pool, {key: each.template for key, each in forest.items() if each.template})
    scope, logs, counts = Scope(1, size), {key: each.log for key, each in forest.items()}, Counter()
    held = volumes.Volumes(KEYPOINTS, WHOLE, folder)
    list(held.covering(stored, range(*scope), 1, 600))
    for sample in (each for each in samples if each.stage is not Stage.FOREST):
        counts["with_a_true_log"] += sample.log in logs.values()
        if sample.template:
            began, query = time.process_time(), KEYPOINTS.open(sample.template)
            rankings = held.rank(stored, {size: volumes.Query(query, scope)}, 1, 600)[size]
            search = Verifier(KEYPOINTS, stored.load, Policy(), size).search(size, query, *rankings)
            counts.update(searches=1, core_ms=1000 * (time.process_time() - began))
            scores = {key: Policy().calibration.best(each) for key, each in search.compared.items()}
            best = max(scores, key=scores.__getitem__) if any(scores.values()) else None
            linked = {
                logs.get(e.second) for e in search.findings if e.first == size and e.verdict is Verdict.MATCH
            }
            counts.update(
                first=logs.get(best) == sample.log,
                linked=sample.log in linked,
                wrong=len(linked - {sample.log}),
            )
    return counts


def main(
    trials: Annotated[list[Path], typer.Argument(help="Those whose names differ only in digits are pooled.")],
    pool: Annotated[list[Path], typer.Option(help="Trials of other logs, to draw the distractors from.")],
    cache: Annotated[Path, typer.Option(help="Keeps the distractors' volumes: 2 GB.")],
) -> None:
    start_models(threads=1)
    templates = [e.template for folder in pool for e in enrolled(labels_in(folder), DEFAULT) if e.template]
    samples = {trial: enrolled(labels_in(trial), DEFAULT) for trial in trials}
    sizes = [len(each.template) for own in samples.values() for each in own if each.template]
    print_json(
        {"pool": len(templates), "largest_template": max(sizes), "mean_template": round(np.mean(sizes))}
    )
    for size in SIZES:
        folder, totals = cache / str(size), defaultdict(Counter)
        if not folder.exists():
            write_distractors(templates, size - ROOM, folder)
        with get_context("spawn").Pool(1) as other:
            print_json({"ends": size, **other.apply(restart, (size, templates[:ROOM], folder))})
        for trial, own in samples.items():
            totals[trial.name.rstrip("0123456789")].update(searches(own, templates, size, folder))
        for name, counts in totals.items():
            print_json(
                {
                    "ends": size,
                    "trial": name,
                    **counts,
                    "core_ms": round(counts["core_ms"] / counts["searches"], 1),
                }
            )


if __name__ == "__main__":
    typer.run(main)
