"""A phone for tests: a browser whose camera sees what it is shown, behind a connection that can fail."""

import io
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import expect

from browsing import browsing

SIZE = (1024, 768)
SEEN = """async ([pixels, side]) => {
    const pen = new OffscreenCanvas(side, side).getContext("2d"), video = document.querySelector("video");
    const isShown = () => {
        pen.drawImage(video, 0, 0, side, side);
        const { data } = pen.getImageData(0, 0, side, side);
        return pixels.every((bit, place) => (data[4 * (side - 1) * side + 4 * place + 1] > 128) == bit);
    };
    for (let tries = 0; tries < 3000; tries++) {
        if (video.readyState >= 2 && isShown()) return;
        await new Promise((resume) => setTimeout(resume, 20));
    }
    throw new Error("The viewfinder does not show the picture.");
}"""


class Lens:
    """Chromium's fake camera reads its file again for every frame."""

    def __init__(self, path: Path) -> None:
        self.path, self._shown = path, 0
        path.touch()
        self._write(np.zeros((*SIZE[::-1], 3), np.uint8))

    def show(self, picture: bytes, page=None) -> None:
        """With a page, it returns once the viewfinder has it. A strip at the bottom numbers it."""
        pixels = np.array(ImageOps.pad(Image.open(io.BytesIO(picture)).convert("RGB"), SIZE, color="white"))
        self._shown += 1
        bits, side = [self._shown >> place & 1 for place in range(8)], 64
        cell = SIZE[0] // side
        pixels[-SIZE[1] // side :, : 8 * cell] = 255 * np.repeat(bits, cell)[:, None]
        self._write(pixels)
        if page:
            page.evaluate(SEEN, [bits, side])

    def take(self, page, picture: bytes, verdict: str) -> None:
        """Photographs the picture, and waits until the app says this of it."""
        self.show(picture, page)
        page.get_by_role("button", name="Take photo").press("Enter")
        expect(page.locator("#verdict")).to_contain_text(verdict)

    def _write(self, pixels) -> None:
        with self.path.open("r+b") as file:
            file.write(f"YUV4MPEG2 W{SIZE[0]} H{SIZE[1]} F10:1 Ip A1:1 C420jpeg\nFRAME\n".encode())
            file.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420).tobytes())


class Signal:
    """Relays to a port on this machine. `faults` has, for each coming upload, None, "cut" or "unanswered"."""

    def __init__(self, port: int) -> None:
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_up, self.faults, self.posts = True, [], []
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=self._listener.accept()[:1], daemon=True).start()

    def _relay(self, phone) -> None:
        fault = None

        def answers():
            with suppress(OSError):
                while (data := server.recv(1 << 16)) and fault != "unanswered":
                    phone.sendall(data)
            self.is_up &= fault is None
            with suppress(OSError):
                phone.shutdown(socket.SHUT_RDWR)

        with phone, socket.create_connection(("127.0.0.1", self._port)) as server, suppress(OSError):
            threading.Thread(target=answers, daemon=True).start()
            sent = 0
            while (data := phone.recv(1 << 14)) and self.is_up:
                if data.startswith(b"POST /api/capture/"):
                    self.posts.append(data.split()[1].decode().removeprefix("/api/capture/"))
                    fault, sent = (
                        self.faults.pop(0) if self.posts[-1] == "photos" and self.faults else None,
                        0,
                    )
                server.sendall(data)
                if (sent := sent + len(data)) > 30_000 and fault == "cut":
                    self.is_up = False
                    break
            server.shutdown(socket.SHUT_RDWR)


@contextmanager
def phone(base: str, folder: Path, lens: Lens, latitude: float, longitude: float):
    """Starts the phone whose storage is in `folder`, and gives its one page."""
    with browsing(
        base,
        folder,
        viewport={"width": 360, "height": 740},
        is_mobile=True,
        has_touch=True,
        timezone_id="Europe/Stockholm",
        permissions=["camera", "geolocation"],
        geolocation={"latitude": latitude, "longitude": longitude, "accuracy": 8},
        args=["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={lens.path}"],
    ) as browser:
        yield browser.pages[0]
