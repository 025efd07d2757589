"""How often the capture app's check agrees with the server's own gates, on photos and on spoiled copies."""

import base64
import shutil
import socket
import statistics
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import sync_playwright

from endgrain.api.capture_setup import Limits
from endgrain.cli.output import print_json
from endgrain.console import capture_app, static_files
from endgrain.imaging.decode import decode
from endgrain.simulate.camera import to_jpeg
from endgrain.vision import runtime
from endgrain.vision.faces import find_faces

CHECK = """async ([photo, isPile, limits]) => {
    const { checkPhoto, prepareChecker } = await import("/capture/checking.js");
    const file = new Blob([Uint8Array.from(atob(photo), (char) => char.charCodeAt(0))]);
    await prepareChecker();
    const began = performance.now(), found = await checkPhoto(file, isPile, limits);
    return { ...found, seconds: (performance.now() - began) / 1000 };
}"""


def copies(pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The blurs and the sizes lie on both sides of the limits, where agreeing is hardest."""
    unit, (height, width) = max(pixels.shape) / 1600, pixels.shape[:2]
    for sigma in (5, 9, 14):
        yield "out of focus", cv2.GaussianBlur(pixels, (0, 0), sigma * unit)
    yield "shaken", cv2.blur(pixels, (round(40 * unit), 1))
    for side in (70, 220):
        small = cv2.resize(
            pixels,
            None,
            fx=side / max(height, width),
            fy=side / max(height, width),
            interpolation=cv2.INTER_AREA,
        )
        yield (
            "far away",
            cv2.copyMakeBorder(small, 300, 300, 400, 400, cv2.BORDER_CONSTANT, value=(70, 80, 50)),
        )
    yield "dark", cv2.convertScaleAbs(pixels, alpha=0.1)
    yield "cut off", pixels[:, : width // 2]
    yield "at a slant", cv2.resize(pixels, (width // 2, height), interpolation=cv2.INTER_AREA)


@contextmanager
def phones_check() -> Iterator[Callable[[bytes, bool], dict]]:
    app, listener = FastAPI(), socket.create_server(("127.0.0.1", 0))
    for router in (capture_app.public, static_files.public):
        app.include_router(router)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/capture/")
        limits = Limits().model_dump(mode="json")
        yield lambda data, is_pile: page.evaluate(CHECK, [base64.b64encode(data).decode(), is_pile, limits])


def compare_end(data: bytes, phone: dict) -> Counter:
    faces = find_faces(data)
    refused = not faces or faces[0].patch is None
    gates = {problem.gate for problem in faces[0].problems} if faces else {"no_face"}
    return Counter(
        photos=1,
        server_refuses=refused,
        wrongly_passed=refused and not phone["retake"],
        needless_retake=phone["retake"] and not refused,
        same_advice=gates == set(phone["gates"]),
    )


def compare_pile(data: bytes, phone: dict) -> Counter:
    whole = [face for face in find_faces(data) if all(each.gate != "cut_off" for each in face.problems)]
    usable = sum(face.patch is not None for face in whole)
    refused = usable <= len(whole) / 2
    return Counter(
        photos=1,
        server_refuses=refused,
        wrongly_passed=refused and not phone["retake"],
        needless_retake=phone["retake"] and not refused,
        server_ends=len(whole),
        phone_ends=len(phone["faces"]),
        server_usable=usable,
        phone_usable=sum(not any(each["blocking"] for each in face["failed"]) for face in phone["faces"]),
    )


def main(photos: list[Path], piles: Annotated[bool, typer.Option(help="They show piles.")] = False) -> None:
    runtime.configure("cpu", 1)
    counts, seconds = defaultdict(Counter), []
    with phones_check() as check:
        for path in photos:
            original = path.read_bytes()
            spoiled = () if piles else copies(decode(original).pixels)
            for kind, data in [
                ("as taken", original),
                *((kind, to_jpeg(each, 90)) for kind, each in spoiled),
            ]:
                found = check(data, piles)
                counts[kind].update((compare_pile if piles else compare_end)(data, found))
                seconds += [found["seconds"]] * (data is original)
    for kind, count in counts.items():
        print_json({"kind": kind, **{name: int(value) for name, value in count.items()}})
    print_json({"median_seconds": round(statistics.median(seconds), 2)})


if __name__ == "__main__":
    typer.run(main)
