"""The three methods that Wimmer et al. compare with, on endgrain's outline, pith and polar map.

Each turns the face so that the line from its centre of mass to its pith points one way.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from endgrain.basics.arrays import Array
from endgrain.vision.patch import SIDE, Patch
from endgrain.vision.pith import find_piths
from endgrain.vision.rings import REACH, SPOKES, STEPS, to_patch
from endgrain.vision.texture import texture

POLAR = 512
STRIPES, STRIPE_WIDTH = 64, 8
SHIFTS = np.arange(-21, 22)
WAVELENGTH, BANDWIDTH = 18, 0.5
"""Of the log-Gabor filter, as in Masek's iris code."""
BANDS, SECTORS, ORIENTATIONS = 8, 32, 6
BAND_SHIFTS = range(-2, 3)


@dataclass(frozen=True)
class Codes:
    iris_h: Array
    iris_v: Array
    """(2 * STRIPES, frequencies): each row of phase bits, transformed along the angle to try all shifts."""
    grid: Array
    """(BANDS, SECTORS, filters)"""


def encode(patch: bytes) -> Codes:
    wood = texture(Patch.from_bytes(patch, "L"))
    [pith] = find_piths([wood])
    heading = float(np.angle(complex(*(pith - SIDE / 2))))
    spokes = (np.arange(POLAR)[None] / POLAR + heading / (2 * np.pi)) * SPOKES
    points = to_patch(pith, spokes, np.arange(POLAR)[:, None] * STEPS / REACH / POLAR)

    def unwrapped(picture: Array) -> Array:
        """(radii, angles)"""
        scaled = points * np.float32(len(picture) / SIDE)
        return cv2.remap(picture, scaled.real, scaled.imag, cv2.INTER_LINEAR)

    polar = unwrapped(wood.levels[0])
    rings = polar.reshape(STRIPES, STRIPE_WIDTH, POLAR).mean(axis=1)
    rays = cv2.blur(polar, (STRIPE_WIDTH, 1))
    energies = [unwrapped(each) for each in _gabor_energies(wood.levels[1], heading)]
    grid = np.dstack([cv2.resize(each, (SECTORS, BANDS), interpolation=cv2.INTER_AREA) for each in energies])
    return Codes(
        _bits(_log_gabor(rings)), _bits(_log_gabor(rays.T).T[::STRIPE_WIDTH]), grid / (grid.mean() + 1e-6)
    )


def iris_h(first: Codes, second: Codes) -> float:
    return _best_agreement(first.iris_h, second.iris_h)


def iris_v(first: Codes, second: Codes) -> float:
    return _best_agreement(first.iris_v, second.iris_v)


def circular_grid(first: Codes, second: Codes) -> float:
    """Each band takes the shift that suits it."""
    distances = [
        np.abs(first.grid - np.roll(second.grid, by, axis=1)).mean(axis=(1, 2)) for by in BAND_SHIFTS
    ]
    return -float(np.min(distances, axis=0).mean())


def _log_gabor(rows: Array) -> Array:
    frequencies = fft.fftfreq(POLAR)
    gain = np.exp(-(np.log(np.maximum(frequencies, 1e-9) * WAVELENGTH) ** 2) / (2 * np.log(BANDWIDTH) ** 2))
    return fft.ifft(fft.fft(rows) * gain)


def _bits(response: Array) -> Array:
    return fft.rfft(np.sign(np.r_[response.real, response.imag]).astype(np.float32))


def _best_agreement(first: Array, second: Array) -> float:
    """1 less twice the Hamming distance, at the best shift."""
    return float(fft.irfft((first * second.conj()).mean(axis=0))[SHIFTS].max() / POLAR)


def _gabor_energies(grey: Array, heading: float) -> list[Array]:
    headings = heading + np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
    kernels = [
        cv2.getGaborKernel((21, 21), wave / 2, each, wave, 1, 0) for wave in (4, 8) for each in headings
    ]
    return [
        np.abs(cv2.filter2D(grey, -1, (kernel - kernel.mean()) / np.abs(kernel).sum())) for kernel in kernels
    ]


METHODS = {"Iris H": iris_h, "Iris V": iris_v, "Fingerprint, circular grid": circular_grid}
