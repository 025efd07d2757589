from pathlib import Path

import pytest

from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Specimen, read_specimen
from endgrain.leaves.model import LeafModel
from endgrain.leaves.recipe import Recipe
from endgrain.simulate.leaves import write_leaves
from endgrain.vision import runtime


@pytest.fixture(scope="package")
def generated(tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, Path, Path]:
    return write_leaves(tmp_path_factory.mktemp("leaves"), seed=0)


@pytest.fixture(scope="package")
def specimens(generated: tuple[Path, Path, Path]) -> list[Specimen]:
    runtime.configure("cpu", 1)
    folder, observe = generated[0], backbone_for(Recipe()).observe
    return [
        read_specimen(folder, path, observe, n % 3 == 0) for n, path in enumerate(sorted(folder.glob("*/*")))
    ]


@pytest.fixture(scope="package")
def model(specimens: list[Specimen]) -> LeafModel:
    return LeafModel.train(backbone_for(Recipe()), specimens)
