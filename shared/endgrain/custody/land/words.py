"""The kinds of layers and objections. It loads quickly, so that commands can be declared with it."""

from enum import StrEnum

LARGEST_LAYER_FILE = 500_000_000
LARGEST_HARVEST_HA = 10_000.0
WIDEST_HARVEST_KM = 20.0
"""A speck or a thin spur far away adds no area, is too small to see on a map, and still holds a photo."""


class LayerKind(StrEnum):
    PROTECTED = "protected"
    FOREST_LOSS = "forest_loss"


class ObjectionKind(StrEnum):
    VERY_LARGE = "very_large"
    FAR_FLUNG = "far_flung"
    OUTSIDE_COUNTRY = "outside_country"
    NO_COUNTRY = "no_country"
    OVERLAP = "overlap"
    LAYER = "layer"
