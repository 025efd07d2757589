"""`endgrain evaluate --folds`: the log paper's protocol."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import mean
from typing import TYPE_CHECKING

from endgrain.cli.labelled import end_views, enrolled, shown_progress
from endgrain.cli.offline import start_pipeline
from endgrain.cli.output import console, print_json, track

if TYPE_CHECKING:
    from endgrain.evaluation.folds import Pair, Scorer
    from endgrain.evaluation.labels import Labelled
    from endgrain.pipelines import Pipeline


@dataclass(frozen=True)
class Lessons:
    """How each fold's embedder is trained."""

    extra: list[list["Labelled"]]
    cut_out: bool
    start: str
    epochs: int
    core_minutes: float | None


def show_folds(photos: Sequence["Labelled"], folds: int, most: int, lessons: Lessons, as_json: bool) -> None:
    from endgrain.evaluation.folds import fold_rates, split_by_log
    from endgrain.models import Role

    split_by_log(photos, folds)  # too few logs are refused before the slow part
    pipeline, _ = start_pipeline()
    learns = Role.EMBEDDER in pipeline.needs
    scorer = _learning(photos, pipeline, lessons) if learns else _as_it_is(photos, pipeline)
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


def _learning(photos: Sequence["Labelled"], pipeline: "Pipeline", lessons: Lessons) -> "Scorer":
    import torch

    from endgrain.domain import Basis
    from endgrain.paper.distances import agreements
    from endgrain.paper.squeezenet import embed
    from endgrain.training.embedder import EmbedderCourse
    from endgrain.training.loop import Budget, run_course

    views, *others = (
        end_views(each, None if lessons.cut_out else pipeline) for each in (photos, *lessons.extra)
    )

    def score(rows: list[int], pairs: list["Pair"]) -> list[float]:
        sets = [[view for view in each if view] for each in ([views[row] for row in rows], *others)]
        torch.manual_seed(0)
        course = EmbedderCourse(sets, lessons.start)
        budget = Budget(course.steps_for(lessons.epochs, sum(map(len, sets))), lessons.core_minutes)
        with shown_progress() as on_progress:
            run_course(course, budget, on_progress)
        tested = {row: view.pixels for pair in pairs for row in pair if (view := views[row])}
        vectors = dict(
            zip(tested, embed(course.finished(), list(tested.values())) if tested else (), strict=True)
        )
        return [
            agreements(vectors[a], vectors[b])[Basis.EMBEDDING] if vectors.keys() >= {a, b} else 0.0
            for a, b in pairs
        ]

    return score
