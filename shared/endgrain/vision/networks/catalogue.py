"""Each network by its name. Run as a module, this writes the graphs that OpenVINO reads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from endgrain.basics.domain import Basis
from endgrain.vision import weights
from endgrain.vision.codes import input_shape
from endgrain.vision.keypoints import ARC_SAMPLE, SPOT_SAMPLE
from endgrain.vision.networks.coders import Coders
from endgrain.vision.networks.describers import Describers
from endgrain.vision.networks.face_net import FaceNet
from endgrain.vision.networks.pith_net import PithNet
from endgrain.vision.networks.wood_net import WoodCheck
from endgrain.vision.template import BASES
from endgrain.vision.views import PITH_VIEW, WOOD_REACHES, WOOD_VIEW


class ShippedNetwork(NamedTuple):
    make: Callable[[], nn.Module]
    example: Tensor
    free_axes: tuple[int, ...] = ()
    """Those of the input whose length varies."""


BY_NAME = {
    "segmenter": ShippedNetwork(FaceNet, torch.zeros(1, 64, 96, 3, dtype=torch.uint8), (1, 2)),
    "wood_check": ShippedNetwork(
        WoodCheck,
        torch.zeros(1, len(WOOD_REACHES), WOOD_VIEW, WOOD_VIEW, 3, dtype=torch.uint8),
    ),
    "pith": ShippedNetwork(PithNet, torch.zeros(2, 2, PITH_VIEW, PITH_VIEW)),
    "surface": ShippedNetwork(
        partial(Describers, Basis.SURFACE), torch.zeros(4, SPOT_SAMPLE, SPOT_SAMPLE), (0,)
    ),
    "rings": ShippedNetwork(partial(Describers, Basis.RINGS), torch.zeros(4, *ARC_SAMPLE), (0,)),
    **{
        f"{basis}_coder": ShippedNetwork(partial(Coders, basis), torch.zeros(1, *input_shape(basis)))
        for basis in BASES
    },
}


def write_graph(name: str, path: Path) -> None:
    """Without weights: each is an input under its own name, so a site's models need no graph of their own."""
    make, example, free_axes = BY_NAME[name]
    torch.onnx.export(
        make().eval(),
        (example,),
        path,
        dynamo=False,
        export_params=False,
        keep_initializers_as_inputs=True,
        do_constant_folding=False,
        input_names=["batch"],
        dynamic_axes={"batch": {axis: f"axis{axis}" for axis in free_axes}},
    )


if __name__ == "__main__":
    for each in BY_NAME:
        write_graph(each, weights.graph_of(each))
