"""Labelled leaves, as a backbone has observed them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import one_spelling
from endgrain.imaging.decode import UnreadablePhoto, read_photo
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.recipe import COPIES
from endgrain.leaves.retake import retaken

Observer = Callable[[bytes], Array]


@dataclass(frozen=True)
class Specimen:
    species: str
    name: str
    observation: Array = field(repr=False)
    copy: Array | None = field(default=None, repr=False)
    """The observation of a poorer copy of the photo."""


@dataclass(frozen=True)
class Skipped:
    species: str
    name: str
    reason: str


def read_specimen(folder: Path, path: Path, observe: Observer, with_copy: bool = False) -> Specimen | Skipped:
    """The photo's species is the first folder of its path below `folder`."""
    name = path.relative_to(folder)
    try:
        photo = read_photo(path)
        seen = observed_with_copy(photo, observe) if with_copy else (observe(photo), None)
    except (UnreadablePhoto, NoLeaf) as error:
        return Skipped(name.parts[0], name.as_posix(), str(error))
    return Specimen(name.parts[0], name.as_posix(), *seen)


def observed_with_copy(photo: bytes, observe: Observer) -> tuple[Array, Array | None]:
    observation = observe(photo)
    try:
        return observation, observe(retaken(photo))
    except NoLeaf:  # the leaf may vanish on card of its own colour
        return observation, None


def worth_copying(species: Sequence[str]) -> list[int]:
    """Up to COPIES places of each species in the list, evenly spread."""
    places = [np.flatnonzero(np.equal(species, name)) for name in set(species)]
    runs = [run for own in places for run in np.array_split(own, min(COPIES, len(own)))]
    return sorted(int(run[0]) for run in runs)


Leaf = TypeVar("Leaf", bound=Specimen | Skipped)


def distinct(leaves: Iterable[Leaf]) -> list[Leaf]:
    """Without copies, which would vouch for each other and make a species look more uniform than it is."""
    first: dict[bytes | str, Leaf] = {}
    for leaf in leaves:
        key = hashlib.sha256(leaf.observation.tobytes()).digest() if isinstance(leaf, Specimen) else leaf.name
        seen = first.setdefault(key, leaf)
        if seen.species != leaf.species:
            raise EndgrainError(f"{seen.name} and {leaf.name} are one photo under two species.")
    return list(first.values())


def spelt_alike(specimens: Sequence[Specimen], known: Iterable[str] = ()) -> list[Specimen]:
    """Two spellings of a species would be taught as two, and each would make the other's leaves unsure."""
    spelling = one_spelling([*known, *(each.species for each in specimens)])
    return [replace(each, species=spelling[each.species]) for each in specimens]


def check_enough(counts: Counter[str], least: int) -> None:
    spelling = one_spelling(counts)
    totals = Counter(spelling[name] for name in counts.elements())
    if short := [
        f"{name} has {totals[name]}" for name in sorted({*spelling.values()}) if totals[name] < least
    ]:
        raise EndgrainError(f"Each species needs {least} different photos of a leaf: {', '.join(short)}.")


def labelled(specimens: Sequence[Specimen]) -> tuple[list[str], Array]:
    """The species in order, and each specimen's place among them."""
    species = sorted({specimen.species for specimen in specimens})
    return species, np.array([species.index(specimen.species) for specimen in specimens])
