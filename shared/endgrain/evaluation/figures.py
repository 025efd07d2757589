"""The figures of a trial, for each pair of stages."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from endgrain.basics.domain import Stage, Verdict
from endgrain.evaluation.rates import Rate, equal_error_rate
from endgrain.matching.links import Placement
from endgrain.matching.method import Agreements
from endgrain.matching.trial import Pair, Trial

Stages = tuple[Stage, Stage]


@dataclass(frozen=True)
class StageFigures:
    stages: Stages
    eer: Rate | None
    rank_1: Rate | None
    traced: Rate | None
    review: Rate | None
    wrong_links: int
    genuine: dict[Pair, float]
    impostor: dict[Pair, float]
    """Scores of a fair draw of pairs."""
    look_alikes: dict[Pair, float]
    """Scores of the impostors that searches picked."""
    ranks: list[float]
    """Infinite where the search did not shortlist the true log."""


def stage_figures(trial: Trial, most_impostors: int) -> list[StageFigures]:
    """For each pair of stages, or one stage, in which some log was seen twice or wrongly linked."""
    outcomes = trial.search()
    genuine = _by_stages(trial, trial.compare(trial.genuine_pairs(), "Same logs"))
    searched, wrong = _by_stages(trial, trial.searched), _wrong_links(trial, outcomes)
    figures = []
    for stages in combinations_with_replacement(Stage, 2):
        if not genuine[stages] and not wrong[stages]:
            continue
        drawn = trial.compare(trial.impostor_pairs(most_impostors, stages), f"{stages[0]} to {stages[1]}")
        impostor, earlier = _by_stages(trial, drawn)[stages], defaultdict(list)
        for first, second in genuine[stages]:
            earlier[second].append(first)
        ranks = _ranks(trial, searched[stages], list(earlier))
        linked = [
            key for key, firsts in earlier.items() if any(_joined(outcomes, key, other) for other in firsts)
        ]
        later = [key for key, sample in enumerate(trial.samples) if sample.stage is stages[1]]
        reviews = [key for key in later if key in outcomes and outcomes[key].verdict is Verdict.REVIEW]
        figures.append(
            StageFigures(
                stages,
                eer=equal_error_rate(np.array([*genuine[stages].values()]), np.array([*impostor.values()])),
                rank_1=Rate.among(ranks.count(1), len(ranks)),
                traced=Rate.among(len(linked), len(earlier)),
                review=Rate.among(len(reviews), len(later)),
                wrong_links=wrong[stages],
                genuine=genuine[stages],
                impostor=impostor,
                look_alikes={
                    pair: score for pair, score in searched[stages].items() if not trial.is_genuine(pair)
                },
                ranks=ranks,
            )
        )
    return figures


def _stages(trial: Trial, pair: Pair) -> Stages:
    return trial.samples[pair[0]].stage, trial.samples[pair[1]].stage


def _by_stages(trial: Trial, compared: dict[Pair, Agreements]) -> dict[Stages, dict[Pair, float]]:
    scores: dict[Stages, dict[Pair, float]] = defaultdict(dict)
    for pair, agreements in compared.items():
        scores[_stages(trial, pair)][pair] = trial.policy.calibration.best(agreements)
    return scores


def _joined(outcomes: dict[int, Placement], first: int, second: int) -> bool:
    return first in outcomes and second in outcomes and outcomes[first].group == outcomes[second].group


def _wrong_links(trial: Trial, outcomes: dict[int, Placement]) -> dict[Stages, int]:
    groups: dict[int, list[int]] = defaultdict(list)
    for key in sorted(outcomes):
        groups[outcomes[key].group].append(key)
    counts: dict[Stages, int] = defaultdict(int)
    for keys in groups.values():
        for pair in combinations(keys, 2):
            counts[_stages(trial, pair)] += not trial.is_genuine(pair)
    return counts


def _ranks(trial: Trial, searched: dict[Pair, float], probes: list[int]) -> list[float]:
    best: dict[int, dict[str, float]] = defaultdict(dict)
    for (candidate, probe), score in searched.items():
        log = trial.samples[candidate].log
        best[probe][log] = max(score, best[probe].get(log, 0))
    own = {probe: best[probe].get(trial.samples[probe].log) for probe in probes}
    return [
        np.inf if score is None else sum(other >= score for other in best[probe].values())
        for probe, score in own.items()
    ]
