"""A simulated sorting line: logs that pass a fixed camera, as frames, as a video and as an RTSP stream."""

import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np

from endgrain.simulate.backdrops import conveyor
from endgrain.simulate.camera import Pose, Scene
from endgrain.simulate.cut import saw
from endgrain.simulate.marks import label
from endgrain.simulate.tree import Stand, Tree

HEIGHT, WIDTH = 480, 640
RATE = 10


def log_sprites(count: int, seed: int):
    """Each log's pixels and opacity. They come from one stand, and every third carries the same label."""
    stand = Stand.random(np.random.default_rng([seed, 0]))
    for number in range(count):
        rng = np.random.default_rng([seed, 1, number])
        cut = saw(rng, Tree(rng, stand))
        if number % 3 == 0:
            cut = label(np.random.default_rng([seed, 2])).put_on(rng, cut)
        scene = Scene(np.zeros((HEIGHT, HEIGHT, 3)))
        shown = scene.place(rng, cut, Pose((HEIGHT / 2, HEIGHT / 2), rng.uniform(330, 420)), bark=0)
        yield cv2.convertScaleAbs(scene.pixels), shown


def line_frames(sprites, seed: int, speed: int = 70, gaps=(-330, 500)):
    """Yields each frame, and the numbers of the logs that are wholly in it.

    `gaps` is the range, in pixels, between one log leaving the frame and the next entering it.
    """
    rng = np.random.default_rng([seed, 3])
    empty = cv2.convertScaleAbs(conveyor(rng, (HEIGHT, WIDTH)))
    noise = rng.integers(0, 5, (HEIGHT + 64, WIDTH, 3), np.uint8)
    sprites, starts, start = list(sprites), [], 3 * speed
    for _ in sprites:
        starts.append(start)
        start += WIDTH + HEIGHT + int(rng.uniform(*gaps))
    for travelled in range(0, starts[-1] + WIDTH + HEIGHT + 4 * speed, speed):
        frame, whole = empty.copy(), []
        for number, ((pixels, shown), start) in enumerate(zip(sprites, starts, strict=True)):
            left = travelled - start - HEIGHT
            if -HEIGHT < left < WIDTH:
                inside, own = slice(max(left, 0), left + HEIGHT), slice(max(-left, 0), WIDTH - left)
                np.copyto(frame[:, inside], pixels[:, own], where=shown[:, own, None])
                if shown[:, own].sum() == shown.sum():
                    whole.append(number)
        shift = rng.integers(64)
        yield (
            cv2.add(cv2.convertScaleAbs(frame, alpha=rng.uniform(0.98, 1.02)), noise[shift : shift + HEIGHT]),
            whole,
        )


def write_video(path: Path, frames, **metadata: str) -> list[list[int]]:
    """H.264. Returns, for each frame, the logs that are wholly in it."""
    truth = []
    with av.open(str(path), "w") as container:
        container.metadata.update(metadata)
        options = {"preset": "ultrafast", "crf": "20", "x264-params": "repeat-headers=1"}
        stream = container.add_stream("libx264", rate=RATE, width=WIDTH, height=HEIGHT, options=options)
        stream.gop_size = 3
        for pixels, whole in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            truth.append(whole)
        container.mux(stream.encode())
    return truth


class RtspCamera:
    """Plays a video once over RTSP on loopback, and cuts the connection in the frame `drop_at`.

    The line waits meanwhile, since no software could keep a log that passes unseen.
    """

    def __init__(self, video: Path, drop_at: int) -> None:
        self._video, self._drop_at, self._played = video, drop_at, 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://user:hunter2@127.0.0.1:{self._listener.getsockname()[1]}/line"
        self.connections, self.finished = 0, threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with self._listener:
            while not self.finished.is_set():
                with self._listener.accept()[0] as client, suppress(OSError):
                    self.connections += 1
                    self._negotiate(client)
                    self._play(client)
                    client.shutdown(socket.SHUT_WR)
                    while client.recv(4096):  # closing on unread data would discard what is in flight
                        pass

    def _negotiate(self, client: socket.socket) -> None:
        sdp = "v=0\r\ns=line\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
        with client.makefile(newline="\r\n") as lines:
            method = ""
            while method != "PLAY":
                request = list(iter(lambda: lines.readline().strip(), ""))
                method, body = request[0].split()[0], sdp if request[0].startswith("DESCRIBE") else ""
                headers = [line for line in request if line.startswith(("CSeq", "Transport"))]
                headers += ["Session: 1", "Content-Type: application/sdp", f"Content-Length: {len(body)}"]
                client.sendall("\r\n".join(["RTSP/1.0 200 OK", *headers, "", body]).encode())

    def _play(self, client: socket.socket) -> None:
        class Interleaved:
            def write(self, packet: bytes) -> None:
                if not 200 <= packet[1] <= 204:  # no RTCP
                    client.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

        with av.open(str(self._video)) as source:
            rtp = av.open(Interleaved(), "w", format="rtp", options={"packetsize": "1400"})
            stream, started = rtp.add_stream_from_template(source.streams.video[0]), False
            for number, packet in enumerate(source.demux(video=0)):
                started |= number >= self._played and packet.is_keyframe
                if number == self._drop_at > self._played:
                    self._played = number
                    client.sendall(b"$\x00\x05\x00half a packet")
                    return
                if started and packet.size:
                    packet.stream = stream
                    rtp.mux(packet)
            rtp.close()
        self.finished.set()
