"""Fits the calibration that ships in `endgrain/matching/calibration.py`. Give it no test data."""

from pathlib import Path

import typer
from simulated import hard_negatives, identical_series, trimmed_logs

from endgrain.cli.output import print_json, track
from endgrain.evaluation.enrolment import enrol
from endgrain.evaluation.labels import read_labels
from endgrain.ingest.files import files_in
from endgrain.matching.fitting import fit_calibration, impostor_agreements
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.vision import runtime

SEED = 102


def main(faces: Path, labelled: list[Path], logs: int = 300, pairs: int = 60) -> None:
    """FACES holds real log ends, cut out on black. Each of LABELLED is a folder as `evaluate` reads it."""
    runtime.configure("auto", 1)
    sets = [[enrol(photo) for photo in read_labels(folder, files_in(folder))] for folder in labelled]
    impostors = []
    for samples in (*sets, trimmed_logs(logs, SEED), identical_series(pairs, SEED)):
        impostors += impostor_agreements(Trial(samples, Policy(), track), random_pairs=3000)
    for kind, samples in hard_negatives(faces, pairs, SEED).items():
        impostors += (
            Trial(samples, Policy())
            .compare([(key, key + 1) for key in range(0, 2 * pairs, 2)], kind)
            .values()
        )
    print_json(fit_calibration(impostors).model_dump(mode="json"))


if __name__ == "__main__":
    typer.run(main)
