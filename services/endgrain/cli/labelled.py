"""What the commands that learn from labelled photos share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.files import read_all
from endgrain.cli.output import messages, progress, say
from endgrain.cli.runtime import command_threads
from endgrain.vision.model_files import EmbedderNetwork

if TYPE_CHECKING:
    from endgrain.evaluation.enrolment import Sample
    from endgrain.evaluation.labels import Labelled
    from endgrain.pipelines import Pipeline
    from endgrain.training.embedder import EndView

LOG_EVERY_SECONDS = 60

EmbedderStart = Annotated[
    str | None,
    typer.Option(
        help="distilled (SqueezeNet's default), published (ResNet's default), scratch, or a file of weights."
    ),
]
BackboneName = Annotated[EmbedderNetwork, typer.Option(help="An embedder's network.")]
Side = Annotated[
    int, typer.Option(min=64, max=512, help="Of the pictures that an embedder takes, in pixels.")
]
Epochs = Annotated[int, typer.Option(min=1, help="Of an embedder's training.")]
Extra = Annotated[
    list[Path] | None,
    typer.Option(exists=True, file_okay=False, help="Another data set for an embedder, as in SqNet+."),
]
CoreMinutes = Annotated[
    float | None, typer.Option(min=0.01, help="Squeeze a training's schedule into this much processor time.")
]
CutOut = Annotated[
    bool, typer.Option("--cut-out", help="An embedder's photos are faces on black, and need no segmenter.")
]


def labels_in(folder: Path, leaving_out: Path | None = None) -> list["Labelled"]:
    from endgrain.evaluation.labels import read_labels
    from endgrain.ingest.files import files_in

    unwanted = leaving_out and leaving_out.resolve()
    return read_labels(folder, (path for path in files_in(folder) if path.parent.resolve() != unwanted))


def enrolled(photos: Sequence["Labelled"], pipeline: "Pipeline") -> list["Sample"]:
    from endgrain.evaluation.enrolment import enrol

    samples = read_all(partial(enrol, pipeline=pipeline), photos, "Reading photos", command_threads())
    for sample in samples:
        if sample.problem:
            say(f"{sample.name} counts as missed: {sample.problem}", "yellow")
    return samples


def end_views(photos: Sequence["Labelled"], pipeline: "Pipeline | None") -> list["EndView | None"]:
    from endgrain.evaluation.ends import end_view

    views = read_all(partial(end_view, pipeline=pipeline), photos, "Reading photos", command_threads())
    for photo, view in zip(photos, views, strict=True):
        if isinstance(view, str):
            say(f"{photo.name} shows no usable face: {view}", "yellow")
    return [None if isinstance(view, str) else view for view in views]


@contextmanager
def shown_progress() -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal, and a line each minute in a log."""
    bars, logged_at = progress(), time.monotonic()
    task = bars.add_task("Training", total=100)

    def on_progress(share: float, loss: float) -> None:
        nonlocal logged_at
        bars.start()
        bars.update(task, completed=100 * share, description=f"Training, loss {loss:.3f}")
        if not messages.is_terminal and time.monotonic() - logged_at > LOG_EVERY_SECONDS:
            say(f"Training: {share:.0%} done, loss {loss:.3f}")
            logged_at = time.monotonic()

    try:
        yield on_progress
    finally:
        bars.stop()
