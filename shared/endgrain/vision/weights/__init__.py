"""The trained models that ship in the package. MODEL_CARD.md says how each was made."""

from pathlib import Path

FOLDER = Path(__file__).parent
SEGMENTER = "segmenter.safetensors"
WOOD_CHECK = "wood_check.safetensors"
PITH = "pith.safetensors"
DESCRIBERS = "describers.safetensors"
CODERS = "coders.safetensors"


def graph_of(network: str) -> Path:
    """Its layers without their weights, as `vision.networks.catalogue` writes them."""
    return FOLDER / f"{network}.onnx"
