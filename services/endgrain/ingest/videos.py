"""The frames of a video file that are worth keeping."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

from endgrain.imaging.metadata import Capture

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
    passage: str
    data: bytes
    capture: Capture


def is_video(name: str) -> bool:
    return PurePath(name).suffix.lower() in VIDEO_SUFFIXES


def kept_frames(file: BinaryIO, name: str, frames_per_log: int = FRAMES_PER_LOG) -> Iterator[Kept]:
    """Raises `UnreadablePhoto` where the video stops being readable."""
    from endgrain.imaging.passing import Picker
    from endgrain.imaging.video import VideoFrame, video_frames

    for passage in Picker[VideoFrame](frames_per_log).pick(video_frames(file), VideoFrame.preview):
        for frame in passage.best:
            yield Kept(
                f"{name}#{frame.number}", f"{name}#{passage.first.number}", frame.jpeg(), frame.capture
            )
