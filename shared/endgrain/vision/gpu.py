"""Whether a GPU can run the networks. Run with a device's name, it prints the problem, if there is one."""

import sys

import torch

NEEDS = (
    "The pinned PyTorch needs NVIDIA's driver 580 or newer, and a card of compute capability 7.5 or higher."
)


def problem_with(name: str) -> str | None:
    """CUDA counts as available on a card that the wheel has no code for, so this does real work."""
    try:
        pixels = torch.ones(1, 3, 8, 8, device=name)
        features = torch.nn.functional.conv2d(pixels, torch.ones(4, 3, 3, 3, device=name)).flatten(2)
        (features @ features.mT).sum().item()
    except (RuntimeError, AssertionError) as error:  # a wheel without CUDA raises the latter
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].removesuffix(".")
        return f"The GPU {name} cannot be used: {cause}. {NEEDS}"
    return None


if __name__ == "__main__":
    print(problem_with(sys.argv[1]) or "")
