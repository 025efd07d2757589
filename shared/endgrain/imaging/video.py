"""Frames from a video file or a camera's stream."""

import io
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

import av
import certifi
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from endgrain.basics.clocks import is_believable
from endgrain.imaging.decode import MAX_PIXELS, UnreadablePhoto
from endgrain.imaging.metadata import Capture, as_fix, position_block
from endgrain.imaging.passing import PREVIEW_SIDE

# No playlists, so that a file cannot make FFmpeg open other files or addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,mpjpeg,mjpeg,h264,hevc,m4v,mpegvideo,ogg,mxf,dv,dhav,rtsp"
STREAM_TIMEOUT_SECONDS = 10
JPEG_QUALITY = 95
TIME_KEYS = ("com.apple.quicktime.creationdate", "creation_time")
"""Apple's has the zone, and is kept when a clip is trimmed."""
PLACE_KEYS = ("com.apple.quicktime.location.iso6709", "location")


@dataclass(frozen=True)
class VideoFrame:
    number: int
    picture: av.VideoFrame
    pixel_aspect: float
    capture: Capture

    def preview(self) -> NDArray[np.uint8]:
        return self._upright(min(1, PREVIEW_SIDE / max(self.picture.width, self.picture.height)))

    def jpeg(self) -> bytes:
        """With the video's position, which counts as the file's own. The video itself is not stored."""
        file = io.BytesIO()
        Image.fromarray(self._upright(1)).save(
            file, "JPEG", quality=JPEG_QUALITY, exif=position_block(self.capture)
        )
        return file.getvalue()

    def _upright(self, scale: float) -> NDArray[np.uint8]:
        """As a player shows it."""
        sides = self.picture.width * self.pixel_aspect, self.picture.height
        width, height = (max(1, round(side * scale)) for side in sides)
        pixels = self.picture.to_ndarray(format="rgb24", width=width, height=height)
        return np.ascontiguousarray(np.rot90(pixels, round(self.picture.rotation / 90)), np.uint8)


def video_frames(source: BinaryIO | str, ca_file: Path | None = None) -> Iterator[VideoFrame]:
    """From an open file, or from a stream's URL. Raises `UnreadablePhoto`, whose text never holds the URL."""
    options = {"format_whitelist": CONTAINERS, "rtsp_transport": "tcp", "tls_verify": "1"}
    # PyAV's own TLS library looks for certificates where the machine that built it kept them.
    options["ca_file"] = str(ca_file or ssl.get_default_verify_paths().cafile or certifi.where())
    timeout = STREAM_TIMEOUT_SECONDS if isinstance(source, str) else None
    number = 0
    try:
        with av.open(source, "r", options=options, timeout=timeout, metadata_errors="replace") as container:
            if not container.streams.video:
                raise UnreadablePhoto("it holds no video")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise UnreadablePhoto(f"its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
            aspect = float(stream.sample_aspect_ratio or 1)
            aspect = aspect if 1 / 4 <= aspect <= 4 else 1
            began = _capture(
                {key.lower(): text for key, text in (stream.metadata | container.metadata).items()}
            )
            for packet in container.demux(stream):
                for picture in _decoded(packet):
                    yield VideoFrame(number, picture, aspect, _later(began, picture, stream))
                    number += 1
    except av.FFmpegError as error:
        raise UnreadablePhoto(f"the video cannot be read after {number} frames: {error.strerror}") from None
    if number == 0:
        raise UnreadablePhoto("the video has no frame that can be decoded")


def _capture(metadata: Mapping[str, str]) -> Capture:
    time, position = None, None
    for key in reversed(TIME_KEYS):
        with suppress(KeyError, ValueError):
            if is_believable(stated := datetime.fromisoformat(metadata[key]), datetime.now(UTC)):
                time = stated
    for key in PLACE_KEYS:
        if found := re.match(r"([-+]\d{1,2}(?:\.\d+)?)([-+]\d{1,3}(?:\.\d+)?)(?!\d)", metadata.get(key, "")):
            position = position or as_fix((float(found[1]), float(found[2])))
    return Capture(time, *(position or ()))


def _later(began: Capture, picture: av.VideoFrame, stream: av.VideoStream) -> Capture:
    if began.time is not None and picture.pts is not None and stream.time_base is not None:
        with suppress(OverflowError):
            seconds = float((picture.pts - (stream.start_time or 0)) * stream.time_base)
            return replace(began, time=began.time + timedelta(seconds=seconds))
    return began


def _decoded(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
    """One damaged packet does not cost the logs after it."""
    try:
        return [picture for picture in packet.decode() if not picture.is_corrupt]
    except av.InvalidDataError:
        return []
