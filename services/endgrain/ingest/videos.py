"""The frames of a video file that are worth keeping."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import BinaryIO, NamedTuple
from uuid import UUID

from endgrain.imaging.metadata import Capture
from endgrain.ingest.passages import PassageRecord, Recorder
from endgrain.ingest.receipts import receipt_for

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".asf", ".wmv", ".flv", ".ogv"),
        *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".mod", ".mxf", ".dv", ".dav"),
        *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
    }
)
FRAMES_PER_LOG = 2


class Kept(NamedTuple):
    name: str
    receipt: UUID
    data: bytes
    capture: Capture


class Filmed(NamedTuple):
    passages: list[PassageRecord]
    """A passage, and then the others that are in view."""
    frames: list[Kept]
    """Of the first."""


def is_video(name: str) -> bool:
    return PurePath(name).suffix.lower() in VIDEO_SUFFIXES


def passages_in(
    file: BinaryIO, name: str, receipt: UUID, frames_per_log: int = FRAMES_PER_LOG, prefix: str = ""
) -> Iterator[Filmed]:
    """Raises `UnreadablePhoto` where the video stops being readable. `prefix` begins a passage's name."""
    from endgrain.imaging.passing import Picker
    from endgrain.imaging.video import VideoFrame, video_frames

    def name_of(frame: VideoFrame) -> str:
        return f"{name}#{frame.number}"

    def time_of(frame: VideoFrame) -> float | None:
        return frame.capture.time.timestamp() if frame.capture.time and frame.capture.time.tzinfo else None

    picker = Picker(frames_per_log, time_of)
    recorder = Recorder[VideoFrame](
        receipt,
        lambda frame: prefix + name_of(frame),
        lambda frame: receipt_for(receipt, name_of(frame)),
    )
    for passage in picker.pick(video_frames(file), VideoFrame.preview):
        frames = [view.frame for view in passage.best]
        yield Filmed(
            list(map(recorder.record, (passage, *picker.in_view()))),
            [Kept(name_of(each), recorder.receipt_of(each), each.jpeg(), each.capture) for each in frames],
        )
