"""Compares pairs of different logs that share a mark, a camera, an outline or a ring series."""

from collections import Counter
from pathlib import Path

import typer
from simulated import hard_negatives

from endgrain.cli.output import print_json
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.vision import runtime


def main(faces: Path, pairs: int = 200, seed: int = 1) -> None:
    """FACES is a folder of real log ends, cut out on black."""
    runtime.configure("auto", 1)
    policy = Policy()
    for kind, samples in hard_negatives(faces, pairs, seed).items():
        usable = [
            (key, key + 1)
            for key in range(0, 2 * pairs, 2)
            if samples[key].template and samples[key + 1].template
        ]
        scores = [
            policy.calibration.best(each) for each in Trial(samples, policy).compare(usable, kind).values()
        ]
        verdicts = Counter(policy.verdict(score, 1) for score in scores)
        print_json({"kind": kind, "compared": len(usable), **verdicts, "top_score": round(max(scores), 1)})


if __name__ == "__main__":
    typer.run(main)
