"""From photos to a model file with its card."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import torch
from torch import nn

from endgrain.domain import PipelineName
from endgrain.matching.fitting import FEWEST_PAIRS, fit_calibration
from endgrain.matching.method import Agreements
from endgrain.models import Card
from endgrain.paper.distances import agreements
from endgrain.paper.squeezenet import embed
from endgrain.training.course import SegmenterCourse
from endgrain.training.embedder import EmbedderCourse, EndView
from endgrain.training.fitting import save_weights
from endgrain.training.loop import Budget, OnProgress, Spent, run_course
from endgrain.training.mask_rcnn import MaskRcnnCourse
from endgrain.training.scenes import Material, SceneMaker
from endgrain.training.segmenter import FaceNetCourse
from endgrain.vision import runtime

SEGMENTER_COURSES: dict[PipelineName, type[SegmenterCourse]] = {
    PipelineName.DEFAULT: FaceNetCourse,
    PipelineName.PAPER: MaskRcnnCourse,
}
HELD_OUT = 10
"""One log in so many is kept from the embedder, to learn how close unseen logs come."""
CALIBRATION_VIEWS = 4

Sets = Sequence[Sequence[EndView]]


@dataclass(frozen=True)
class Lessons:
    """How an embedder is trained."""

    start: str
    epochs: int
    core_minutes: float | None


def train_segmenter(
    material: Material, card: Card, start: str, budget: Budget, out: Path, on_progress: OnProgress
) -> Path:
    torch.manual_seed(card.seed)
    scenes = SceneMaker(material, card.side, card.seed)
    course = SEGMENTER_COURSES[PipelineName(card.pipeline)](scenes, start)
    spent = run_course(course, budget, on_progress, card.seed, _checkpoint(out, card), card.model_dump_json())
    return _write(course.finished(), _with_cost(card, spent, course.batch), out)


def train_embedder(sets: Sets, card: Card, lessons: Lessons, out: Path, on_progress: OnProgress) -> Path:
    """With too few logs to hold any out, it learns from all, and has no calibration."""
    held = _held_out_logs(sets)
    network, spent = learn_embedder(
        sets, lessons, on_progress, card.seed, _checkpoint(out, card), card.model_dump_json(), held
    )
    card = _with_cost(card, spent, EmbedderCourse.batch)
    if len(impostors := _impostors_among(held, sets, network)) >= FEWEST_PAIRS:
        card = card.model_copy(update={"calibration": fit_calibration(impostors).model_dump(mode="json")})
    return _write(network, card, out)


def learn_embedder(
    sets: Sets,
    lessons: Lessons,
    on_progress: OnProgress,
    seed: int = 0,
    checkpoint: Path | None = None,
    purpose: str = "",
    held: Sequence[set[str]] = (),
) -> tuple[nn.Module, Spent]:
    """It never sees each set's `held` logs, though their photos count towards the length of an epoch."""
    torch.manual_seed(seed)
    kept = [
        [view for view in views if view.log not in logs]
        for views, logs in zip(sets, held or [set() for _ in sets], strict=True)
    ]
    course = EmbedderCourse(kept, lessons.start)
    budget = Budget(course.steps_for(lessons.epochs, sum(map(len, sets))), lessons.core_minutes)
    spent = run_course(course, budget, on_progress, seed, checkpoint, purpose)
    return course.finished(), spent


def _held_out_logs(sets: Sets) -> list[set[str]]:
    held = [_every_tenth_log(views) for views in sets]
    sizes = [
        min(CALIBRATION_VIEWS, count)
        for views, logs in zip(sets, held, strict=True)
        for count in Counter(view.log for view in views if view.log in logs).values()
    ]
    pairs = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) / 2
    return held if pairs >= FEWEST_PAIRS else [set() for _ in sets]


def _impostors_among(held: Sequence[set[str]], sets: Sets, network: nn.Module) -> list[Agreements]:
    embedded = [
        embed(network, [view.pixels for view in views if view.log == log][:CALIBRATION_VIEWS])
        for views, logs in zip(sets, held, strict=True)
        for log in sorted(logs)[:100]
    ]
    return [
        agreements(ours, theirs)
        for number, own in enumerate(embedded)
        for ours in own
        for theirs in np.concatenate([own[:0], *embedded[:number]])
    ]


def _with_cost(card: Card, spent: Spent, batch: int) -> Card:
    facts = {"steps": spent.steps, "batch": batch, "core_minutes": round(spent.core_seconds / 60, 1)}
    return card.model_copy(update=facts | {"device": runtime.device().type, "trained_at": datetime.now(UTC)})


def _every_tenth_log(views: Sequence[EndView]) -> set[str]:
    logs = sorted({view.log for view in views}, key=lambda log: zlib.crc32(log.encode(errors="replace")))
    return set(logs[HELD_OUT - 1 :: HELD_OUT])


def _checkpoint(out: Path, card: Card) -> Path:
    return (out / card.file_name).with_suffix(".checkpoint")


def _write(network: nn.Module, card: Card, out: Path) -> Path:
    save_weights(network, out / card.file_name, card)
    _checkpoint(out, card).unlink(missing_ok=True)
    return out / card.file_name
