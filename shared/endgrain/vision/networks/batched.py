"""A network on a GPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from endgrain.basics.arrays import Array
from endgrain.vision.networks.catalogue import BY_NAME
from endgrain.vision.placement import forces_float32
from endgrain.vision.runtime import fold_norms

HALF = torch.float16
"""Finer than the bfloat16 that CPUs use, and every card has it."""
BATCH_VALUES = 4_000_000
"""Of input: about 80 close-ups of a pile's faces. Set by hand, as the card's memory against speed."""


class Batched:
    """Inputs of one shape go through together."""

    def __init__(self, name: str, weights_file: bytes, device: torch.device) -> None:
        self._network, self._device = BY_NAME[name].make().eval(), device
        self._numbers = torch.float32 if forces_float32() else HALF
        self._network.load_state_dict(load(weights_file))
        fold_norms(self._network)
        self._network.requires_grad_(False).to(device, self._numbers, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        groups = list(_groups(inputs))
        # All are started before the first is read, since reading waits for the device.
        started = [
            self.start(torch.from_numpy(np.concatenate([inputs[n] for n in group]))) for group in groups
        ]
        outputs: dict[int, Array] = {}
        for group, output in zip(groups, started, strict=True):
            ends = np.cumsum([len(inputs[number]) for number in group])
            outputs |= zip(group, np.split(output.cpu().numpy(), ends[:-1]), strict=True)
        return [outputs[number] for number in range(len(inputs))]

    @torch.no_grad()
    def start(self, batch: Tensor) -> Tensor:
        numbers = self._numbers if batch.is_floating_point() else None
        output: Tensor = self._network(batch.to(self._device, numbers))
        return output.float()


def _groups(inputs: Sequence[Array]) -> Iterator[list[int]]:
    alike = defaultdict(list)
    for number, each in enumerate(inputs):
        alike[each.shape[1:]].append(number)
    for numbers in alike.values():
        most = max(1, BATCH_VALUES // max(1, *(inputs[number].size for number in numbers)))
        yield from (numbers[first : first + most] for first in range(0, len(numbers), most))
