"""The API's peak memory for generated files at the limits: each alone, and then all at once."""

import io
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import httpx
import numpy as np
import typer
from homes import fresh_system
from PIL import Image

from endgrain.cli.output import print_json
from endgrain.imaging.decode import MAX_BYTES
from harness import eventually, plain_picture, write_cameras

PICTURES = {
    "200 MP PNG": ("RGB", (16000, 12500), "PNG", {"compress_level": 1}),
    "200 MP JPEG": ("RGB", (16000, 12500), "JPEG", {}),
    "200 MP progressive JPEG": ("RGB", (16000, 12500), "JPEG", {"progressive": True}),
    "69 MP PNG": ("RGBA", (10000, 6900), "PNG", {"compress_level": 1}),
    "24 MP PNG": ("RGBA", (6000, 4100), "PNG", {"compress_level": 1}),
    "48 MP AVIF": ("RGB", (8000, 6000), "AVIF", {"speed": 10}),
    "31 MP WebP": ("RGB", (6200, 5000), "WEBP", {"method": 0}),
    "12 MP HEIF": ("RGB", (4032, 3024), "HEIF", {"enc_params": {"preset": "ultrafast"}}),
}


def main() -> None:
    files = _files()
    with fresh_system(vision_workers=1, patience_seconds=900) as (user, _):
        write_cameras(user.home, line={})
        eventually(lambda: user.status()["cameras"])
        settings, status = user.system().connect().settings, Path(f"/proc/{user.pids()['api']}/status")
        headers = {"Authorization": f"Bearer {settings.api_token}"}
        api = httpx.Client(base_url=f"{settings.api_url}/api", headers=headers, timeout=None)

        def use(data: bytes) -> list[int]:
            sent = api.post("/photos", data={"stage": "disc"}, files={"files": ("photo", data)})
            photo = f"/photos/{sent.json()[0]['id']}"
            answers = (
                api.post("/frames?camera=line", content=data),
                api.get(f"{photo}/original"),
                api.get(f"{photo}/picture?side=2048"),
                api.get(f"{photo}/answer?side=4096"),
                api.post("/search", files={"file": ("photo", data)}),
            )
            return [answer.status_code for answer in (sent, *answers)]

        def report(case: str, answers: object) -> None:
            peak = int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) * 1024
            print_json({"case": case, "answers": answers, "peak_mb": round(peak / 1e6)})
            status.with_name("clear_refs").write_text("5")  # the peak starts anew

        for case, data in files.items():
            report(case, use(data))
        many = [("files", (f"{number}.txt", bytes(990_000))) for number in range(1000)]
        report("1,000 files", api.post("/photos", data={"stage": "disc"}, files=many).status_code)
        with ThreadPoolExecutor(len(files)) as pool:
            report("all at once", Counter(code for codes in pool.map(use, files.values()) for code in codes))


def _files() -> dict[str, bytes]:
    files = {}
    for case, (mode, size, kind, options) in PICTURES.items():
        Image.new(mode, size, "tan").save(file := io.BytesIO(), kind, **options)
        files[case] = file.getvalue()
    files["24 MP 16-bit PNG"] = cv2.imencode(".png", np.full((4000, 6000, 4), 4000, np.uint16))[1].tobytes()
    for case, size in (("200 MB", MAX_BYTES), ("49 MB", 49_000_000)):
        files[case] = plain_picture(format="JPEG") + os.urandom(size - 1000)
    return files


if __name__ == "__main__":
    typer.run(main)
