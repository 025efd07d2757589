"""Routes for displays: how the work stands, and results as they come."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from endgrain.api.guard import Servers, guarded, identify
from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.answers.photo_list import News, feed
from endgrain.custody.common.paging import LARGEST_ID
from endgrain.custody.common.words import Right
from endgrain.custody.linking.settling import reading
from endgrain.monitoring.overview import overview

router = guarded(Right.READ, tags=["Live"])

POLL_SECONDS = 0.3
Position = Annotated[int | None, Query(ge=0, le=LARGEST_ID, description="Left out, it is now")]


@router.get("/status")
def status(backend: Servers) -> dict[str, Any]:
    """Counts, backlog, rate and cameras, as `endgrain status --json` gives them."""
    with backend.database.snapshot() as connection:
        return overview(connection)


@router.get("/feed")
def results(backend: Servers, after: Position = None) -> News:
    """The photos with a new result or verdict since `after`."""
    with reading(backend.database) as connection:
        return feed(connection, after)


@router.get("/feed/stream", response_class=StreamingResponse)
async def result_stream(
    request: Request,
    backend: Servers,
    after: Position = None,
    seconds: Annotated[int, Query(ge=0, le=60, description="How long the stream stays open")] = 60,
    last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST_ID)] = None,
) -> StreamingResponse:
    """The same, as server-sent events. A client reconnects and misses nothing. Revoking ends it."""
    first = await run_in_threadpool(results, backend, after if last_event_id is None else last_event_id)

    async def events(news: News) -> AsyncIterator[str]:
        deadline = time.monotonic() + seconds
        yield "retry: 500\n\n"
        while True:
            yield (
                "".join(f"data: {photo.model_dump_json()}\n\n" for photo in news.items)
                + f"id: {news.next}\n\n"
            )
            if time.monotonic() >= deadline:
                return
            await asyncio.sleep(POLL_SECONDS)
            try:
                news = await run_in_threadpool(results, backend, news.next)
                if await run_in_threadpool(identify, request) is None:
                    return
            except ServerUnavailable:  # the client is told why when it reconnects
                return

    return StreamingResponse(
        events(first), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )
