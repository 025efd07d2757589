"""Search and verification among 1,000 to 1,000,000 ends, through the matcher's blocks."""

import shutil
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

from endgrain.basics.domain import Stage, Verdict
from endgrain.cli.labelled import enrolled, labels_in
from endgrain.cli.output import print_json, track
from endgrain.cli.runtime import start_pipeline
from endgrain.evaluation.enrolment import Sample
from endgrain.matcher import blocks
from endgrain.matcher.saved import place_of, save_gallery
from endgrain.matching.gallery import Gallery
from endgrain.matching.index import KEY_SHIFT
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.list_files import ID_BYTES, capacity_for
from endgrain.matching.method import KeyRange
from endgrain.matching.neighbours import WORDS, empty_index
from endgrain.matching.policy import Policy
from endgrain.matching.search import Verifier
from endgrain.pipelines import DEFAULT
from endgrain.vision.template import BASES, Features, Template

SIZES = (1000, 100_000, 1_000_000)
WARMING = 6
"""Searches that bring the blocks' pages in before the clock starts."""
ROOM = 60
"""The last positions, which a trial's forest photos take."""
JITTER = 0.5
"""The length of the noise on a resampled descriptor, so that no two are the same."""
WHOLE = blocks.Part(1, 1)
NO_ARCHIVE = SimpleNamespace(keep=lambda _: None, remove_unless=lambda _: None)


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
    """One block. Each has keypoints drawn at random from all of the pool's, jittered and turned."""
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

    gallery = Gallery()
    for position in track(range(1, count + 1), "Distractors"):
        distractor = replace(opened[0], features={basis: drawn(basis) for basis in BASES}, completions=())
        for index in gallery.indexes.values():
            index.add(position, distractor)
    save_gallery(gallery, place(folder, 0, count))


def place(folder: Path, block: int, last: int) -> Path:
    return place_of(blocks.folder_of(folder, WHOLE, block), last, str)


def deal_again(source: Path, count: int, folder: Path) -> None:
    """Further blocks, each with the source's keypoints dealt anew among faces of its own."""
    for number, first in enumerate(range(1, count + 1, blocks.BLOCK_FACES)):
        faces, rng = min(blocks.BLOCK_FACES, count + 1 - first), np.random.default_rng(number)
        (target := place(folder, number, first + faces - 1)).mkdir(parents=True)
        for basis in BASES:
            shutil.copyfile(source / basis, target / basis)
            words, code_size = np.memmap(target / basis, "<i8", "r+"), empty_index().code_size
            lengths, end = np.array(words[: WORDS**2]), WORDS**2
            for length, capacity in zip(lengths, capacity_for(lengths), strict=True):
                start = end + capacity * code_size // ID_BYTES
                ids, end = words[start : start + length], start + capacity
                ids[:] = (first + rng.integers(faces, size=length) << KEY_SHIFT) + ids % (1 << KEY_SHIFT)


def opened_blocks(stored: Positions, size: int, folder: Path) -> blocks.Blocks:
    held = blocks.Blocks(KEYPOINTS, WHOLE, folder, NO_ARCHIVE)
    held.covering(stored, range(1, size), 1, 600)
    return held


def restart(count: int, pool: Sequence[bytes], folder: Path) -> dict[str, float]:
    """In a process of its own, with its libraries. It adds the faces that were not saved."""
    began, _held = time.process_time(), opened_blocks(Positions(pool, {}), count, folder)
    memory, files = psutil.Process().memory_info(), folder.glob("*/*/*")
    return {
        "restart_core_seconds": round(time.process_time() - began, 1),
        "own_memory_GB": round((memory.rss - memory.shared) / 1e9, 2),
        "files_kB_an_end": round(sum(each.stat().st_size for each in files) / count / 1000, 1),
    }


def searches(samples: Sequence[Sample], pool: Sequence[bytes], size: int, folder: Path) -> Counter[str]:
    forest = dict(enumerate((each for each in samples if each.stage is Stage.FOREST), size - ROOM + 1))
    stored = Positions(pool, {key: each.template for key, each in forest.items() if each.template})
    logs, held = {key: each.log for key, each in forest.items()}, opened_blocks(stored, size, folder)
    later = [each for each in samples if each.stage is not Stage.FOREST]
    queries = {
        key: blocks.Query(KEYPOINTS.open(each.template), KeyRange(1, size))
        for key, each in enumerate(later)
        if each.template
    }
    held.rank(stored, dict(list(queries.items())[:WARMING]), 1, 600)
    began, rankings = time.process_time(), held.rank(stored, queries, 1, 600)
    counts = Counter(rank_ms=1000 * (time.process_time() - began), searches=len(queries))
    counts["with_a_true_log"] = sum(each.log in logs.values() for each in later)
    for key, (query, _) in queries.items():
        began = time.process_time()
        search = Verifier(KEYPOINTS, stored.load, Policy(), size).search(size, query, *rankings[key])
        linked = {
            logs.get(e.second) for e in search.findings if e.first == size and e.verdict is Verdict.MATCH
        }
        counts.update(
            verify_ms=1000 * (time.process_time() - began),
            linked=later[key].log in linked,
            wrong=len(linked - {later[key].log}),
        )
    return counts


def main(
    trials: Annotated[list[Path], typer.Argument(help="Those whose names differ only in digits are pooled.")],
    pool: Annotated[list[Path], typer.Option(help="Trials of other logs, to draw the distractors from.")],
    cache: Annotated[Path, typer.Option(help="Keeps the distractors' blocks: 20 GB.")],
    largest: int = SIZES[-1],
) -> None:
    start_pipeline(threads=1)
    templates = [e.template for folder in pool for e in enrolled(labels_in(folder), DEFAULT) if e.template]
    samples = {trial: enrolled(labels_in(trial), DEFAULT) for trial in trials}
    sizes = [len(each.template) for own in samples.values() for each in own if each.template]
    print_json(
        {"pool": len(templates), "largest_template": max(sizes), "mean_template": round(np.mean(sizes))}
    )
    for size in (each for each in SIZES if each <= largest):
        folder, totals = cache / str(size), defaultdict(Counter)
        if not folder.exists() and size > blocks.BLOCK_FACES:
            deal_again(place(cache / str(SIZES[1]), 0, SIZES[1] - ROOM), size - ROOM, folder)
        elif not folder.exists():
            write_distractors(templates, size - ROOM, folder)
        with get_context("spawn").Pool(1) as other:
            print_json({"ends": size, **other.apply(restart, (size, templates[:ROOM], folder))})
        for trial, own in samples.items():
            totals[trial.name.rstrip("0123456789")].update(searches(own, templates, size, folder))
        for name, counts in totals.items():
            each = {key: round(counts[key] / counts["searches"], 1) for key in ("rank_ms", "verify_ms")}
            print_json({"ends": size, "trial": name, **counts, **each})


if __name__ == "__main__":
    typer.run(main)
