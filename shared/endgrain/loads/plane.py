"""The plane of a pile's ends. Faces are round on average, so their shapes tell how the camera saw it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from endgrain.basics.arrays import Array
from endgrain.loads.marker import Marker
from endgrain.vision.outline import Outline

OVALITY = 0.07
"""By how much a face's two widths commonly differ."""
SHEET_SKEW = 0.02
"""How far, as a share of its size, a sheet that is not quite flat or level departs from its print."""
COMMON_SLANT = 0.2
"""With few faces the fit stays near a view from straight ahead, by this much."""
STEEPEST = 0.65
"""It keeps the horizon out of the picture."""


@dataclass(frozen=True)
class Plane:
    """Maps a photo's pixels to the pile as seen square on. Near the photo's centre, areas do not change."""

    size: tuple[int, int]
    slant: tuple[float, ...] = (0, 0, 0, 0)
    """Stretch, shear, and how distance changes across and down the picture."""

    def square_on(self, points: Array) -> Array:
        """(..., 2) to (..., 2)."""
        stretch, shear, *recession = self.slant
        reach = np.hypot(*self.size) / 2
        offsets = points - np.array(self.size) / 2
        linear = np.array([[1 + stretch, shear], [shear, 1 - stretch]]) / np.sqrt(1 - stretch**2 - shear**2)
        return np.asarray(offsets @ linear / (1 + offsets @ recession / reach)[..., None])

    def millimetres_per_pixel(self, marker: Marker) -> float:
        return float(abs(_onto_sheet(self.square_on(marker.pixels), marker.millimetres)[0]))


def fit_plane(size: tuple[int, int], faces: Sequence[Outline], markers: Sequence[Marker] = ()) -> Plane:
    """The view in which the faces are roundest, and the markers squarest and most alike in size."""
    centres = np.array([face.centre for face in faces]).reshape(-1, 1, 2)
    radii = np.array([face.ellipse for face in faces]).reshape(-1, 2, 2) / 2

    def misfits(slant: Array) -> Array:
        plane = Plane(size, tuple(slant))
        spans = (plane.square_on(centres + radii) - plane.square_on(centres - radii)) @ (1, 1j)
        ovality = (spans**2).sum(axis=1) / (abs(spans) ** 2).sum(axis=1) / OVALITY
        skews = [
            _onto_sheet(plane.square_on(each.pixels), each.millimetres)[1] / SHEET_SKEW for each in markers
        ]
        shapes = np.concatenate([ovality, *skews])
        scales = np.log([plane.millimetres_per_pixel(each) for each in markers])
        return np.concatenate([shapes.real, shapes.imag, np.diff(scales) / SHEET_SKEW, slant / COMMON_SLANT])

    fitted = least_squares(misfits, np.zeros(4), bounds=(-STEEPEST, STEEPEST), loss="soft_l1")
    return Plane(size, tuple(fitted.x.tolist()))


def _onto_sheet(points: Array, printed: Array) -> tuple[complex, Array]:
    """The turn and scale that lay points on the print, and what is left over as a share of its size."""
    seen, wanted = ((each - each.mean(axis=0)) @ (1, 1j) for each in (points, printed))
    factor = np.vdot(seen, wanted) / np.vdot(seen, seen)
    return complex(factor), (factor * seen - wanted) / abs(wanted).mean()
