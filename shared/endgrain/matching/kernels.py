"""Loops over bits, which numba compiles for the processor at hand and keeps for the next start."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from endgrain.basics.arrays import Array

Function = TypeVar("Function", bound=Callable[..., None])


def kernel(*argument_types: Any) -> Callable[[Function], Function]:
    """It is compiled as its module is imported, so that no search waits for that."""
    jit = partial(numba.njit, argument_types, nogil=True, fastmath=True, error_model="numpy")

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, jit(cache=True)(function))
        except (RuntimeError, OSError):  # there is no folder to keep it in, or no room there
            return cast(Function, jit()(function))

    return compiled


def read_only(number_type: Any, axes: int) -> Any:
    """The type of a contiguous array that may be mapped from a file."""
    return numba.types.Array(number_type, axes, "C", readonly=True)


def words_of(bits: Array) -> Array:
    """Packs the last axis, whose length is a multiple of 32, with the first bit lowest."""
    return np.packbits(np.ascontiguousarray(bits), axis=-1, bitorder="little").view("<u4")


def _count_bits(_typing: Any, word: Any) -> Any:
    """Numba has no name for this instruction on a CPU. Whatever the type of a word, 32 bits are counted."""
    return numba.int32(numba.uint32), lambda _context, builder, _signature, given: builder.ctpop(*given)


count_bits: Callable[[Any], Any] = intrinsic(_count_bits)
