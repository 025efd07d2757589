"""A plot of which species were given which names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from endgrain.basics.arrays import Array
from endgrain.basics.text import printable
from endgrain.leaves.protocol import UNKNOWN, TrialResult


def confusion_counts(outcomes: Sequence[TrialResult], species: Sequence[str]) -> Array:
    """(taught or not, true species, answer), summed over the splits. The last answer is unknown."""
    names = sorted(set(species))
    counts = np.zeros((2, len(names), len(names) + 1), int)
    for outcome in outcomes:
        for row, label in zip(outcome.split.test, outcome.named, strict=True):
            answer = len(names) if label == UNKNOWN else names.index(outcome.split.known[label])
            counts[int(outcome.split.labels[row] == UNKNOWN), names.index(species[row]), answer] += 1
    return counts


def plot_confusion(outcomes: Sequence[TrialResult], species: Sequence[str], path: Path) -> None:
    names = [printable(name) for name in sorted(set(species))]
    side = min(24, 4 + 0.3 * len(names))
    figure = Figure((2 * side - 2, side), layout="constrained")
    titles = ("Leaves of taught species", "Leaves of other species")
    panels = zip(figure.subplots(1, 2, sharey=True), confusion_counts(outcomes, species), titles, strict=True)
    for axes, counts, title in panels:
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Greens", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", size=7, color=colour)
        axes.set_xticks(range(len(names) + 1), [*names, "unknown"], rotation=90, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set(title=title, xlabel="Answer")
    figure.savefig(path, dpi=130)
