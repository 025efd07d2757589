"""Fits the calibration that ships in `endgrain/matching/calibration.py`. Give it no test data.

Each kind of wood gives a bell curve. A tail is the straight line that meets the worst of them at a chance of
1 in 100 and at the threshold.
"""

from math import log10
from pathlib import Path

import numpy as np
import typer
from scipy.stats import norm
from simulated import identical_series, planed_discs, trimmed_logs

from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json, track
from endgrain.evaluation.enrolment import Sample, enrol
from endgrain.evaluation.labels import read_labels
from endgrain.ingest.files import files_in
from endgrain.matching.calibration import Calibration, Tail
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.pipelines import DEFAULT
from endgrain.vision import runtime
from endgrain.vision.template import BASES

SEED = 102
THRESHOLD = Policy().threshold(1)


def pile_faces(folder: Path, most: int = 20) -> list[Sample]:
    found = [
        [face.patch for face in DEFAULT.find_faces(path.read_bytes()) if face.patch][:most]
        for path in sorted(folder.glob("*.jpg"))
    ]
    templates = DEFAULT.make_templates([patch for patches in found for patch in patches])
    return [Sample("", str(number), Stage.FOREST, template) for number, template in enumerate(templates)]


def main(
    labelled: list[Path], piles: Path | None = None, logs: int = 40, alike: int = 50, pairs: int = 1500
) -> None:
    """Each of LABELLED is a folder as `evaluate` reads it.

    PILES holds photos of piles, no two of the same one.
    """
    runtime.configure("auto", 1)
    real = [[enrol(photo) for photo in read_labels(folder, files_in(folder))] for folder in labelled]
    real += [pile_faces(piles)] if piles else []
    simulated = [trimmed_logs(logs, SEED), identical_series(alike, SEED), planed_discs(alike, SEED)]
    trials = [Trial(samples, Policy(), track) for samples in (*real, *simulated)]
    kinds = [list(trial.compare(trial.impostor_pairs(pairs), "Different logs").values()) for trial in trials]
    tails, rarest = {}, THRESHOLD + log10(len(BASES))
    for basis in BASES:
        # An agreement of 0 is a pair that could not be lined up at all.
        lined_up = [[each[basis] for each in kind if each.get(basis)] for kind in kinds]
        curves = [norm(np.mean(each), np.std(each)) for each in lined_up]
        for curve, each in zip(curves, lined_up, strict=True):
            print_json({"basis": basis, "mean": curve.mean(), "spread": curve.std(), "top": max(each)})
        start, end = (max(each.isf(10**-rarity) for each in curves) for rarity in (2, rarest))
        tails[basis] = Tail(start=start, rarity=2, decade=(end - start) / (rarest - 2))
    print_json(Calibration(tails=tails, pairs=sum(map(len, kinds))).model_dump(mode="json"))


if __name__ == "__main__":
    typer.run(main)
