"""How far one stored leaf model's answers differ between bfloat16 and float32. It needs a CPU with both."""

import os
from pathlib import Path

import numpy as np
import typer
from leaves_data import EARLY, distinct_photos

from endgrain.cli.runtime import start_models
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Specimen, read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import Recipe
from endgrain.vision import placement

KNOWN, ASKED = 6, 6


def compared(model: LeafModel, paths: list[Path]) -> str:
    answers = []
    for precision in ("auto", "float32"):
        os.environ[placement.PRECISION] = precision
        answers.append(model.classify([path.read_bytes() for path in paths]))
    os.environ[placement.PRECISION] = "auto"
    pairs = list(zip(*answers, strict=True))
    apart = [abs(one.score - other.score) for one, other in pairs if one.has_leaf or other.has_leaf]
    same = sum(one.species == other.species for one, other in pairs)
    return f"{same} of {len(pairs)} | {np.median(apart):.3f} | {max(apart):.3f}"


def main(data: Path, backbone: str = Recipe.backbone, gate: str = Recipe.gate) -> None:
    start_models(threads=1)
    if not placement.cpu_uses_bfloat16():
        raise SystemExit("This processor has no bfloat16, or ENDGRAIN_PRECISION forbids it.")
    folder, network = data / "leaves/phone", backbone_for(Recipe(backbone, gate, epochs=5, tuned_blocks=1))
    species = [sorted(each.iterdir()) for each in sorted(folder.iterdir())]
    taught = [read_specimen(folder, path, network.observe) for own in species[:KNOWN] for path in own[:10]]
    stored = LeafModel.train(network, [each for each in taught if isinstance(each, Specimen)]).to_bytes()
    asked = {
        "On paper": [path for own in species for path in own[EARLY : EARLY + ASKED]],
        "In the field": distinct_photos(data / "leaves/field")[::4],
    }
    for name, paths in asked.items():
        print(f"| `{backbone}` | {name} | {compared(LeafModel.from_bytes(stored), paths)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
