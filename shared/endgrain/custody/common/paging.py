"""Pages that start from a cursor, so that a late page costs no more than the first."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel

Item = TypeVar("Item")
Source = TypeVar("Source")

PAGE = 50
LARGEST_ID = 2**63 - 1


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass it as `after` for the following page."""


def page_of(
    rows: Sequence[Source], limit: int, cursor: Callable[[Source], object], item: Callable[[Source], Item]
) -> Page[Item]:
    """`rows` were fetched with a limit of one more, to learn whether another page follows."""
    following = str(cursor(rows[limit - 1])) if len(rows) > limit else None
    return Page(items=[item(row) for row in rows[:limit]], next=following)


def pages(fetch: Callable[[str | None], Page[Item]]) -> Iterator[list[Item]]:
    page = fetch(None)
    yield page.items
    while page.next is not None:
        page = fetch(page.next)
        yield page.items


def every(fetch: Callable[[str | None], Page[Item]]) -> Iterator[Item]:
    for items in pages(fetch):
        yield from items
