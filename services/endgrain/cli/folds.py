"""`endgrain evaluate --folds`: the log paper's protocol."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from statistics import mean
from typing import TYPE_CHECKING

from endgrain.cli.labelled import end_views, enrolled, shown_progress
from endgrain.cli.output import console, print_json, track
from endgrain.cli.runtime import start_pipeline

if TYPE_CHECKING:
    from endgrain.evaluation.folds import Pair, Scorer
    from endgrain.evaluation.labels import Labelled
    from endgrain.pipelines import Pipeline
    from endgrain.training.embedder import EndView, Lessons


def show_folds(
    photos: Sequence["Labelled"],
    extra: Sequence[Sequence["Labelled"]],
    cut_out: bool,
    lessons: "Lessons",
    folds: int,
    most: int,
    as_json: bool,
) -> None:
    """Where the pipeline has an embedder, one is trained for each fold, also on the `extra` sets."""
    from endgrain.evaluation.folds import fold_rates, split_by_log
    from endgrain.pipelines import Paper

    split_by_log(photos, folds)  # too few logs are refused before the slow part
    pipeline, _ = start_pipeline()
    if isinstance(pipeline, Paper):
        seen = [end_views(each, None if cut_out else pipeline) for each in (photos, *extra)]
        scorers = _learning(seen, lessons)
    else:
        scorers = [_as_it_is(photos, pipeline)]
    rates, *whitened = (list(fold_rates(photos, folds, most, scorer)) for scorer in scorers)
    figures = {"eer": mean(rate.value for rate in rates)}
    if whitened:
        figures["whitened_eer"] = mean(rate.value for rate in whitened[0])
    if as_json:
        return print_json(figures | {"folds": [asdict(rate) for rate in rates]})
    for number, rate in enumerate(rates, 1):
        console.print(f"Fold {number}: EER {rate}")
    console.print(f"Mean EER: {figures['eer']:.2%}")
    if whitened:
        console.print(f"With the turns and whitening that the pipeline adds: {figures['whitened_eer']:.2%}")
    return None


def _as_it_is(photos: Sequence["Labelled"], pipeline: "Pipeline") -> "Scorer":
    from endgrain.matching.policy import Policy
    from endgrain.matching.trial import Trial

    calibration = pipeline.method.calibration
    trial = Trial(enrolled(photos, pipeline), Policy(calibration=calibration), track, pipeline.method)

    def score(_: list[int], pairs: list["Pair"]) -> list[float]:
        compared = trial.compare(pairs, "Comparing")
        return [calibration.best(compared[pair]) for pair in pairs]

    return score


def _learning(seen: Sequence[Sequence["EndView | None"]], lessons: "Lessons") -> list["Scorer"]:
    """Each fold's network as the paper scores it, and then as the pipeline does."""
    from endgrain.basics.domain import Basis
    from endgrain.paper.distances import agreements
    from endgrain.paper.embedder import Embedder
    from endgrain.training.jobs import learn_embedder

    views, *others = seen

    @cache
    def learnt_from(*rows: int) -> Embedder:
        sets = [[view for view in each if view] for each in ([views[row] for row in rows], *others)]
        with shown_progress() as on_progress:
            return learn_embedder(sets, lessons, on_progress)[0]

    def score(rows: list[int], pairs: list["Pair"], plain: bool) -> list[float]:
        learnt = learnt_from(*rows)
        embedder = Embedder(learnt.network, learnt.side) if plain else learnt
        tested = {row: view.pixels for pair in pairs for row in pair if (view := views[row])}
        vectors = dict(zip(tested, embedder.embed(list(tested.values())), strict=True))
        return [
            agreements(vectors[a], vectors[b])[Basis.EMBEDDING] if vectors.keys() >= {a, b} else 0.0
            for a, b in pairs
        ]

    return [partial(score, plain=True), partial(score, plain=False)]
