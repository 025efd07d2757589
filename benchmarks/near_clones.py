"""Compares every pair of simulated discs from one plantation, whose trees have nearly one ring series."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations
from multiprocessing import get_context

import numpy as np
import typer

from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.evaluation.enrolment import sample_of
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.policy import Policy
from endgrain.running.settings import cores
from endgrain.simulate.backdrops import bench
from endgrain.simulate.camera import photograph
from endgrain.simulate.chain import FRAME
from endgrain.simulate.cut import saw
from endgrain.simulate.tree import Stand, Tree
from endgrain.vision import placement
from endgrain.vision.template import Template


def scores_in_stand(seed: int, trees: int, number: int) -> list[float]:
    rng = np.random.default_rng([seed, number])
    stand = Stand.random(rng, individuality=0.08, age=int(rng.integers(14, 26)))
    discs = (saw(rng, Tree(rng, stand), planed=True) for _ in range(trees))
    samples = (sample_of(photograph(rng, disc, bench(rng, FRAME), 5), "", "", Stage.DISC) for disc in discs)
    templates = [Template.from_bytes(each.template) for each in samples if each.template]
    return [Comparison(*pair, SHIPPED).evidence().score for pair in combinations(templates, 2)]


def main(stands: int = 24, trees: int = 30, seed: int = 1) -> None:
    with ProcessPoolExecutor(cores(), get_context("spawn"), placement.configure, ("cpu", 1)) as processes:
        scores = np.concatenate(list(processes.map(partial(scores_in_stand, seed, trees), range(stands))))
    reaching = {
        least: {"observed": int((scores >= least).sum()), "promised": len(scores) / 10**least}
        for least in range(2, 8)
    }
    verdicts = Counter(Policy().verdict(score, 1) for score in scores)
    print_json({"pairs": len(scores), **verdicts, "top_score": scores.max(), "reaching": reaching})


if __name__ == "__main__":
    typer.run(main)
