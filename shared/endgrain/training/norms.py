"""Batch norms for a network that has none. They help random weights to learn, and are then folded away."""

from torch import nn


class _Normalised(nn.Sequential):
    """A convolution and its batch norm."""


def add_norms(module: nn.Module) -> None:
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Conv2d):
            setattr(module, name, _Normalised(child, nn.BatchNorm2d(child.out_channels)))
        else:
            add_norms(child)


def fold_added_norms(module: nn.Module) -> None:
    """Leaves the layers as they were before `add_norms`. The module must be in `eval` mode."""
    for name, child in list(module.named_children()):
        if isinstance(child, _Normalised):
            convolution, norm = child
            assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            setattr(module, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
        else:
            fold_added_norms(child)
