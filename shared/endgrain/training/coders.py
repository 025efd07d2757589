"""Trains the coders through their sums, so that a poor view's code still stands out among many."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.scanning import turn_weights
from endgrain.training.fitting import fit, save_weights
from endgrain.training.loop import OnProgress
from endgrain.training.views import Views
from endgrain.vision import runtime
from endgrain.vision.codes import WAVES, coder_inputs
from endgrain.vision.describing import templates_of
from endgrain.vision.networks.coders import Coders
from endgrain.vision.template import BASES, Template

BATCH = 48
SHARPNESS, LEAD = 1.5, 5.5
"""A true pair should lead the likeliest others by so many standard deviations. The sharpness says how much
those likeliest count against the rest."""


class Example(NamedTuple):
    face: int
    templates: Sequence[bytes]
    """Fresh, weathered and hidden, and then trimmed where the pith is known."""


def examples_of(all_views: Iterable[Views]) -> list[Example]:
    examples = []
    for views in all_views:
        seen = filter(None, (views.fresh, views.weathered, views.hidden, views.trimmed))
        templates = templates_of([each.patch for each in seen])
        examples.append(Example(views.face, [each.to_bytes() for each in templates]))
    return examples


def train_coders(
    examples: Sequence[Example], out: Path, steps: int, seed: int, on_progress: OnProgress
) -> None:
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), runtime.placed(Coders())
    pools = {Basis.SURFACE: examples, Basis.RINGS: [each for each in examples if len(each.templates) > 3]}

    def loss_of(basis: Basis) -> Tensor:
        pool, coder = pools[basis], network.get_submodule(basis)
        chosen = [pool[n] for n in rng.choice(len(pool), min(BATCH, len(pool)), replace=False)]
        pairs = torch.from_numpy(np.stack([_pair(rng, each, basis) for each in chosen])).to(runtime.device())
        codes = torch.stack([coder(pair) for pair in pairs])  # so each stays in the processor's cache
        faces = torch.tensor([each.face for each in chosen], device=runtime.device())
        return _loss(_likenesses(codes[:, 0], codes[:, 1], basis), faces[:, None] != faces)

    fit(network, lambda: torch.stack([loss_of(each) for each in BASES]).sum(), steps, 0.03, on_progress, 0)
    save_weights(network, out)


def _pair(rng: Generator, example: Example, basis: Basis) -> Array:
    """The coder's inputs for two views, in either order."""
    is_surface = basis is Basis.SURFACE
    views = (0, rng.choice([1, 2])) if is_surface else (rng.choice([0, 0, 1]), 3)
    templates = [Template.from_bytes(example.templates[each]) for each in rng.permutation(views)]
    if is_surface and rng.random() < 0.5:
        templates = [each.mirrored_surface() for each in templates]
    # Where a face has guesses at its whole, the first is the likeliest.
    return np.stack([coder_inputs(each, basis)[:2][-1] for each in templates])


def _likenesses(queries: Tensor, gallery: Tensor, basis: Basis) -> Tensor:
    """(queries, gallery, turns). The gallery keeps only signs, which learn as if they were smooth."""
    smooth = torch.tanh(gallery)
    products = torch.einsum("qwae,gwbe->qgwab", queries, smooth + (gallery.sign() - smooth).detach())
    weights = torch.from_numpy(turn_weights(WAVES[basis], basis is Basis.RINGS)).to(products.device)
    return products.flatten(2) @ weights.flatten(1).T


def _loss(likenesses: Tensor, is_other: Tensor) -> Tensor:
    best = SHARPNESS * likenesses.amax(-1) / likenesses[is_other].std()
    others = torch.logsumexp(best[is_other], 0) - is_other.sum().log()
    return F.softplus(others + SHARPNESS * LEAD - best.diagonal()).mean() / SHARPNESS
