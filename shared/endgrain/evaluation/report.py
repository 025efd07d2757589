"""Plots and pictures of a trial."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from endgrain.evaluation.figures import StageFigures
from endgrain.evaluation.labels import Labelled
from endgrain.evaluation.rates import error_curve
from endgrain.imaging.decode import UnreadablePhoto, read_photo
from endgrain.matching.picture import evidence_picture
from endgrain.matching.policy import Policy
from endgrain.pair import compare_photos
from endgrain.pipelines import Pipeline

WORST = 4
RANKS = np.arange(1, 11)


def write_plots(figures: Sequence[StageFigures], folder: Path) -> None:
    det, cmc = Figure(layout="constrained"), Figure(layout="constrained")
    errors, found = det.subplots(), cmc.subplots()
    for each in figures:
        title = " to ".join(each.stages)
        if each.eer:
            curve = error_curve(np.array([*each.genuine.values()]), np.array([*each.impostor.values()]))
            errors.plot(
                *(100 * rates for rates in curve), label=f"{title}: EER {each.eer.value:.2%}", clip_on=False
            )
        if each.ranks:
            found.plot(RANKS, 100 * (np.array(each.ranks) <= RANKS[:, None]).mean(axis=1), "o-", label=title)
    errors.set_xscale("symlog", linthresh=0.1)
    errors.set_yscale("symlog", linthresh=0.1)
    errors.set(
        title="DET", xlabel="False matches (%)", ylabel="Missed matches (%)", xlim=(0, 100), ylim=(0, 100)
    )
    found.set(title="CMC", xlabel="Rank", ylabel="True log at this rank or better (%)", xticks=RANKS)
    for axes, figure, name in ((errors, det, "det.png"), (found, cmc, "cmc.png")):
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
        figure.savefig(folder / name, dpi=130)


def write_worst_cases(
    figures: Sequence[StageFigures],
    photos: Sequence[Labelled],
    policy: Policy,
    pipeline: Pipeline,
    folder: Path,
) -> None:
    """The weakest pairs of one log, and the strongest of two."""
    genuine = {pair: score for each in figures for pair, score in each.genuine.items()}
    impostor = {
        pair: -score for each in figures for pair, score in (each.impostor | each.look_alikes).items()
    }
    for kind, scores in (("weakest-genuine", genuine), ("strongest-impostor", impostor)):
        pairs, written = sorted(scores, key=scores.__getitem__), 0
        while pairs and written < WORST:
            first, second = (photos[key] for key in pairs.pop(0))
            try:
                pair = compare_photos(read_photo(first.path), read_photo(second.path), policy, pipeline)
            except UnreadablePhoto:
                continue  # such photos are listed with their reason instead
            written += 1
            picture = evidence_picture(pair.patches, pair.templates, pair.evidence, (first.name, second.name))
            picture.save(folder / f"{kind}-{written}.jpg", quality=90)
