"""A leaf model: a backbone, the features of its reference leaves, and a gate fitted on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.leaves.answer import NO_LEAF_SCORE, LeafAnswer
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.collection import Specimen, check_enough, distinct, labelled, spelt_alike, worth_copying
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.examples import Examples
from endgrain.leaves.format import FORMAT, pack, unpack
from endgrain.leaves.gates import gate_for
from endgrain.leaves.gates.base import ranked_by
from endgrain.leaves.recipe import Recipe
from endgrain.leaves.report import SpeciesReport, cross_validated

REFERENCES = 3
STORED = ("features", "labels", "leaves")
TUNED = "backbone."


class LeafModel:
    def __init__(
        self,
        backbone: Backbone,
        species: list[str],
        names: list[str],
        examples: Examples,
        file_format: int = FORMAT,
    ) -> None:
        """The first rows of `examples` are the photos in `names`, and the others are copies."""
        self.backbone, self.species, self._names, self._examples = backbone, species, names, examples
        self.gate = gate_for(backbone.recipe, file_format)(examples)
        self._format = file_format

    @classmethod
    def train(cls, backbone: Backbone, specimens: Sequence[Specimen]) -> "LeafModel":
        specimens = distinct(spelt_alike(specimens))
        check_enough(Counter(specimen.species for specimen in specimens), backbone.recipe.least_photos)
        species, labels = labelled(specimens)
        if len(species) < 2:
            raise EndgrainError("A leaf model needs at least two species, each in a folder of its own.")
        offered = [(leaf, each.copy) for leaf, each in enumerate(specimens) if each.copy is not None]
        copies = dict(offered[at] for at in worth_copying([specimens[leaf].species for leaf, _ in offered]))
        seen = np.stack([*(each.observation for each in specimens), *copies.values()])
        leaves = np.array([*range(len(specimens)), *copies])
        backbone.fit(seen, labels[leaves])
        examples = Examples(backbone.features(seen), labels[leaves], leaves, backbone.parts)
        return cls(backbone, species, [each.name for each in specimens], examples)

    def specimens(self) -> list[Specimen]:
        """The reference leaves, to train on again beside new ones without their photos."""
        if self.backbone.learns:
            raise EndgrainError("A fine-tuned model cannot be added to. Train it again on all the photos.")
        examples, count = self._examples, len(self._names)
        copies = dict(zip(examples.leaves[count:], examples.features[count:], strict=True))
        return [
            Specimen(self.species[examples.labels[leaf]], name, examples.features[leaf], copies.get(leaf))
            for leaf, name in enumerate(self._names)
        ]

    @cached_property
    def report(self) -> list[SpeciesReport]:
        return cross_validated(type(self.gate), self._examples, self.species)

    @cached_property
    def version(self) -> str:
        return str(unpack(self.to_bytes())[0]["version"])

    def to_bytes(self) -> bytes:
        manifest = asdict(self.backbone.recipe) | {"species": self.species, "names": self._names}
        weights = {TUNED + name: array for name, array in self.backbone.state().items()}
        arrays = {name: getattr(self._examples, name) for name in STORED} | weights
        return pack(
            manifest | {"format": self._format, "report": [asdict(each) for each in self.report]}, arrays
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "LeafModel":
        manifest, arrays = unpack(data)
        features, labels, leaves = map(arrays.pop, STORED)
        backbone = backbone_for(Recipe(**{name: manifest[name] for name in asdict(Recipe())}))
        backbone.restore({name.removeprefix(TUNED): array for name, array in arrays.items()}, features)
        model = cls(
            backbone,
            manifest["species"],
            manifest["names"],
            Examples(features, labels, leaves, backbone.parts),
            manifest["format"],
        )
        model.version, model.report = (
            manifest["version"],
            [SpeciesReport(**each) for each in manifest["report"]],
        )
        return model

    def classify(self, photos: Sequence[bytes]) -> list[LeafAnswer]:
        """One answer a photo. Raises `UnreadablePhoto`."""
        answers = []
        for photo in photos:
            try:
                answers.append(self.judge([self.backbone.observe(photo)]))
            except NoLeaf as error:
                answers.append(self.refusal(str(error)))
        return answers

    def refusal(self, reason: str) -> LeafAnswer:
        return LeafAnswer(None, NO_LEAF_SCORE, None, [], self.version, reason, has_leaf=False)

    def judge(self, seen: Sequence[Array]) -> LeafAnswer:
        """One answer for the backbone's observations of one tree's leaves, by their mean evidence."""
        features = self.backbone.features(np.stack(seen))
        evidence = self.evidence(features).mean(axis=0)
        label, score = int(evidence.argmax()), float(evidence.max())
        closest, references = self.species[label], self._nearest(features.mean(axis=0), label)
        if score >= 0:
            return LeafAnswer(closest, score, closest, references, self.version, None)
        return LeafAnswer(
            None, score, closest, references, self.version, "not like enough to a known species"
        )

    def evidence(self, features: Array) -> Array:
        """The gate's. A backbone with a class layer does the naming itself."""
        evidence, logits = self.gate.evidence(features), self.backbone.logits(features)
        return evidence if logits is None else ranked_by(logits, evidence.max(axis=1))

    def _nearest(self, features: Array, label: int) -> list[str]:
        rows = np.flatnonzero(self._examples.labels[: len(self._names)] == label)
        offsets = (self._examples.features[rows] - features)[:, : sum(self.backbone.parts)]
        distances = np.linalg.norm(offsets, axis=1)
        return [self._names[row] for row in rows[distances.argsort()[:REFERENCES]]]
