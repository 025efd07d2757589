"""What to expect of a model, from its training leaves alone."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import Gate

FOLDS = 8


@dataclass(frozen=True)
class SpeciesReport:
    species: str
    photos: int
    accepted: float
    """The share of its leaves that are named rightly when they are held out."""
    mistaken_for: dict[str, int]
    """How many of its held-out leaves are closest to each other species."""


def cross_validated(gate: type[Gate], examples: Examples, species: list[str]) -> list[SpeciesReport]:
    photos = examples[examples.is_photo]
    labels, evidence = photos.labels, np.zeros((len(photos.labels), len(species)))
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    for held_out in (order[fold::FOLDS] for fold in range(min(FOLDS, len(order)))):
        kept = examples[~np.isin(examples.leaves, photos.leaves[held_out])]
        evidence[held_out] = gate(kept).evidence(photos.features[held_out])
    closest, accepted = evidence.argmax(axis=1), evidence.max(axis=1) >= 0
    reports = []
    for label, name in enumerate(species):
        own = labels == label
        mistakes = Counter(species[other] for other in closest[own] if other != label)
        rate = float((accepted & (closest == label))[own].mean())
        reports.append(SpeciesReport(name, int(own.sum()), rate, dict(mistakes.most_common())))
    return reports
