"""Parameters that many routes take."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import Field

from endgrain.custody.answers.search import Cursor, LogFilter
from endgrain.custody.common.paging import LARGEST_ID, PAGE
from endgrain.custody.common.words import Name

LARGEST_PAGE = 1000
LARGEST_UPLOAD = 1_000_000_000
LARGEST_SEARCH = 50_000_000
"""The photo travels to the workers through Redis, which keeps it in memory."""
MOST_FIELDS = 30
"""In an upload, apart from its files. Each may hold 1 MB, in memory."""

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
LogId = Annotated[Name, Path(description="Any id that was ever shown for it")]
Named = Annotated[Name, Query()]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
AfterId = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The `next` of the page before")]
AfterName = Annotated[Name | None, Query(description="The `next` of the page before")]
AfterLog = Annotated[Cursor | None, Query(description="The `next` of the page before")]


class LogQuery(LogFilter):
    after: Cursor | None = Field(None, description="The `next` of the page before")
    limit: int = Field(PAGE, ge=1, le=LARGEST_PAGE)
