"""`endgrain train`: models from a site's own photos."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from endgrain.basics.domain import PipelineName
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.cli.labelled import (
    BackboneName,
    CoreMinutes,
    CutOut,
    EmbedderStart,
    Epochs,
    Extra,
    Side,
    end_views,
    labels_in,
    shown_progress,
)
from endgrain.cli.output import say, track
from endgrain.cli.runtime import start_models
from endgrain.vision.model_files import EmbedderNetwork, ModelCard, ModelKind, models_in, read_model

if TYPE_CHECKING:
    from endgrain.training.loop import OnProgress
    from endgrain.training.views import Views

Item = TypeVar("Item")

train = typer.Typer(help="Train models on your own photos.", no_args_is_help=True)

Data = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Photos laid out as in docs/training.md.")
]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder for the model and its checkpoint.")]
Seed = Annotated[int, typer.Option(min=0)]
Steps = Annotated[int, typer.Option(min=20)]


def register(app: typer.Typer) -> None:
    app.add_typer(train, name="train")


@train.command()
def segmenter(
    folders: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="Photos with COCO or YOLO labels.")
    ],
    out: Out,
    faces: Annotated[
        list[Path] | None, typer.Option(exists=True, help="Faces on black, to paste into scenes.")
    ] = None,
    backgrounds: Annotated[list[Path] | None, typer.Option(exists=True, help="Photos without logs.")] = None,
    label: Annotated[
        str | None, typer.Option(help="The faces' class, where the labels have several.")
    ] = None,
    start: Annotated[
        str, typer.Option(help="published, scratch, resnet50 (Mask R-CNN only), or a file of weights.")
    ] = "published",
    side: Annotated[int | None, typer.Option(min=64, help="Of the training scenes, in pixels.")] = None,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    core_minutes: CoreMinutes = None,
    seed: Seed = 0,
) -> None:
    """Train the network that finds faces, for the pipeline that ENDGRAIN_PIPELINE names."""
    from endgrain.imaging.decode import is_photo_name
    from endgrain.ingest.files import files_in
    from endgrain.training.annotations import read_annotations

    if side and side % 32:
        raise EndgrainError("--side must be a multiple of 32.")
    labelled = {folder: read_annotations(folder, list(files_in(folder)), label) for folder in folders}
    cutouts, scenery = (
        {place: list(filter(is_photo_name, files_in(place))) for place in places or ()}
        for places in (faces, backgrounds)
    )
    pipeline = start_models().pipeline or PipelineName.DEFAULT
    from endgrain.training.jobs import SEGMENTER_COURSES, train_segmenter
    from endgrain.training.loop import Budget
    from endgrain.training.scenes import Material

    course = SEGMENTER_COURSES[pipeline]
    material = Material(_joined(labelled), _joined(cutouts), _joined(scenery))
    data = _counts(*labelled.items(), *cutouts.items(), *scenery.items())
    card = _card(pipeline, ModelKind.SEGMENTER, side or course.side, start, data, seed)
    budget = Budget(steps or course.usual_steps(len(material.labelled) + len(material.cutouts)), core_minutes)
    _run(partial(train_segmenter, material, card, start, budget), out)


@train.command()
def start(
    folders: Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="Any photos.")],
    out: Out,
    steps: Annotated[int, typer.Option(min=1)] = 4000,
    core_minutes: CoreMinutes = None,
    seed: Seed = 0,
) -> None:
    """Distil a start for the paper pipeline's SqueezeNet from a pretrained ResNet-18. It needs no labels."""
    from endgrain.imaging.decode import is_photo_name
    from endgrain.ingest.files import files_in

    photos = {folder: list(filter(is_photo_name, files_in(folder))) for folder in folders}
    if empty := [str(folder) for folder, paths in photos.items() if not paths]:
        raise EndgrainError(f"There are no photos in {', '.join(empty)}.")
    start_models()
    from endgrain.training.distilling import PICTURE_SIDE
    from endgrain.training.jobs import distil_start
    from endgrain.training.loop import Budget
    from endgrain.training.sources import read_rgb

    sets = [
        [read_rgb(path, PICTURE_SIDE) for path in track(each, "Reading photos")] for each in photos.values()
    ]
    out.mkdir(parents=True, exist_ok=True)
    with shown_progress() as on_progress:
        path = distil_start(sets, Budget(steps, core_minutes), seed, out, on_progress)
    say(f"Wrote {path}. Give it to `endgrain train embedder` as --start.")


