"""Setting a command up to run models in its own process."""

from typing import TYPE_CHECKING

from endgrain.settings import Settings, cores, load_settings

if TYPE_CHECKING:
    from endgrain.pipelines import Pipeline


def command_threads() -> int:
    return min(cores(), 8)


def start_models(threads: int | None = None) -> Settings:
    """A command has the machine to itself, so it takes every core unless the settings say otherwise."""
    from endgrain.vision import runtime

    settings = load_settings()
    chosen = settings.threads if "threads" in settings.model_fields_set else command_threads()
    runtime.configure(settings.device, threads or chosen)
    return settings


def start_pipeline(threads: int | None = None) -> tuple["Pipeline", Settings]:
    from endgrain.pipelines import load_pipeline

    settings = start_models(threads)
    return load_pipeline(settings.pipeline, settings.models), settings
