"""Leaves a second on one thread, from file to answer: the default beside ResNet-50, taking turns."""

import time
from pathlib import Path

import typer
from leaves_data import distinct_photos

from endgrain.cli.runtime import start_models
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Specimen, read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import MIN_WITH_OTHERS, Recipe

RECIPES = (
    Recipe("resnet50-tuned", "weighted-svdd", epochs=1, tuned_blocks=1),
    Recipe(),
    Recipe("dinov2-mobilenet"),
)


def small_model(folder: Path, recipe: Recipe) -> LeafModel:
    backbone, species = backbone_for(recipe), sorted(path for path in folder.iterdir() if path.is_dir())[:2]
    paths = [path for each in species for path in sorted(each.iterdir())[:MIN_WITH_OTHERS]]
    leaves = [read_specimen(folder, path, backbone.observe) for path in paths]
    return LeafModel.from_bytes(
        LeafModel.train(backbone, [e for e in leaves if isinstance(e, Specimen)]).to_bytes()
    )


def main(folder: Path, photos: int = 60) -> None:
    start_models(threads=1)
    paths = distinct_photos(folder)
    models = {recipe.backbone: small_model(folder, recipe) for recipe in RECIPES}
    for model in models.values():
        model.classify([paths[0].read_bytes()])
    seconds = dict.fromkeys(models, 0.0)
    chosen = paths[:: max(1, len(paths) // photos)][:photos]
    for path in chosen:
        for name, model in models.items():
            start = time.process_time()
            model.classify([path.read_bytes()])
            seconds[name] += time.process_time() - start
    print("| Backbone | Leaves a core-second | Against ResNet-50 |\n|---|---|---|")
    for name, spent in seconds.items():
        print(f"| `{name}` | {len(chosen) / spent:.1f} | {seconds[RECIPES[0].backbone] / spent:.2f} |")


if __name__ == "__main__":
    typer.run(main)
