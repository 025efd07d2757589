"""What each further frame of one simulated log costs, through the real steps."""

import io
import time
from statistics import median

import numpy as np
import typer
from homes import fresh_system
from PIL import Image

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.chain import log_photos

WINDOW = 9


def main(frames: int = 1000, seed: int = 1) -> None:
    """The frames differ by sensor noise and a shake of the camera. Each is waited for."""
    (_, forest), (_, mill) = log_photos(seed, 1, [Stage.FOREST, Stage.SAWMILL])
    still, rng, seconds = np.asarray(Image.open(io.BytesIO(mill))), np.random.default_rng(seed), []
    with fresh_system(vision_workers=1) as (user, _):
        backend = user.system().connect()
        receive(backend, forest, "forest", Origin(Stage.FOREST))
        for number in range(frames + WINDOW // 2):
            shaken = (
                np.roll(still, rng.integers(-3, 4, 2), (0, 1)) + rng.normal(0, 3, still.shape[:2])[..., None]
            )
            frame = to_jpeg(shaken.clip(0, 255).astype(np.uint8))
            began = time.perf_counter()
            list(
                unfinished_counts(
                    backend, [receive(backend, frame, f"frame {number}", Origin(Stage.SAWMILL))]
                )
            )
            seconds.append(time.perf_counter() - began)
        logs = {face["log"] for photo in user.json("photos") for face in photo["faces"]}
    early, late = median(seconds[9 - WINDOW // 2 :][:WINDOW]), median(seconds[-WINDOW:])
    print_json(
        {"tenth": round(early, 3), "last": round(late, 3), "ratio": round(late / early, 2), "logs": len(logs)}
    )


if __name__ == "__main__":
    typer.run(main)
