"""Frames from a video file or a camera's stream."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from endgrain.imaging.decode import MAX_PIXELS, UnreadablePhoto
from endgrain.imaging.passing import PREVIEW_SIDE

# No playlists, so that a file cannot make FFmpeg open other files or addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,mpjpeg,mjpeg,h264,hevc,rtsp"
STREAM_TIMEOUT_SECONDS = 10
JPEG_QUALITY = 95


@dataclass(frozen=True)
class VideoFrame:
    number: int
    picture: av.VideoFrame

    def preview(self) -> NDArray[np.uint8]:
        scale = min(1, PREVIEW_SIDE / max(self.picture.width, self.picture.height))
        width, height = (max(1, round(side * scale)) for side in (self.picture.width, self.picture.height))
        return np.asarray(self.picture.to_ndarray(format="rgb24", width=width, height=height), np.uint8)

    def jpeg(self) -> bytes:
        file = io.BytesIO()
        self.picture.to_image().save(file, "JPEG", quality=JPEG_QUALITY)  # type: ignore[no-untyped-call]
        return file.getvalue()


def video_frames(source: BinaryIO | str) -> Iterator[VideoFrame]:
    """From an open file, or from a stream's URL. Raises `UnreadablePhoto`, whose text never holds the URL."""
    options = {"format_whitelist": CONTAINERS, "rtsp_transport": "tcp", "tls_verify": "1"}
    timeout = STREAM_TIMEOUT_SECONDS if isinstance(source, str) else None
    number = 0
    try:
        with av.open(source, "r", options=options, timeout=timeout, metadata_errors="replace") as container:
            if not container.streams.video:
                raise UnreadablePhoto("it holds no video")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise UnreadablePhoto(f"its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
            for packet in container.demux(stream):
                for picture in _decoded(packet):
                    yield VideoFrame(number, picture)
                    number += 1
    except av.FFmpegError as error:
        raise UnreadablePhoto(f"the video cannot be read after {number} frames: {error.strerror}") from None
    if number == 0:
        raise UnreadablePhoto("the video has no frame that can be decoded")


def _decoded(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
    """One damaged packet does not cost the logs after it."""
    try:
        return [picture for picture in packet.decode() if not picture.is_corrupt]
    except av.InvalidDataError:
        return []