@train.command()
def embedder(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A folder for each log.")],
    out: Out,
    extra: Extra = None,
    cut_out: CutOut = False,
    backbone: BackboneName = EmbedderNetwork.SQUEEZENET,
    start: EmbedderStart = None,
    side: Side = 224,
    epochs: Epochs = 400,
    core_minutes: CoreMinutes = None,
    seed: Seed = 0,
) -> None:
    """Train the paper pipeline's network to tell log ends apart."""
    folders = [folder, *(extra or ())]
    photos = [labels_in(each) for each in folders]
    settings = start_models()
    from endgrain.pipelines import Paper
    from endgrain.training.embedder import Lessons, usual_start
    from endgrain.training.jobs import train_embedder

    lessons = Lessons(backbone, start or usual_start(backbone), side, epochs, core_minutes)
    own = settings.models or (out if any(out.glob(f"{Paper.name}-*.safetensors")) else None)
    pipeline = None if cut_out else Paper(models_in(own, Paper.name))
    sets = [[view for view in end_views(each, pipeline) if view] for each in photos]
    data = _counts(*zip(folders, sets, strict=True))
    card = _card(Paper.name, ModelKind.EMBEDDER, side, lessons.start, data, seed)
    _run(partial(train_embedder, sets, card.model_copy(update={"backbone": backbone}), lessons), out)


@train.command()
def matcher(data: Data, out: Out, faces: Steps = 2000, steps: Steps = 7000, seed: Seed = 0) -> None:
    """Refit the keypoint describers and the pith finder that ship with endgrain."""
    from endgrain.training.matcher import train_matcher

    views = _views(data, out, faces, seed)
    with shown_progress() as on_progress:
        train_matcher(views, out, steps, seed, on_progress)
    say(f"Wrote the weights to {out}")


@train.command()
def coders(data: Data, out: Out, faces: Steps = 1450, steps: Steps = 1500, seed: Seed = 0) -> None:
    """Refit the networks that make search codes, for the describers that ship with endgrain."""
    from endgrain.training.coders import examples_of, train_coders
    from endgrain.vision.weights import CODERS

    examples = examples_of(_views(data, out, faces, seed))
    with shown_progress() as on_progress:
        train_coders(examples, out / CODERS, steps, seed, on_progress)
    say(f"Wrote the weights to {out}")


def _views(data: Path, out: Path, faces: int, seed: int) -> Iterable["Views"]:
    import numpy as np

    from endgrain.training.views import make_views

    needed = ("logs/faces/train/pith.csv", "logs/oak/outlines.json")
    if missing := [name for name in needed if not (data / name).exists()]:
        raise EndgrainError(f"{data} lacks {', '.join(missing)}. The layout is in docs/training.md.")
    start_models()
    out.mkdir(parents=True, exist_ok=True)
    return track(make_views(data, faces, np.random.default_rng(seed)), "Making views", faces)


def _joined(found: dict[Path, list[Item]]) -> list[Item]:
    return [item for items in found.values() for item in items]


def _counts(*found: tuple[Path, Sequence[object]]) -> dict[str, int]:
    """By the end of each path, since a card travels with its model."""
    counts: Counter[str] = Counter()
    for place, items in found:
        counts[storable("/".join(place.resolve().parts[-2:]))] += len(items)
    return dict(counts)


def _card(
    pipeline: str, role: ModelKind, side: int, start: str, data: dict[str, int], seed: int
) -> ModelCard:
    return ModelCard(
        pipeline=pipeline, role=role, side=side, start=storable(Path(start).name), data=data, seed=seed
    )


def _run(job: Callable[[Path, "OnProgress"], Path], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with shown_progress() as on_progress:
        path = job(out, on_progress)
    model = read_model(path)
    assert model is not None
    say(f"Wrote {path}, version {model.version}. To put it in service, set ENDGRAIN_MODELS to {path.parent}")
