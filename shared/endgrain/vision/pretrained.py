"""Published networks, fetched once, and how pictures are fed to them."""

from functools import cache
from typing import Any

import timm
import torch
from huggingface_hub import constants, hf_hub_download
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.vision import runtime

DINO = "vit_small_patch14_dinov2.lvd142m"
LARGE_DINO = "vit_base_patch14_reg4_dinov2.lvd142m"
MOBILENET = "mobilenetv3_large_100.ra_in1k"
RESNET = "resnet50.a1_in1k"
CLASSIC_RESNET = "resnet50.tv_in1k"
SMALL_RESNET = "resnet18.tv_in1k"

# A pinned revision keeps stored features valid, and is read from the cache with no request.
REVISIONS = {
    DINO: "4610ca143709d58a633b6397a74412c2c3842454",
    LARGE_DINO: "3b06466a5548c52b8b98822e1390987695fcbf82",
    MOBILENET: "96f46a1c52932f27492dff66c72378eb99b443a7",
    RESNET: "767268603ca0cb0bfe326fa87277f19c419566ef",
    CLASSIC_RESNET: "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    SMALL_RESNET: "bbd144b3e5565108aad885f145491d11bc6ce807",
}


def pretrained(name: str, **options: Any) -> Any:
    constants.HF_HUB_DISABLE_TELEMETRY = True  # or it calls the hub each day, even for a cached file
    try:
        weights = hf_hub_download(f"timm/{name}", "model.safetensors", revision=REVISIONS[name])
    except OSError as error:
        raise EndgrainError(
            f"The first use downloads timm/{name} from Hugging Face, which failed: {error}"
        ) from error
    network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": weights}, **options)
    return runtime.placed(network).eval()


@cache
def frozen(name: str, numbers: torch.dtype, **options: Any) -> Any:
    """One copy for the process, shared by every model that it loads."""
    return pretrained(name, **options).to(numbers)


def as_input(pictures: Array) -> torch.Tensor:
    """From (N, H, W, 3) uint8 to normalised (N, 3, H, W)."""
    return normalised(torch.tensor(pictures, device=runtime.device()))


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    pixels = pictures / 255
    mean, spread = pixels.new_tensor(IMAGENET_DEFAULT_MEAN), pixels.new_tensor(IMAGENET_DEFAULT_STD)
    return ((pixels - mean) / spread).permute(0, 3, 1, 2)
