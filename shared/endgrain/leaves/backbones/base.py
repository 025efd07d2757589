"""What every backbone does."""

from abc import ABC, abstractmethod
from typing import ClassVar

from endgrain.basics.arrays import Array
from endgrain.leaves.recipe import Recipe


class Backbone(ABC):
    """`observe` is the part that no training changes, so its results serve any choice of species."""

    learns: ClassVar[bool] = False
    parts: ClassVar[tuple[int, ...]]
    """The widths of the kinds of feature that it gives; see `Examples`."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @property
    def name(self) -> str:
        """Observations can be mixed only if their backbones have one name."""
        return self.recipe.backbone

    @abstractmethod
    def observe(self, photo: bytes) -> Array:
        """Raises `UnreadablePhoto` or `NoLeaf`."""

    def fit(self, observations: Array, labels: Array) -> None:  # noqa: B027
        """Learn the species, starting again from the pretrained weights."""

    def features(self, observations: Array) -> Array:
        """(photos, values)."""
        return observations

    def logits(self, features: Array) -> Array | None:
        """(photos, species), from a backbone that has a class layer of its own."""
        return None

    def state(self) -> dict[str, Array]:
        return {}

    def restore(self, state: dict[str, Array], features: Array) -> None:  # noqa: B027
        """Take up what `state` gave, for a stored model with these `features`."""
