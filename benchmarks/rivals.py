"""Equal error rates of the log paper's methods and the default, on the same forest-to-sawmill pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import classical
import numpy as np
import typer

from endgrain.basics.domain import Stage
from endgrain.cli.labelled import labels_in
from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.evaluation.labels import Labelled
from endgrain.evaluation.rates import equal_error_rate
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.pair import USUAL_STAGES
from endgrain.paper.distances import squared_distance
from endgrain.paper.embedder import Embedder
from endgrain.paper.patch import view_of
from endgrain.pipelines import DEFAULT, Paper, Pipeline, load_pipeline
from endgrain.vision.model_files import ModelKind

NO_FACE = -1e9
Judge = tuple[str, dict[int, Any], Callable[[Any, Any], float]]
"""A method's name, what it makes of each photo that shows a face, and how it scores two of those."""


def patches_of(photos: list[Labelled], pipeline: Pipeline) -> dict[int, bytes]:
    patches = {}
    for row, photo in enumerate(track(photos, f"Segmenting, {pipeline.name}")):
        with suppress(UnreadablePhoto):
            patches[row] = pipeline.largest_patch(photo.path.read_bytes(), photo.stage)
    return patches


def judge_of(name: str, pipeline: Pipeline, patches: dict[int, bytes]) -> Judge:
    method = pipeline.method

    def score(first: Any, second: Any) -> float:
        comparison = method.compare(first, second, method.calibration)
        comparison.evidence()
        return method.calibration.best(comparison.agreements)

    return (
        name,
        {row: method.open(pipeline.make_templates([each])[0]) for row, each in patches.items()},
        score,
    )


def judges(photos: list[Labelled], models: Path | None) -> Iterator[Judge]:
    paper = load_pipeline(Paper.name, models)
    patches, embedder = patches_of(photos, paper), Embedder.of(paper.model(ModelKind.EMBEDDER))
    views = [view_of(each) for each in patches.values()]
    plain = Embedder(embedder.network, embedder.side)
    for name, each in (("SqNet+", plain), ("SqNet+, with turns and whitening", embedder)):
        yield name, dict(zip(patches, each.embed(views), strict=True)), lambda a, b: -squared_distance(a, b)
    patches = patches if paper.segmenter is DEFAULT.segmenter else patches_of(photos, DEFAULT)
    codes = {row: classical.encode(patch) for row, patch in patches.items()}
    yield from ((name, codes, method) for name, method in classical.METHODS.items())
    yield judge_of("Default", DEFAULT, patches)


def pairs_of(photos: list[Labelled], impostors: int) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    forest, sawmill = ([row for row, e in enumerate(photos) if e.stage is stage] for stage in USUAL_STAGES)
    pairs = [(first, second) for first in forest for second in sawmill]
    false = [pair for pair in pairs if photos[pair[0]].log != photos[pair[1]].log]
    drawn = np.random.default_rng(0).permutation(len(false))[:impostors]
    return sorted(set(pairs) - set(false)), [false[at] for at in drawn]


def score_of(judge: Judge, pair: tuple[int, int]) -> float:
    _, made, score = judge
    return score(made[pair[0]], made[pair[1]]) if made.keys() >= set(pair) else NO_FACE


def main(
    trials: Annotated[list[Path], typer.Argument(help="Those whose names differ only in digits are pooled.")],
    models: Annotated[
        Path | None, typer.Option(help="Holds the paper pipeline's, if not the shipped.")
    ] = None,
    impostors: Annotated[int, typer.Option(help="For each trial.")] = 500,
) -> None:
    start_models()
    scores: dict[str, dict[str, tuple[list[float], list[float]]]] = defaultdict(dict)
    for trial in trials:
        photos = [photo for photo in labels_in(trial) if photo.stage is not Stage.DISC]
        pairs = pairs_of(photos, impostors)
        for judge in judges(photos, models):
            pooled = scores[judge[0]].setdefault(trial.name.rstrip("0123456789"), ([], []))
            for kept, some in zip(pooled, pairs, strict=True):
                kept.extend(map(partial(score_of, judge), some))
    sets = [
        f"{name}: {len(true)} true and {len(false)} false pairs"
        for name, (true, false) in scores["Default"].items()
    ]
    print(f"| Method | {' | '.join(sets)} |\n{'|---' * (len(sets) + 1)}|")
    for method, pooled_sets in scores.items():
        rates = [equal_error_rate(*map(np.array, pooled)) for pooled in pooled_sets.values()]
        print(f"| {method} | {' | '.join(f'{rate.value:.1%}' if rate else '-' for rate in rates)} |")


if __name__ == "__main__":
    typer.run(main)
