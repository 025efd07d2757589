"""Trained models. Each is one safetensors file that carries its card, and its version is its hash."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open

from endgrain.basics.errors import EndgrainError

CARD = "card"
SUFFIX = ".safetensors"


class ModelKind(StrEnum):
    SEGMENTER = "segmenter"
    EMBEDDER = "embedder"


class EmbedderNetwork(StrEnum):
    SQUEEZENET = "squeezenet"
    RESNET = "resnet18"


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    pipeline: str
    role: ModelKind
    side: PositiveInt
    """Of the pictures that it learned from, in pixels."""
    backbone: EmbedderNetwork | None = None
    """An embedder's. One that names none is a SqueezeNet."""
    start: str
    data: dict[str, int]
    """Each folder's name, and how many photos it gave."""
    seed: int
    steps: int = 0
    batch: int = 0
    core_minutes: float = 0
    device: str = ""
    trained_at: datetime | None = None
    accepts: float | None = None
    """An embedder's squared distance at its equal error rate."""
    calibration: dict[str, Any] | None = None
    """What an embedder from 0.1.0 has in its place, if it had enough logs."""

    @property
    def file_name(self) -> str:
        return f"{self.pipeline}-{self.role}{SUFFIX}"


@dataclass(frozen=True)
class Model:
    sha256: str
    card: ModelCard = field(compare=False)
    read: Callable[[], bytes] = field(compare=False)

    @property
    def version(self) -> str:
        return version_of(self.sha256)


def version_of(sha256: str) -> str:
    return sha256[:12]


def read_model(path: Path) -> Model | None:
    """None for a file of weights that has no card."""
    try:
        with safe_open(path, "numpy") as file:
            card = (file.metadata() or {}).get(CARD)
        if card is None:
            return None
        with path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        return Model(sha256, ModelCard.model_validate_json(card), path.read_bytes)
    except (SafetensorError, ValidationError) as error:
        raise EndgrainError(f"{path} is damaged, or is not a model from `endgrain train`.") from error


def models_in(folder: Path | None, pipeline: str) -> dict[ModelKind, Model]:
    if folder is None:
        return {}
    found: dict[ModelKind, Model] = {}
    for model in map(read_model, sorted(folder.glob(f"*{SUFFIX}"))):
        if model and model.card.pipeline == pipeline and found.setdefault(model.card.role, model) != model:
            raise EndgrainError(f"{folder} holds two {model.card.role}s for the {pipeline} pipeline.")
    if not found:
        raise EndgrainError(f"{folder} holds no model for the {pipeline} pipeline.")
    return found
