"""Runs a course until its budget is spent. After an interruption it goes on from a checkpoint."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from endgrain.basics.errors import EndgrainError
from endgrain.training.course import Course
from endgrain.vision import runtime

CHECKPOINT_SECONDS = 60
STEEPEST = 2.0
"""The norm to which a gradient is clipped."""

OnProgress = Callable[[float, float], None]
"""Takes the share of the budget that is spent, and the latest loss."""


@dataclass(frozen=True)
class Budget:
    """The schedule is squeezed into whichever runs out first."""

    steps: int
    core_minutes: float | None = None

    def share(self, steps: int, core_seconds: float) -> float:
        by_time = core_seconds / 60 / self.core_minutes if self.core_minutes else 0
        return min(1, max(steps / self.steps, by_time))


class Spent(NamedTuple):
    steps: int
    core_seconds: float


def run_course(
    course: Course,
    budget: Budget,
    on_progress: OnProgress,
    seed: int = 0,
    checkpoint: Path | None = None,
    purpose: str = "",
) -> Spent:
    """A checkpoint is taken up only for the `purpose` that it was saved with."""
    rates = [group["lr"] for group in course.optimiser.param_groups]
    steps, seconds = _resume(course, checkpoint, purpose) if checkpoint and checkpoint.exists() else (0, 0.0)
    began, saved_at = time.process_time() - seconds, time.monotonic()
    course.network.train()
    while (share := budget.share(steps, seconds)) < 1:
        steps += 1
        for group, rate in zip(course.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * course.pace(steps, share)
        loss = _step(course, np.random.default_rng([seed, steps]), share)
        seconds = time.process_time() - began
        if checkpoint and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            _save(course, checkpoint, purpose, steps, seconds)
            saved_at = time.monotonic()
        on_progress(budget.share(steps, seconds), loss)
    return Spent(steps, seconds)


def _step(course: Course, rng: np.random.Generator, share: float) -> float:
    torch.manual_seed(int(rng.integers(2**31)))
    loss = course.loss(rng, share)
    course.optimiser.zero_grad()
    torch.autograd.backward(loss)
    if not torch.nn.utils.clip_grad_norm_(course.network.parameters(), STEEPEST).isfinite():
        raise EndgrainError("The training has diverged. Try another --start or --seed.")
    course.optimiser.step()
    return loss.item()


def _save(course: Course, checkpoint: Path, purpose: str, steps: int, seconds: float) -> None:
    state = {"network": course.network.state_dict(), "optimiser": course.optimiser.state_dict()}
    unfinished = checkpoint.with_suffix(".partial")
    torch.save(state | {"purpose": purpose, "steps": steps, "seconds": seconds}, unfinished)
    unfinished.replace(checkpoint)


def _resume(course: Course, checkpoint: Path, purpose: str) -> tuple[int, float]:
    try:
        saved = torch.load(checkpoint, runtime.device(), weights_only=True)
    except Exception as error:  # the unpickler has no one type for a file that it cannot read
        raise EndgrainError(f"{checkpoint} is damaged. Remove it to start again.") from error
    if saved["purpose"] != purpose:
        raise EndgrainError(
            f"{checkpoint} is from a training with other photos or options. Remove it, or use another --out."
        )
    course.network.load_state_dict(saved["network"])
    course.optimiser.load_state_dict(saved["optimiser"])
    return saved["steps"], saved["seconds"]
