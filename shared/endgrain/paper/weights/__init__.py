"""The paper pipeline's weights that ship in the package. MODEL_CARD.md says how each was made."""

from pathlib import Path

FOLDER = Path(__file__).parent
START = FOLDER / "squeezenet-start.safetensors"
