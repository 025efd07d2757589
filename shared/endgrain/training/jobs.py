"""From photos to a model file with its card."""

import zlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import torch
from torch import nn

from endgrain.basics.arrays import Array
from endgrain.basics.domain import PipelineName
from endgrain.paper import weights
from endgrain.paper.embedder import Embedder
from endgrain.training.course import SegmenterCourse
from endgrain.training.distilling import DistillingCourse
from endgrain.training.embedder import EmbedderCourse, EndView, Lessons, by_end
from endgrain.training.fitting import save_weights
from endgrain.training.loop import Budget, OnProgress, Spent, run_course
from endgrain.training.mask_rcnn import MaskRcnnCourse
from endgrain.training.scenes import Material, SceneMaker
from endgrain.training.segmenter import FaceNetCourse
from endgrain.training.threshold import equal_error_distance
from endgrain.training.whitening import whitened
from endgrain.vision import runtime
from endgrain.vision.model_files import ModelCard

SEGMENTER_COURSES: dict[PipelineName, type[SegmenterCourse]] = {
    PipelineName.DEFAULT: FaceNetCourse,
    PipelineName.PAPER: MaskRcnnCourse,
}
HELD_OUT = 10
"""One log in so many is kept from the embedder, to learn how close unseen logs come."""
FEWEST_HELD = 5

Sets = Sequence[Sequence[EndView]]


def train_segmenter(
    material: Material, card: ModelCard, start: str, budget: Budget, out: Path, on_progress: OnProgress
) -> Path:
    torch.manual_seed(card.seed)
    scenes = SceneMaker(material, card.side, card.seed)
    course = SEGMENTER_COURSES[PipelineName(card.pipeline)](scenes, start)
    spent = run_course(course, budget, on_progress, card.seed, _checkpoint(out, card), card.model_dump_json())
    return _write(course.finished(), _with_cost(card, spent, course.batch), out)


def distil_start(
    sets: Sequence[Sequence[Array]], budget: Budget, seed: int, out: Path, on_progress: OnProgress
) -> Path:
    """The file has no card, so that a folder of models can hold it too."""
    torch.manual_seed(seed)
    course, path = DistillingCourse(sets), out / weights.START.name
    checkpoint = path.with_suffix(".checkpoint")
    run_course(course, budget, on_progress, seed, checkpoint, f"{[len(each) for each in sets]} {seed}")
    save_weights(course.finished(), path)
    checkpoint.unlink(missing_ok=True)
    return path


def train_embedder(sets: Sets, card: ModelCard, lessons: Lessons, out: Path, on_progress: OnProgress) -> Path:
    """With too few logs to hold any out, it learns from all, and they also set the distance it accepts."""
    held = [_held_out_logs(views) for views in sets]
    embedder, spent = learn_embedder(
        sets, lessons, on_progress, card.seed, _checkpoint(out, card), card.model_dump_json(), held
    )
    unseen = [[view for view in views if view.log in logs] for views, logs in zip(sets, held, strict=True)]
    accepts = equal_error_distance(embedder, unseen if any(held) else sets)
    card = _with_cost(card, spent, EmbedderCourse.batch).model_copy(update={"accepts": accepts})
    return _write(embedder, card, out)


def learn_embedder(
    sets: Sets,
    lessons: Lessons,
    on_progress: OnProgress,
    seed: int = 0,
    checkpoint: Path | None = None,
    purpose: str = "",
    held: Sequence[set[str]] = (),
) -> tuple[Embedder, Spent]:
    """It never sees each set's `held` logs, though their photos count towards the length of an epoch."""
    torch.manual_seed(seed)
    kept = [
        [view for view in views if view.log not in logs]
        for views, logs in zip(sets, held or [set() for _ in sets], strict=True)
    ]
    course = EmbedderCourse(kept, lessons)
    budget = Budget(course.steps_for(lessons.epochs, sum(map(len, sets))), lessons.core_minutes)
    spent = run_course(course, budget, on_progress, seed, checkpoint, purpose)
    return whitened(Embedder(course.finished(), lessons.side), kept), spent


def _with_cost(card: ModelCard, spent: Spent, batch: int) -> ModelCard:
    facts = {"steps": spent.steps, "batch": batch, "core_minutes": round(spent.core_seconds / 60, 1)}
    return card.model_copy(update=facts | {"device": runtime.device().type, "trained_at": datetime.now(UTC)})


def _held_out_logs(views: Sequence[EndView]) -> set[str]:
    logs = sorted({view.log for view in views}, key=lambda log: zlib.crc32(log.encode(errors="replace")))
    held = set(logs[HELD_OUT - 1 :: HELD_OUT])
    return held if len(held & {end[0].log for end in by_end(views)}) >= FEWEST_HELD else set()


def _checkpoint(out: Path, card: ModelCard) -> Path:
    return (out / card.file_name).with_suffix(".checkpoint")


def _write(network: nn.Module | Embedder, card: ModelCard, out: Path) -> Path:
    save_weights(network, out / card.file_name, card)
    _checkpoint(out, card).unlink(missing_ok=True)
    return out / card.file_name
