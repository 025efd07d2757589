"""The loop that the small networks share."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from endgrain.paper.embedder import Embedder
from endgrain.training.loop import OnProgress
from endgrain.vision.model_files import CARD, ModelCard


def fit(
    network: nn.Module,
    loss_of_batch: Callable[[], Tensor],
    steps: int,
    rate: float,
    on_progress: OnProgress,
    decay: float = 0.05,
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for step in range(1, steps + 1):
        loss = loss_of_batch()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        on_progress(step / steps, loss.item())


def save_weights(network: nn.Module | Embedder, path: Path, card: ModelCard | None = None) -> None:
    """Halves the kernels, which are nearly all of the file. Variances need their full range."""
    state = network.state_dict().items()
    halved = {name: (value.half() if value.dim() > 1 else value).cpu().contiguous() for name, value in state}
    unfinished = path.with_suffix(".partial")
    save_file(halved, unfinished, {CARD: card.model_dump_json()} if card else None)
    unfinished.replace(path)
