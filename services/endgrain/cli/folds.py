"""`endgrain evaluate --folds`: the log paper's protocol."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import mean
from typing import TYPE_CHECKING

from endgrain.cli.labelled import end_views, enrolled, shown_progress
from endgrain.cli.output import console, print_json, track
from endgrain.cli.runtime import start_pipeline

if TYPE_CHECKING:
    from endgrain.evaluation.folds import Pair, Scorer
    from endgrain.evaluation.labels import Labelled
    from endgrain.pipelines import Pipeline
    from endgrain.training.embedder import EndView
    from endgrain.training.jobs import Lessons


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
    from endgrain.models import Role

    split_by_log(photos, folds)  # too few logs are refused before the slow part
    pipeline, _ = start_pipeline()
    if Role.EMBEDDER in pipeline.needs:
        scorer = _learning(
            [end_views(each, None if cut_out else pipeline) for each in (photos, *extra)], lessons
        )
    else:
        scorer = _as_it_is(photos, pipeline)
    rates = list(fold_rates(photos, folds, most, scorer))
    mean_rate = mean(rate.value for rate in rates)
    if as_json:
        print_json({"eer": mean_rate, "folds": [asdict(rate) for rate in rates]})
    else:
        for number, rate in enumerate(rates, 1):
            console.print(f"Fold {number}: EER {rate}")
        console.print(f"Mean EER: {mean_rate:.2%}")


def _as_it_is(photos: Sequence["Labelled"], pipeline: "Pipeline") -> "Scorer":
    from endgrain.matching.policy import Policy
    from endgrain.matching.trial import Trial

    calibration = pipeline.method.calibration
    trial = Trial(enrolled(photos, pipeline), Policy(calibration=calibration), track, pipeline.method)

    def score(_: list[int], pairs: list["Pair"]) -> list[float]:
        compared = trial.compare(pairs, "Comparing")
        return [calibration.best(compared[pair]) for pair in pairs]

    return score


def _learning(seen: Sequence[Sequence["EndView | None"]], lessons: "Lessons") -> "Scorer":
    from endgrain.domain import Basis
    from endgrain.paper.distances import agreements
    from endgrain.paper.squeezenet import embed
    from endgrain.training.jobs import learn_embedder

    views, *others = seen

    def score(rows: list[int], pairs: list["Pair"]) -> list[float]:
        sets = [[view for view in each if view] for each in ([views[row] for row in rows], *others)]
        with shown_progress() as on_progress:
            network, _ = learn_embedder(sets, lessons, on_progress)
        tested = {row: view.pixels for pair in pairs for row in pair if (view := views[row])}
        vectors = dict(zip(tested, embed(network, list(tested.values())) if tested else (), strict=True))
        return [
            agreements(vectors[a], vectors[b])[Basis.EMBEDDING] if vectors.keys() >= {a, b} else 0.0
            for a, b in pairs
        ]

    return score
