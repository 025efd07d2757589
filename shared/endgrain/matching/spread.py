"""Agreement that no single mark can account for."""

import numpy as np

from endgrain.arrays import Array

HALF_WIDTH = 0.4
"""In radii. A strip this wide, across the whole face, covers a label, a stamp or a painted number."""
HEADINGS = np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False))
OFFSETS = np.linspace(-0.6, 0.6, 9)


def beyond_any_strip(places: Array, agreements: Array) -> float:
    """The cells' summed agreement over the root of their number, less the strip that helps it most."""
    across = (places / HEADINGS[:, None]).imag
    outside = np.abs(across - OFFSETS[:, None, None]) > HALF_WIDTH
    return float((outside @ agreements / np.sqrt(np.maximum(outside.sum(axis=2), 1))).min())
