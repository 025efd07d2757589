"""The open-set protocol of Fang et al. (2023): teach some species, then test on those and on all others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from endgrain.basics.arrays import Array
from endgrain.leaves.answer import NO_LEAF_SCORE
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.collection import Skipped, Specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import Recipe

TEST_SHARE = 0.2
UNKNOWN = -1
MEASURES = ("precision", "recall", "f1", "accuracy", "kappa", "auroc")


@dataclass(frozen=True)
class LeafSplit:
    known: list[str]
    """In order, so that a label is a place in this list."""
    train: Array
    test: Array
    """Rows of the collection."""
    labels: Array
    """Of every row: its place in `known`, or UNKNOWN."""


@dataclass(frozen=True)
class TrialResult:
    split: LeafSplit
    named: Array
    scores: Array
    """For each test leaf: the label given or UNKNOWN, and the gate's score."""

    @classmethod
    def of(cls, split: LeafSplit, evidence: Array) -> "TrialResult":
        scores = evidence.max(axis=1)
        return cls(split, np.where(scores >= 0, evidence.argmax(axis=1), UNKNOWN), scores)

    def figures(self) -> dict[str, float]:
        """A known leaf under a wrong name costs both precision and recall."""
        truth = self.split.labels[self.split.test]
        known, accepted = truth != UNKNOWN, self.named != UNKNOWN
        right = (known & (self.named == truth)).sum()
        values = (
            right / max(1, accepted.sum()),
            right / known.sum(),
            2 * right / (accepted.sum() + known.sum()),
            metrics.accuracy_score(truth, self.named),
            metrics.cohen_kappa_score(truth, self.named),
            metrics.roc_auc_score(known, self.scores),
        )
        return dict(zip(MEASURES, map(float, values), strict=True))


def least_to_split(recipe: Recipe) -> int:
    return round(recipe.least_photos / (1 - TEST_SHARE))


def draw_split(
    species: Sequence[str], known_count: int, seed: int, per_species: int | None = None
) -> LeafSplit:
    """`species` names each row's. Known species are split 8:2, and `per_species` thins their 8."""
    rng = np.random.default_rng([seed, known_count])
    names = sorted(set(species))
    known = [names[place] for place in sorted(rng.choice(len(names), known_count, replace=False))]
    labels = np.array([known.index(name) if name in known else UNKNOWN for name in species])
    train, test = [], [np.flatnonzero(labels == UNKNOWN)]
    for label in range(known_count):
        rows = rng.permutation(np.flatnonzero(labels == label))
        tested = round(TEST_SHARE * len(rows))
        test.append(rows[:tested])
        train.append(rows[tested:][:per_species])
    return LeafSplit(known, np.concatenate(train), np.concatenate(test), labels)


def train_on(split: LeafSplit, backbone: Backbone, leaves: Sequence[Specimen | Skipped]) -> LeafModel:
    return LeafModel.train(
        backbone, [leaf for row in split.train if isinstance(leaf := leaves[row], Specimen)]
    )


def examine(model: LeafModel, split: LeafSplit, leaves: Sequence[Specimen | Skipped]) -> TrialResult:
    """A test photo in which no leaf was found is answered as unknown, not left out."""
    tested = [leaves[row] for row in split.test]
    features = model.backbone.features(
        np.stack([each.observation for each in tested if isinstance(each, Specimen)])
    )
    evidence = np.full((len(tested), len(split.known)), NO_LEAF_SCORE)
    evidence[[isinstance(each, Specimen) for each in tested]] = model.evidence(features)
    return TrialResult.of(split, evidence)


def summary(outcomes: Sequence[TrialResult]) -> dict[str, dict[str, float]]:
    """Each measure's mean, and the figures of the split with the lowest F1."""
    figures = [outcome.figures() for outcome in outcomes]
    mean = {name: float(np.mean([each[name] for each in figures])) for name in MEASURES}
    return {"mean": mean, "worst": min(figures, key=lambda each: each["f1"])}
