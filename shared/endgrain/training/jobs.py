"""From photos to a model file with its card."""

import zlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import torch
from torch import nn

from endgrain.domain import PipelineName
from endgrain.matching.fitting import FEWEST_PAIRS, fit_calibration
from endgrain.models import Card
from endgrain.paper.distances import agreements
from endgrain.paper.squeezenet import embed
from endgrain.training.course import Course, SegmenterCourse
from endgrain.training.embedder import EmbedderCourse, EndView
from endgrain.training.fitting import save_weights
from endgrain.training.loop import Budget, OnProgress, run_course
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


def train_segmenter(
    material: Material, card: Card, start: str, budget: Budget, out: Path, on_progress: OnProgress
) -> Path:
    torch.manual_seed(card.seed)
    scenes = SceneMaker(material, card.side, card.seed)
    course = SEGMENTER_COURSES[PipelineName(card.pipeline)](scenes, start)
    card = _run(course, card, budget, out, on_progress)
    return _write(course.finished(), card, out)


def train_embedder(
    sets: Sequence[Sequence[EndView]],
    card: Card,
    start: str,
    budget: Budget,
    out: Path,
    on_progress: OnProgress,
) -> Path:
    """With too few logs to hold any out, it learns from all, and has no calibration."""
    torch.manual_seed(card.seed)
    held = [_every_tenth_log(views) for views in sets]
    sizes = [
        min(CALIBRATION_VIEWS, count)
        for views, logs in zip(sets, held, strict=True)
        for count in Counter(view.log for view in views if view.log in logs).values()
    ]
    if (sum(sizes) ** 2 - sum(size**2 for size in sizes)) / 2 < FEWEST_PAIRS:
        held = [set() for _ in sets]
    kept = [[view for view in views if view.log not in logs] for views, logs in zip(sets, held, strict=True)]
    course = EmbedderCourse(kept, start)
    card = _run(course, card, budget, out, on_progress)
    network = course.finished()
    unseen = [
        [view.pixels for view in views if view.log == log][:CALIBRATION_VIEWS]
        for views, logs in zip(sets, held, strict=True)
        for log in sorted(logs)[:100]
    ]
    embedded = [embed(network, views) for views in unseen]
    impostors = [
        agreements(ours, theirs)
        for number, own in enumerate(embedded)
        for ours in own
        for theirs in np.concatenate([own[:0], *embedded[:number]])
    ]
    if len(impostors) >= FEWEST_PAIRS:
        card = card.model_copy(update={"calibration": fit_calibration(impostors).model_dump(mode="json")})
    return _write(network, card, out)


def _run(course: Course, card: Card, budget: Budget, out: Path, on_progress: OnProgress) -> Card:
    """Returns the card with what was spent."""
    spent = run_course(course, budget, on_progress, card.seed, _checkpoint(out, card), card.model_dump_json())
    facts = {"steps": spent.steps, "batch": course.batch, "core_minutes": round(spent.core_seconds / 60, 1)}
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
