"""What a gate learns from."""

from dataclasses import dataclass, replace

import numpy as np

from endgrain.basics.arrays import Array


@dataclass(frozen=True)
class Examples:
    features: Array
    """(rows, values). The columns are those of each part in turn, then any measures of softness."""
    labels: Array
    leaves: Array
    """Which leaf each row shows. A leaf's first row is its photo, and a second is a poorer copy of that."""
    parts: tuple[int, ...]
    """The width of each part, which is one kind of feature."""

    def __getitem__(self, rows: Array) -> "Examples":
        return replace(self, features=self.features[rows], labels=self.labels[rows], leaves=self.leaves[rows])

    @property
    def originals(self) -> Array:
        """For each row, the row of its leaf's photo."""
        _, first, leaf = np.unique(self.leaves, return_index=True, return_inverse=True)
        return first[leaf]

    @property
    def is_photo(self) -> Array:
        return np.asarray(self.originals == np.arange(len(self.leaves)))
