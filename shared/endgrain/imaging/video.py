"""Frames from a video file or a camera's stream."""

import io
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO, cast

import av
import certifi
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray
from PIL import Image

from endgrain.basics.clocks import is_believable
from endgrain.basics.errors import LastingProblem, LoginRefused
from endgrain.imaging.decode import MAX_PIXELS, UnreadablePhoto
from endgrain.imaging.metadata import Capture, as_fix, position_block
from endgrain.imaging.passing import PREVIEW_SIDE
from endgrain.imaging.stream_logins import ESCAPES, may_hide_login, needs_other_digest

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
    """From an open file, or from a stream's URL.

    Raises `UnreadablePhoto`, or `LastingProblem` for a stream. Their text never holds the URL.
    """
    # PyAV's own TLS library looks for certificates where the machine that built it kept them.
    trusted = str(ca_file or ssl.get_default_verify_paths().cafile or certifi.where())
    watchdog, number = _Watchdog(STREAM_TIMEOUT_SECONDS if isinstance(source, str) else None), 0
    try:
        with _open(source, trusted, watchdog) as container:
            for frame in _frames(container, watchdog):
                yield frame
                number += 1
    except av.FFmpegError as error:
        watchdog.check()  # FFmpeg gives a timeout many names
        reason = f"the video cannot be read after {number} frames: {error.strerror}"
        if isinstance(source, str):
            raise _stream_fault(error, reason, source, trusted) from None
        raise UnreadablePhoto(reason) from None
    if number == 0:
        raise UnreadablePhoto("the video has no frame that can be decoded")


class _Watchdog:
    """FFmpeg's own timeout misses a camera that goes on sending sound but no video."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._since = time.monotonic()

    def check(self) -> None:
        if self.seconds is not None and time.monotonic() - self._since >= self.seconds:
            raise UnreadablePhoto(
                f"the camera has sent no video for {self.seconds:g} s. Check its power and its network, "
                "close other viewers of the stream, or restart it"
            ) from None


def _open(source: BinaryIO | str, ca_file: str, watchdog: _Watchdog) -> InputContainer:
    options = {"format_whitelist": CONTAINERS, "rtsp_transport": "tcp", "tls_verify": "1", "ca_file": ca_file}
    open_as = partial(av.open, source, "r", timeout=watchdog.seconds, metadata_errors="replace")
    try:
        return open_as(options=options)
    except av.InvalidDataError:
        if not (isinstance(source, str) and source.startswith("http")):
            raise
    watchdog.check()
    watchdog.reset()
    # FFmpeg's multipart reader needs a boundary before the first part. This one skips all between two JPEGs.
    return open_as(format="mjpeg", options=options | {"probesize": "32"})


def _frames(container: InputContainer, watchdog: _Watchdog) -> Iterator[VideoFrame]:
    if not container.streams.video:
        raise UnreadablePhoto("it holds no video")
    stream, numbers = container.streams.video[0], count()
    if stream.width * stream.height > MAX_PIXELS:
        raise UnreadablePhoto(f"its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
    aspect = float(stream.sample_aspect_ratio or 1)
    aspect = aspect if 1 / 4 <= aspect <= 4 else 1
    began = _capture({key.lower(): text for key, text in (stream.metadata | container.metadata).items()})
    watchdog.reset()
    for packet in container.demux():
        if packet.stream.index == stream.index:
            pictures = _decoded(cast("av.Packet[av.VideoStream]", packet))
            for picture in pictures:
                yield VideoFrame(next(numbers), picture, aspect, _later(began, picture, stream))
            # A key frame may be long in coming, but bare JPEGs are only a guess at the format.
            if packet.size and (pictures or container.format.name != "mjpeg"):
                watchdog.reset()
        watchdog.check()


def _stream_fault(error: av.FFmpegError, reason: str, url: str, ca_file: str) -> Exception:
    hint = f" If its password holds such signs, write {ESCAPES}" if may_hide_login(url) else ""
    if isinstance(error, av.HTTPUnauthorizedError) and needs_other_digest(url, ca_file):
        return LastingProblem(
            "The camera asks for a SHA-256 login, which endgrain cannot give. "
            "In the camera's own settings, set the digest algorithm to MD5 only."
        )
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return LoginRefused(
            "The camera refuses the login. Correct the user and the password in cameras.toml, with any % "
            "written as %25. Until its entry there changes it is seldom tried, so that it does not lock."
        )
    if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
        return LastingProblem(
            f"The camera has no stream at that path. Correct it in cameras.toml.{hint and f'{hint}.'}"
        )
    if isinstance(error, av.HTTPClientError):
        return LastingProblem(
            f"The camera turns the request down: {error.strerror}. Check that it allows this stream, "
            "over TCP, and that it has not locked this machine out."
        )
    return UnreadablePhoto(f"{reason}.{hint or ' Check the camera, its network and its address'}")


def _capture(metadata: Mapping[str, str]) -> Capture:
    taken, position = None, None
    for key in reversed(TIME_KEYS):
        with suppress(KeyError, ValueError):
            if is_believable(stated := datetime.fromisoformat(metadata[key]), datetime.now(UTC)):
                taken = stated
    for key in PLACE_KEYS:
        if found := re.match(r"([-+]\d{1,2}(?:\.\d+)?)([-+]\d{1,3}(?:\.\d+)?)(?!\d)", metadata.get(key, "")):
            position = position or as_fix((float(found[1]), float(found[2])))
    return Capture(taken, *(position or ()))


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
