"""Which face of a photo has its tag and its number."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from sqlalchemy import ColumnElement, FromClause

from endgrain.basics.domain import OFF_CENTRE


class Numbered(Protocol):
    @property
    def number(self) -> int | None: ...

    @property
    def problems(self) -> Sequence[Mapping[str, Any]]: ...


def is_subject(face: Numbered) -> bool:
    """The first, unless the photo is aimed beside it: a log there may have been too blurred to find."""
    return face.number == 0 and not is_off_centre(face.problems)


def is_off_centre(problems: Sequence[Mapping[str, Any]]) -> bool:
    return any(problem["gate"] == OFF_CENTRE for problem in problems)


def subjects_in(faces: FromClause) -> ColumnElement[bool]:
    """`is_subject`, for the table of faces or an alias of it."""
    return (faces.c.number == 0) & ~faces.c.problems.contains([{"gate": OFF_CENTRE}])
