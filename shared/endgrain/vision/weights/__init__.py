"""The trained models that ship in the package. MODEL_CARD.md says how each was made."""

from pathlib import Path

FOLDER = Path(__file__).parent
SEGMENTER = "segmenter.safetensors"
PITH = "pith.safetensors"
DESCRIBERS = "describers.safetensors"
CODEBOOKS = "codebooks.safetensors"
