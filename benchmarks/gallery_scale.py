"""Search and verification among 1,000 to 1,000,000 ends, through the matcher's blocks."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import psutil
import typer
from distractors import rows_of, whole_faces

from endgrain.basics.domain import Stage, Verdict
from endgrain.cli.labelled import enrolled, labels_in
from endgrain.cli.output import print_json, track
from endgrain.cli.runtime import start_pipeline
from endgrain.evaluation.enrolment import Sample
from endgrain.matcher import blocks
from endgrain.matcher.saved import place_of, save_gallery
from endgrain.matching.gallery import Gallery
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.method import KeyRange
from endgrain.matching.policy import MOST_EXPECTED, Policy
from endgrain.matching.search import Verifier
from endgrain.pipelines import DEFAULT
from endgrain.vision.template import BASES, Template

SIZES = (1000, 20_000, 100_000, 1_000_000)
WHOLE_FACES = 20_000
ROOM = 120
"""The last positions, which a trial's forest photos take."""
ONE_PART = blocks.Part(1, 1)
NO_ARCHIVE = SimpleNamespace(keep=lambda _: None, remove_unless=lambda _: None)


@dataclass
class Positions:
    """Stands in for Postgres. To verify a blend is to verify the first of its two whole faces."""

    whole: Sequence[Path]
    own: dict[int, bytes]
    fingerprint = str

    def load(self, position: int) -> bytes:
        return self.own.get(position) or self.whole[(position - 1) % len(self.whole)].read_bytes()

    def page(self, positions: range) -> list[Any]:
        return [SimpleNamespace(position=each, data=self.load(each)) for each in positions]


def write_blocks(whole: Sequence[Path], count: int, folder: Path) -> None:
    rows = {basis: rows_of(whole, basis) for basis in BASES}
    for number, first in enumerate(track(range(1, count + 1, blocks.BLOCK_FACES), "Blocks")):
        gallery, positions = Gallery(), range(first, min(first + blocks.BLOCK_FACES, count + 1))
        for basis, index in gallery.indexes.items():
            for position in positions:
                index.append(position, *next(rows[basis]))
        save_gallery(gallery, place_of(blocks.folder_of(folder, ONE_PART, number), positions[-1], str))


def opened_blocks(stored: Positions, size: int, folder: Path) -> blocks.Blocks:
    held = blocks.Blocks(KEYPOINTS, ONE_PART, folder, NO_ARCHIVE)
    held.covering(stored, range(1, size), 1, 600)
    return held


def restart(size: int, whole: Sequence[Path], folder: Path) -> dict[str, float]:
    """In a process of its own, with its libraries. It adds the faces that were not saved."""
    start_pipeline(threads=1)
    began, _held = time.process_time(), opened_blocks(Positions(whole, {}), size, folder)
    memory, files = psutil.Process().memory_info(), folder.glob("*/*/*")
    return {
        "restart_core_seconds": round(time.process_time() - began, 1),
        "own_memory_GB": round((memory.rss - memory.shared) / 1e9, 2),
        "files_kB_an_end": round(sum(each.stat().st_size for each in files) / (size - ROOM) / 1000, 1),
    }


def searches(
    samples: Sequence[Sample], whole: Sequence[Path], size: int, folder: Path
) -> dict[str, Counter[str]]:
    """With no papers, and among the expected ends alone. Those are the trial's, and others to the limit."""
    forest = dict(enumerate((each for each in samples if each.stage is Stage.FOREST), size - ROOM + 1))
    if len(forest) >= ROOM:
        raise typer.BadParameter(f"A trial must have under {ROOM} forest photos.")
    stored = Positions(whole, {key: each.template for key, each in forest.items() if each.template})
    logs, held = {key: each.log for key, each in forest.items()}, opened_blocks(stored, size, folder)
    later, everything = [each for each in samples if each.stage is not Stage.FOREST], KeyRange(1, size)
    scopes = {"no papers": everything}
    if size > MOST_EXPECTED:
        others = range(1, min(size - ROOM, WHOLE_FACES), WHOLE_FACES // MOST_EXPECTED)
        scopes["expected"] = everything._replace(among=(*forest, *others)[:MOST_EXPECTED])
    held.rank(stored, KEYPOINTS.open(stored.load(1)), everything, 1, 600)  # it brings the codes' pages in
    counts = {
        name: Counter(with_a_true_log=sum(each.log in logs.values() for each in later)) for name in scopes
    }
    for (name, scope), sample in product(scopes.items(), [each for each in later if each.template]):
        began, query = time.process_time(), Template.from_bytes(sample.template)
        rankings, ranked = held.rank(stored, query, scope, 1, 600), time.process_time()
        verifier = Verifier(KEYPOINTS, stored.load, Policy(), size, scope.among or ())
        own = [each for each in verifier.search(size, query, rankings).findings if each.first == size]
        linked = [logs.get(each.second) for each in own if each.verdict is Verdict.MATCH]
        counts[name].update(
            searches=1,
            linked=sample.log in linked,
            ranked=any(logs.get(key) == sample.log for ranking in rankings.values() for key in ranking),
            wrong_links=sum(log != sample.log for log in linked),
            wrong_findings=sum(logs.get(each.second) != sample.log for each in own),
            rank_ms=1000 * (ranked - began),
            verify_ms=1000 * (time.process_time() - ranked),
        )
    return counts


def main(
    trials: Annotated[list[Path], typer.Argument(help="Those whose names differ only in digits are pooled.")],
    faces: Annotated[Path, typer.Option(help="Ends of other logs on black, to piece distractors from.")],
    cache: Annotated[Path, typer.Option(help="Keeps the distractors: 8 GB.")],
    size: Annotated[list[int] | None, typer.Option(help=f"Left out, each of {SIZES}.")] = None,
) -> None:
    start_pipeline(threads=1)
    whole = whole_faces(faces, min(WHOLE_FACES, max(size or SIZES)), cache / "whole")
    samples = {trial: enrolled(labels_in(trial), DEFAULT) for trial in trials}
    for ends in size or SIZES:
        folder, totals = cache / str(ends), defaultdict(Counter)
        if not any(folder.glob("*/*")):
            write_blocks(whole, ends - ROOM, folder)
        with get_context("spawn").Pool(1) as other:
            print_json({"ends": ends, **other.apply(restart, (ends, whole, folder))})
        for trial, own in samples.items():
            for search, counts in searches(own, whole, ends, folder).items():
                totals[trial.name.rstrip("0123456789"), search].update(counts)
        for (name, search), counts in totals.items():
            each = {key: round(counts[key] / counts["searches"], 1) for key in ("rank_ms", "verify_ms")}
            print_json({"ends": ends, "trial": name, "search": search, **counts, **each})


if __name__ == "__main__":
    typer.run(main)
