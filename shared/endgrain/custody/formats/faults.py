"""Saying where a file is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from endgrain.basics.errors import EndgrainError


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        shown = f" {first['input'][:60]!r}" if isinstance(first["input"], str) else ""
        cause = "it is empty" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), None)
        raise EndgrainError(f"{place}: {f'{field}{shown}: ' if field else ''}{cause}.") from None
    except ValueError as error:
        raise EndgrainError(f"{place}: {error}{'' if str(error).endswith('?') else '.'}") from None
