"""What the sender says about a photo."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from endgrain.basics.clocks import is_believable, time_columns
from endgrain.basics.dates import zone_named
from endgrain.basics.domain import Channel, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown, is_blank, storable
from endgrain.custody.common.log_numbers import stored_number
from endgrain.imaging.metadata import Capture
from endgrain.queues.steps import Urgency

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
    """Like the position, it is a claim. It is shown in place of what the file says, and both are kept."""
    latitude: float | None = None
    longitude: float | None = None
    time_zone: str | None = None
    """For a time that has no offset of its own."""
    device: Capture | None = None
    """What a fixed camera or the capture app knows by itself. It counts as the photo's own."""
    accuracy_m: float | None = None
    """Of the device's position."""
    organisation: str | None = None
    """A configured camera's owner. Any other photo is the actor's."""
    fallback: Capture | None = None
    """What its video or its file's time says, for what the photo itself does not."""
    millimetres_per_pixel: float | None = None
    passage: str | None = None
    batch_id: int | None = None
    urgency: Urgency = Urgency.PERSON
    number: str | None = None
    """The receiver's own for the log that the photo is aimed at."""
    arrived_at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)
    """When endgrain first had it, by this host's clock."""

    def __post_init__(self) -> None:
        for name in NAMES:
            object.__setattr__(self, name, tidy_name(name, getattr(self, name)))
        object.__setattr__(self, "number", stored_number(tidy_name("number", self.number), self.stage))
        if self.urgency is Urgency.CAMERA and self.stage.is_at_origin:  # only a receiver has a line
            object.__setattr__(self, "urgency", Urgency.PERSON)
        for place in (self, self.device or Capture()):
            if (place.latitude is None) != (place.longitude is None):
                raise EndgrainError("A position needs both a latitude and a longitude.")
            if not (abs(place.latitude or 0) <= 90 and abs(place.longitude or 0) <= 180):
                raise EndgrainError(
                    f"{place.latitude}, {place.longitude} is not a latitude and longitude in degrees."
                )
        if self.time_zone is not None:
            try:
                zone_named(self.time_zone)
            except ValueError as error:
                raise EndgrainError(f"{error}.") from None

    def columns(self) -> dict[str, object]:
        given = {
            name: getattr(self, name)
            for name in ("stage", *NAMES, "millimetres_per_pixel", "passage", "batch_id")
        }
        given["log_number"] = self.number
        if self.camera and not self.stage.is_at_origin:
            times = map(self._zoned, (self.taken_at, (self.fallback or Capture()).time))
            given["passed_at"] = next((time for time in times if time and time.tzinfo), datetime.now(UTC))
        if self.organisation:
            given |= {"organisation": self.organisation, "sender": self.camera, "channel": Channel.CAMERA}
        return given

    def waited_seconds(self) -> float | None:
        """Since a camera's live frame arrived. It is a span, so the hosts' clocks need not agree."""
        is_live = self.camera is not None and self.urgency is Urgency.CAMERA
        return max((datetime.now(UTC) - self.arrived_at).total_seconds(), 0) if is_live else None

    def time_and_place(self, file: Capture) -> dict[str, object]:
        """The photo's columns for what is claimed, and for what it says by itself."""
        device, fallback, now = self.device or Capture(), self.fallback or Capture(), datetime.now(UTC)
        believable = (
            each.time for each in (file, device, fallback) if each.time and is_believable(each.time, now)
        )
        time, own_time = (
            self._zoned(self.taken_at or next(believable, file.time)),
            self._zoned(file.time or device.time),
        )
        typed = Capture(None, self.latitude, self.longitude)
        place, own = (
            next((each for each in sources if each.latitude is not None), Capture())
            for sources in ((typed, device, file, fallback), (file, device, fallback))
        )
        return time_columns(time) | {
            "latitude": place.latitude,
            "longitude": place.longitude,
            "own_time": own_time and own_time.isoformat(),
            "own_latitude": own.latitude,
            "own_longitude": own.longitude,
            "own_accuracy_m": self.accuracy_m if own is device else None,
        }

    def _zoned(self, time: datetime | None) -> datetime | None:
        return (
            time.replace(tzinfo=zone_named(self.time_zone))
            if time and not time.tzinfo and self.time_zone
            else time
        )


def tidy_name(field: str, given: str | None) -> str | None:
    """Names that look the same are the same, and a blank one is none."""
    name = as_shown(storable(given or ""))
    if len(name) > LONGEST_NAME:
        raise EndgrainError(f"The {field} is longer than {LONGEST_NAME} characters.")
    return None if is_blank(name) else name
