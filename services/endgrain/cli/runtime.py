"""Setting a command up to run models in its own process."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from endgrain.running.settings import Settings, cores, load_settings

if TYPE_CHECKING:
    from endgrain.pipelines import Pipeline


def command_threads() -> int:
    return min(cores(), 8)


def start_models(threads: int | None = None) -> Settings:
    """For a command that needs PyTorch."""
    from endgrain.vision import runtime

    return _start(runtime.configure, threads)


def start_pipeline(threads: int | None = None) -> tuple["Pipeline", Settings]:
    from endgrain.pipelines import load_pipeline
    from endgrain.vision import placement

    settings = _start(placement.configure, threads)
    return load_pipeline(settings.pipeline, settings.models), settings


def _start(configure: Callable[[str, int], None], threads: int | None) -> Settings:
    """A command has the machine to itself, so it takes every core unless the settings say otherwise."""
    settings = load_settings()
    chosen = settings.threads if "threads" in settings.model_fields_set else command_threads()
    configure(settings.device, threads or chosen)
    return settings
