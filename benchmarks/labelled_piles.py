"""Simulated piles with YOLO outlines, from which a segmenter learns to leave out bark and the logs' sides."""

from pathlib import Path

import numpy as np
import typer

from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, felled_logs

SIZE = (1280, 960)


def main(out: Path, piles: int = 12, seed: int = 500) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for number in range(piles):
        rng = np.random.default_rng([seed, number])
        pile = Pile(rng, felled_logs(rng, rng.uniform(160, 360, 14), side=320), 1400, rng.uniform(0, 60))
        camera = pile.camera(SIZE, rng.uniform(-35, 35), rng.uniform(-12, 12), 0.9)
        (out / f"{number}.jpg").write_bytes(to_jpeg(pile.photograph(rng, camera)))
        rows = [(np.array(each) / SIZE).ravel().round(5) for each in pile.outlines(camera)]
        (out / f"{number}.txt").write_text("".join(f"0 {' '.join(map(str, row))}\n" for row in rows))


if __name__ == "__main__":
    typer.run(main)
