"""What the sender says about a photo."""

from dataclasses import dataclass
from datetime import UTC, datetime

from endgrain.clocks import is_believable
from endgrain.dates import zone_named
from endgrain.domain import Stage
from endgrain.errors import EndgrainError
from endgrain.imaging.metadata import Capture
from endgrain.queues.steps import Urgency
from endgrain.text import as_shown, storable

LONGEST_NAME = 200
NAMES = ("site", "delivery", "tag", "camera")


@dataclass(frozen=True)
class Origin:
    stage: Stage
    site: str | None = None
    delivery: str | None = None
    tag: str | None = None
    camera: str | None = None
    taken_at: datetime | None = None
    """Like the position, it overrides what the file says."""
    latitude: float | None = None
    longitude: float | None = None
    time_zone: str | None = None
    """For a time that has no offset of its own."""
    fallback: Capture | None = None
    """What its video or its file's time says, for what the photo itself does not."""
    millimetres_per_pixel: float | None = None
    passage: str | None = None
    batch_id: int | None = None
    urgency: Urgency = Urgency.PERSON

    def __post_init__(self) -> None:
        for field in NAMES:
            object.__setattr__(self, field, tidy_name(field, getattr(self, field)))
        if (self.latitude is None) != (self.longitude is None):
            raise EndgrainError("A position needs both a latitude and a longitude.")
        if not (abs(self.latitude or 0) <= 90 and abs(self.longitude or 0) <= 180):
            raise EndgrainError(
                f"{self.latitude}, {self.longitude} is not a latitude and longitude in degrees."
            )
        if self.time_zone is not None:
            try:
                zone_named(self.time_zone)
            except ValueError as error:
                raise EndgrainError(f"{error}.") from None

    def columns(self) -> dict[str, object]:
        return {
            name: getattr(self, name)
            for name in ("stage", *NAMES, "millimetres_per_pixel", "passage", "batch_id")
        }

    def completing(self, capture: Capture) -> Capture:
        fallback, now = self.fallback or Capture(), datetime.now(UTC)
        believable = (time for time in (capture.time, fallback.time) if time and is_believable(time, now))
        time = self.taken_at or next(believable, capture.time)
        if time is not None and time.tzinfo is None and self.time_zone is not None:
            time = time.replace(tzinfo=zone_named(self.time_zone))
        place = self if self.latitude is not None else fallback if capture.latitude is None else capture
        return Capture(time, place.latitude, place.longitude)


def tidy_name(field: str, given: str | None) -> str | None:
    """Names that look the same are the same, and a blank one is none."""
    name = as_shown(storable(given or ""))
    if len(name) > LONGEST_NAME:
        raise EndgrainError(f"The {field} is longer than {LONGEST_NAME} characters.")
    return name or None
