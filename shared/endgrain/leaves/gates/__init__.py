"""What decides between known and unknown, by name."""

from endgrain.leaves.format import FORMAT
from endgrain.leaves.gates.base import Gate
from endgrain.leaves.gates.fixed_svdd import FixedSvdd, WeightedFixedSvdd
from endgrain.leaves.gates.residual import Residual
from endgrain.leaves.gates.strangers import ResidualAmongStrangers
from endgrain.leaves.gates.svdd import Svdd, WeightedSvdd
from endgrain.leaves.recipe import FOR_LEAVES, Recipe, chosen

GATES: dict[str, type[Gate]] = {"residual": Residual, "svdd": Svdd, "weighted-svdd": WeightedSvdd}
OF_FORMAT_3 = GATES | {"svdd": FixedSvdd, "weighted-svdd": WeightedFixedSvdd}


def gate_for(recipe: Recipe, file_format: int = FORMAT) -> type[Gate]:
    if (recipe.backbone, recipe.gate) == (FOR_LEAVES, "residual"):
        return ResidualAmongStrangers
    return chosen(OF_FORMAT_3 if file_format == 3 else GATES, recipe.gate, "gate")
