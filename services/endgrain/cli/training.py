"""`endgrain train`: refits the models that ship in the package."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from endgrain.cli.offline import start_models
from endgrain.cli.output import progress, say, track
from endgrain.errors import EndgrainError

train = typer.Typer(help="Refit the models that ship with endgrain.", no_args_is_help=True)

Data = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Photos laid out as in docs/training.md.")
]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder for the weights.")]
Steps = Annotated[int, typer.Option(min=20)]


def register(app: typer.Typer) -> None:
    app.add_typer(train, name="train")


@train.command()
def segmenter(data: Data, out: Out, steps: Steps = 4500, seed: int = 0) -> None:
    """Train the network that finds faces. It resumes from the checkpoint in --out."""
    from endgrain.training.segmenter import train_segmenter
    from endgrain.vision import weights

    _prepare(
        data, out, "logs/faces/train", "logs/oak/outlines.json", "logs/piles/train", "backgrounds", "leaves"
    )
    with _steps(steps) as on_step:
        train_segmenter(data, out / weights.SEGMENTER, steps, seed, on_step)
    say(f"Wrote {out / weights.SEGMENTER}")


@train.command()
def matcher(data: Data, out: Out, faces: Steps = 2000, steps: Steps = 7000, seed: int = 0) -> None:
    """Train the keypoint describers, the search codebooks and the pith finder."""
    import numpy as np

    from endgrain.training.matcher import train_matcher
    from endgrain.training.views import make_views

    _prepare(data, out, "logs/faces/train/pith.csv", "logs/oak/outlines.json")
    views = track(make_views(data, faces, np.random.default_rng(seed)), "Making views", faces)
    with _steps(steps) as on_step:
        train_matcher(views, out, steps, seed, on_step)
    say(f"Wrote the weights to {out}")


def _prepare(data: Path, out: Path, *needed: str) -> None:
    if missing := [name for name in needed if not (data / name).exists()]:
        raise EndgrainError(f"{data} lacks {', '.join(missing)}. The layout is in docs/training.md.")
    start_models()
    out.mkdir(parents=True, exist_ok=True)


@contextmanager
def _steps(total: int) -> Iterator[Callable[[int, float], None]]:
    bars = progress()
    task = bars.add_task("Training", total=total)

    def on_step(step: int, loss: float) -> None:
        bars.start()
        bars.update(task, completed=step, description=f"Training, loss {loss:.3f}")

    try:
        yield on_step
    finally:
        bars.stop()
