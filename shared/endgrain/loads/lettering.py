"""The typeface of the pictures and the marker sheet."""

from functools import lru_cache
from importlib.metadata import distribution

from PIL import ImageFont


@lru_cache(maxsize=64)
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which comes with matplotlib. Pillow's own has too few letters for the names of sites."""
    name = f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    return ImageFont.truetype(str(distribution("matplotlib").locate_file(name)), size)
