"""What a cheat may do to a photo before sending it for another stage."""

import io
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageOps

Edit = Callable[[Generator, Image.Image], Image.Image]


def _quarter_turned(rng: Generator, image: Image.Image) -> Image.Image:
    return image.rotate(90 * int(rng.integers(1, 4)), expand=True)


def _turned(rng: Generator, image: Image.Image) -> Image.Image:
    return image.rotate(rng.uniform(3, 357), Image.Resampling.BICUBIC, expand=rng.random() < 0.5)


def _cropped(rng: Generator, image: Image.Image) -> Image.Image:
    left, top, right, bottom = rng.uniform(0.01, 0.1, 4) * (*image.size, *image.size)
    return image.crop((left, top, image.width - right, image.height - bottom))


def _scaled(rng: Generator, image: Image.Image) -> Image.Image:
    width, height = np.array(image.size) * rng.uniform(0.35, 1.3) * rng.uniform(0.95, 1.05, 2)
    return image.resize((round(width), round(height)))


def _toned(rng: Generator, image: Image.Image) -> Image.Image:
    curves = 255 * np.linspace(0, 1, 256) ** (
        np.exp(rng.uniform(-0.5, 0.5)) * rng.uniform(0.85, 1.15, (3, 1))
    )
    image = image.point(curves.astype(int).ravel().tolist())
    image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.7, 1.3))
    return ImageEnhance.Color(image).enhance(rng.uniform(0, 1.4))


EDITS: dict[str, Edit] = {
    "quarter_turn": _quarter_turned,
    "turn": _turned,
    "crop": _cropped,
    "scale": _scaled,
    "mirror": lambda _, image: ImageOps.mirror(image),
    "tone": _toned,
    "save": lambda _, image: image,
}


def edited(rng: Generator, photo: bytes, edits: Iterable[str]) -> bytes:
    image = Image.open(io.BytesIO(photo)).convert("RGB")
    for name in edits:
        image = EDITS[name](rng, image)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(45, 95)))
    return file.getvalue()
