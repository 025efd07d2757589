"""The trained parts of the leaf code that ship in the package. MODEL_CARD.md says how each was made."""

from pathlib import Path

FINDER = Path(__file__).with_name("finder.safetensors")
METRIC = Path(__file__).with_name("metric.safetensors")
LARGE_METRIC = Path(__file__).with_name("large_metric.safetensors")
SCENERY = Path(__file__).with_name("scenery.safetensors")
ROUNDING = Path(__file__).with_name("rounding.safetensors")
