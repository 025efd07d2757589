"""What the matcher needs to know of a kind of template."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from endgrain.basics.domain import Basis, Evidence
from endgrain.matching.calibration import Calibration

RANKED = 25
"""The most faces that an index offers. Set by hand, as time against the logs that poor views miss."""

Agreements = dict[Basis, float]
Ranking = dict[int, float]
"""Keys, likeliest first, with strengths that can be compared between the pieces of a gallery."""
Rankings = dict[Basis, Ranking]
Opened = TypeVar("Opened")


def likeliest_first(strengths: Mapping[int, float]) -> Ranking:
    """Of two that are equally strong, the lower key leads, however the gallery is divided."""
    return dict(sorted(sorted(strengths.items()), key=itemgetter(1), reverse=True)[:RANKED])


class KeyRange(NamedTuple):
    """The keys that a search may find."""

    first: int
    below: int
    hidden: tuple[int, ...] = ()
    """Those between the two that it may not, in rising order."""
    among: tuple[int, ...] | None = None
    """If given, a search looks only at these. They do not change the `size`."""

    @property
    def size(self) -> int:
        return self.below - self.first - len(self.hidden)

    def holds(self, key: int) -> bool:
        is_among = self.among is None or key in self.among
        return self.first <= key < self.below and key not in self.hidden and is_among


class Compared(Protocol):
    agreements: Agreements
    """Of the bases that have been scored so far."""

    def score(self, basis: Basis, hasty: bool = False) -> float:
        """A `hasty` score is either the true one or, for a pair that looks hopeless, 0."""

    def evidence(self) -> Evidence: ...


class Index(ABC, Generic[Opened]):
    @abstractmethod
    def add(self, key: int, template: Opened) -> None:
        """Keys grow with each face."""

    @classmethod
    @abstractmethod
    def rank(cls, pieces: Sequence[Self], template: Opened, scope: KeyRange) -> Ranking:
        """As if the pieces were one index."""


class Method(ABC, Generic[Opened]):
    bases: ClassVar[tuple[Basis, ...]]
    """The first is scored for every candidate, whichever basis picked it."""
    embedding_width: ClassVar[int | None] = None
    """Where a template is one vector, so that the database can search it."""
    calibration: Calibration

    @abstractmethod
    def open(self, template: bytes) -> Opened: ...

    @abstractmethod
    def compare(self, first: Opened, second: Opened, calibration: Calibration) -> Compared: ...

    @abstractmethod
    def index(self, basis: Basis) -> Index[Opened]:
        """An empty one, in memory."""

    def stands_out(self, basis: Basis, strength: float) -> bool:
        """Whether a ranked face is so strong that few of other logs are."""
        return True

    def depth(self, query: Opened, basis: Basis) -> int:
        """So many of a ranking are verified whatever their strength, for as long as nothing is found."""
        return 1

    def embedding(self, template: bytes) -> list[float] | None:
        return None
