"""Agreement that no single mark can account for."""

import numpy as np

from endgrain.basics.arrays import Array

HEADINGS = np.exp(1j * np.linspace(0.05, np.pi + 0.05, 12, endpoint=False))
"""The ways that a strip may run. Set by hand, a little askew so that no row of cells ties along one."""


def beyond_any_strip(places: Array, agreements: Array, share: float) -> float:
    """The cells' summed agreement over the root of their number, less the strip that helps it most.

    A strip runs across the face in any direction, and holds this `share` of the cells.
    """
    count = round(share * len(places))
    if not count:
        return 0.0
    in_order = agreements[np.argsort((places / HEADINGS[:, None]).imag, axis=1)]
    running = np.cumsum(np.pad(in_order, ((0, 0), (1, 0))), axis=1)
    most = (running[:, count:] - running[:, :-count]).max()
    return float((agreements.sum() - most) / np.sqrt(len(places) - count))
