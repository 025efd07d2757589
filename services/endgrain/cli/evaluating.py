"""The commands that learn from known logs: evaluate and calibrate."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from endgrain.basics.errors import EndgrainError
from endgrain.cli.folds import show_folds
from endgrain.cli.labelled import (
    BackboneName,
    CoreMinutes,
    CutOut,
    EmbedderStart,
    Epochs,
    Extra,
    Side,
    enrolled,
    labels_in,
)
from endgrain.cli.output import JsonOption, console, print_json, say, track
from endgrain.cli.runtime import start_models, start_pipeline
from endgrain.cli.session import home_system
from endgrain.vision.model_files import EmbedderNetwork

if TYPE_CHECKING:
    from endgrain.evaluation.figures import StageFigures

LABELLED = "Photos in a folder for each log, or listed in its truth.csv."
RATES = {"eer": "EER", "rank_1": "Rank 1", "traced": "Traced", "review": "In review"}


def register(app: typer.Typer) -> None:
    for command in (evaluate, calibrate):
        app.command()(command)


def evaluate(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help=LABELLED)],
    report: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for the plots and the worst cases.")
    ] = Path("evaluation"),
    impostors: Annotated[
        int, typer.Option(min=1, help="The most pairs of different logs to score for each pair of stages.")
    ] = 3000,
    folds: Annotated[
        int | None,
        typer.Option(
            min=2, help="Run the log paper's protocol, which has 4. An embedder is trained for each."
        ),
    ] = None,
    extra: Extra = None,
    cut_out: CutOut = False,
    backbone: BackboneName = EmbedderNetwork.SQUEEZENET,
    start: EmbedderStart = None,
    side: Side = 224,
    epochs: Epochs = 400,
    core_minutes: CoreMinutes = None,
    as_json: JsonOption = False,
) -> None:
    """Measure accuracy on labelled photos. It needs no servers."""
    photos = labels_in(folder, leaving_out=report)
    if folds:
        from endgrain.training.embedder import Lessons, usual_start

        others = [labels_in(each) for each in extra or ()]
        lessons = Lessons(backbone, start or usual_start(backbone), side, epochs, core_minutes)
        return show_folds(photos, others, cut_out, lessons, folds, impostors, as_json)
    from endgrain.evaluation.figures import stage_figures
    from endgrain.evaluation.report import write_plots, write_worst_cases
    from endgrain.matching.policy import Policy
    from endgrain.matching.trial import Trial

    if len({photo.log for photo in photos}) == len(photos):
        raise EndgrainError(f"No log in {folder} has two photos, so there is nothing to trace.")
    report.mkdir(parents=True, exist_ok=True)
    pipeline, settings = start_pipeline(threads=1)
    policy = Policy(settings.wrong_link_chance, pipeline.method.calibration)
    figures = stage_figures(Trial(enrolled(photos, pipeline), policy, track, pipeline.method), impostors)
    (_print_figures if as_json else _show_figures)(figures)
    write_plots(figures, report)
    write_worst_cases(figures, photos, policy, pipeline, report)
    return say(f"The plots and the worst cases are in {report}")


def calibrate(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True, file_okay=False, help=f"{LABELLED} Without it, the site's own logs are used."
        ),
    ] = None,
    impostors: Annotated[
        int, typer.Option(min=1000, help="The most random pairs of logs to score.")
    ] = 10_000,
    loosen: Annotated[
        bool, typer.Option("--loosen", help="Accept a fit that links more readily than the shipped one.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Refit the verdicts' thresholds on your own logs. Earlier matches that fall short go to review."""
    from endgrain.custody.history.entries import act_as
    from endgrain.custody.linking.calibrations import save_calibration
    from endgrain.custody.linking.confirmed import confirmed_faces
    from endgrain.db.actors import login_name
    from endgrain.matching.fitting import fit_calibration, impostor_agreements
    from endgrain.matching.policy import Policy
    from endgrain.matching.trial import Known, Trial

    backend = home_system().connect()
    with backend.database.connect() as connection:
        pipeline = backend.in_service.pipeline(connection)
    policy = Policy(backend.settings.wrong_link_chance, pipeline.method.calibration)
    samples: Sequence[Known]
    if folder:
        start_models(threads=1)
        samples = enrolled(labels_in(folder), pipeline)
    else:
        with backend.database.snapshot() as connection:
            samples = confirmed_faces(connection)
    fitted = fit_calibration(impostor_agreements(Trial(samples, policy, track, pipeline.method), impostors))
    calibration = fitted if loosen else fitted.no_looser_than(policy.calibration)
    with backend.database.transaction() as connection:
        act_as(connection, login_name())
        save_calibration(connection, pipeline.version, calibration)
    fits = {"shipped": policy.calibration, "fitted": fitted, "saved": calibration}
    needed = {name: fit.agreements_for(policy.threshold(1)) for name, fit in fits.items()}
    if as_json:
        return print_json({"pairs": fitted.pairs, "agreement_needed": needed})
    table = Table("Calibration", *needed["saved"], title="Agreement needed for a match")
    for name, row in needed.items():
        table.add_row(name, *(f"{row[basis]:.2f}" for basis in needed["saved"]))
    console.print(table)
    return say(f"Fitted on {fitted.pairs:,} pairs. Chances below one in {fitted.pairs:,} are extrapolated.")


def _print_figures(figures: Sequence["StageFigures"]) -> None:
    for each in figures:
        rates = {name: (rate := getattr(each, name)) and asdict(rate) for name in RATES}
        counts = {"genuine_pairs": len(each.genuine), "impostor_pairs": len(each.impostor)}
        print_json(
            {"from": each.stages[0], "to": each.stages[1], **rates, "wrong_links": each.wrong_links, **counts}
        )


def _show_figures(figures: Sequence["StageFigures"]) -> None:
    table = Table("", *(" to ".join(each.stages) for each in figures), caption="In brackets: 95% intervals")
    for name, title in RATES.items():
        table.add_row(title, *(str(getattr(each, name) or "-") for each in figures))
    table.add_row("Wrong links", *(str(each.wrong_links) for each in figures))
    table.add_row("Pairs: same log", *(str(len(each.genuine)) for each in figures))
    table.add_row("Pairs: different", *(str(len(each.impostor)) for each in figures))
    console.print(table)
