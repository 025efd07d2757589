"""What decides between known and unknown, by name."""

from endgrain.leaves.gates.base import Gate
from endgrain.leaves.gates.residual import Residual
from endgrain.leaves.gates.strangers import ResidualAmongStrangers
from endgrain.leaves.gates.svdd import Svdd, WeightedSvdd
from endgrain.leaves.recipe import FOR_LEAVES, Recipe, chosen

GATES: dict[str, type[Gate]] = {"residual": Residual, "svdd": Svdd, "weighted-svdd": WeightedSvdd}


def gate_for(recipe: Recipe) -> type[Gate]:
    if (recipe.backbone, recipe.gate) == (FOR_LEAVES, "residual"):
        return ResidualAmongStrangers
    return chosen(GATES, recipe.gate, "gate")
