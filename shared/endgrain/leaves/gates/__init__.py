"""What decides between known and unknown, by name."""

from endgrain.leaves.format import FORMAT
from endgrain.leaves.gates.base import Gate
from endgrain.leaves.gates.fixed_svdd import FixedSvdd, WeightedFixedSvdd
from endgrain.leaves.gates.residual import Residual
from endgrain.leaves.gates.strangers import ResidualAmongStrangers
from endgrain.leaves.gates.svdd import Svdd, WeightedSvdd
from endgrain.leaves.gates.two_views import TwoViewGate
from endgrain.leaves.recipe import FOR_LEAVES, TWO_VIEWS, Recipe, chosen

GATES: dict[str, type[Gate]] = {"residual": Residual, "svdd": Svdd, "weighted-svdd": WeightedSvdd}
OWN_RESIDUAL: dict[str, type[Gate]] = {TWO_VIEWS: TwoViewGate, FOR_LEAVES: ResidualAmongStrangers}
OF_FORMAT_3 = GATES | {"svdd": FixedSvdd, "weighted-svdd": WeightedFixedSvdd}


def gate_for(recipe: Recipe, file_format: int = FORMAT) -> type[Gate]:
    if recipe.gate == "residual" and recipe.backbone in OWN_RESIDUAL:
        return OWN_RESIDUAL[recipe.backbone]
    return chosen(OF_FORMAT_3 if file_format == 3 else GATES, recipe.gate, "gate")
