"""FAISS's inverted lists in a file that is searched where it lies, through the page cache.

FAISS maps only plain lists by itself. Its fast scan reads codes in blocks, and a plain list whose capacity is
whole blocks holds them just so. The file has each list's length, and then each list's codes and ids.
"""

from pathlib import Path
from typing import Any

import faiss
import numpy as np

from endgrain.basics.arrays import Array

BLOCK = 32
"""Codes in one block of FAISS's fast scan."""
ID_BYTES = 8
SPARE_DEVIATIONS = 4
"""Lists grow unevenly, so each gets room for this many standard deviations more. Set by hand."""


def lengths_of(lists: Any) -> Array:
    return np.array([lists.list_size(number) for number in range(lists.nlist)], "<i8")


def capacity_for(lengths: Array) -> Array:
    return np.asarray(-(-lengths // BLOCK) * BLOCK)


def write_lists(index: Any, path: Path) -> None:
    lists = index.invlists
    lengths = lengths_of(lists)
    with path.open("wb") as file:
        file.write(lengths.tobytes())
        for number, length, capacity in _filled(lengths):
            file.write(faiss.rev_swig_ptr(lists.get_codes(number), capacity * index.code_size).tobytes())
            file.write(faiss.rev_swig_ptr(lists.get_ids(number), length).tobytes().ljust(capacity * ID_BYTES))


def map_lists(index: Any, path: Path) -> None:
    """Into an empty index, which can then be searched and not added to. Raises `OSError`."""
    lengths = np.fromfile(path, "<i8", index.nlist)
    sizes = capacity_for(lengths) * (index.code_size + ID_BYTES)
    total = lengths.nbytes + int(sizes.sum())
    if len(lengths) < index.nlist or lengths.min() < 0 or path.stat().st_size != total:
        raise OSError(f"{path} is damaged")
    lists: Any = faiss.OnDiskInvertedLists(index.nlist, index.code_size, str(path))
    layout = np.column_stack([lengths, capacity_for(lengths), lengths.nbytes + np.cumsum(sizes) - sizes])
    faiss.memcpy(lists.lists.data(), faiss.swig_ptr(layout), layout.nbytes)  # sizes, capacities and offsets
    lists.totsize, lists.read_only, lists.prefetch_nthread = total, True, 0
    lists.do_mmap()
    index.replace_invlists(lists, True)
    lists.this.disown()
    index.ntotal = int(lengths.sum())


def copy_lists(source: Any, index: Any, room: float) -> None:
    """Into an empty index, with `room` to grow by this share. Left alone, FAISS doubles a full list."""
    old, new = source.invlists, index.invlists
    for number, length, capacity in _filled(lengths_of(old)):
        new.resize(number, length + round(room * length + SPARE_DEVIATIONS * (room * length) ** 0.5))
        new.resize(number, length)  # keeps the ids' memory
        faiss.memcpy(new.get_codes(number), old.get_codes(number), capacity * index.code_size)
        faiss.memcpy(new.get_ids(number), old.get_ids(number), length * ID_BYTES)
    index.ntotal = source.ntotal


def _filled(lengths: Array) -> list[list[int]]:
    """The number, length and capacity of each list that is not empty."""
    filled: list[list[int]] = np.c_[np.arange(len(lengths)), lengths, capacity_for(lengths)][
        lengths > 0
    ].tolist()
    return filled
