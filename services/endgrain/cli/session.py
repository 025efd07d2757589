"""How commands reach the system."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from endgrain.cli.output import progress, say
from endgrain.settings import Settings, load_settings

if TYPE_CHECKING:
    from endgrain.backend import Backend
    from endgrain.local.system import System


def home_system(settings: Settings | None = None) -> "System":
    from endgrain.local.system import System

    return System(settings or load_settings(), say)


def await_results(backend: "Backend", photo_ids: Sequence[int], activity: str = "Matching") -> None:
    from endgrain.ingest.waiting import unfinished_counts

    with progress() as bars:
        bar = bars.add_task(activity, total=len(photo_ids))
        for unfinished in unfinished_counts(backend, photo_ids):
            bars.update(bar, completed=len(photo_ids) - unfinished)


def warn_of_outdated(count: int) -> None:
    if count:
        say(
            f"{count} earlier photos were read by another model version, and new photos are not compared "
            "with them. Run `endgrain reprocess`.",
            "yellow",
        )
