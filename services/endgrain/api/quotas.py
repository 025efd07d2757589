"""How much a token and its organisation may ask and send. Each API process counts by itself."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

from fastapi import HTTPException, Request
from starlette.types import Message

from endgrain.access.tokens import Token
from endgrain.basics.domain import HOST
from endgrain.basics.text import N_, _
from endgrain.custody.common.words import Role

MINUTE, DAY = 60, 86_400
ORGANISATION_TIMES, HOST_TIMES = 2, 20
"""An organisation may use so many times a token's quota, and the host so many times another's."""


class Quota(NamedTuple):
    most: int
    seconds: int
    wording: str


REQUESTS = Quota(3000, MINUTE, N_("%(most)s requests a minute"))
BYTES = Quota(50 * 10**9, DAY, N_("%(most)s bytes of uploads a day"))
HASHES = Quota(100_000, DAY, N_("%(most)s announced photos a day"))


@dataclass
class Window:
    ends_at: float
    used: int = 0


class Quotas:
    def __init__(self, factor: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._factor, self._clock, self._lock = factor, clock, Lock()
        self._windows: dict[tuple[Quota, int | str], Window] = {}

    def spend(self, caller: Token, quota: Quota, amount: int) -> None:
        """Raises 429 and spends nothing, so that one runaway token leaves its colleagues their share."""
        most = round(quota.most * self._factor * (HOST_TIMES if caller.organisation == HOST else 1))
        holders: list[tuple[int | str, int, str]] = [(caller.id, most, N_("You may send %(quota)s."))]
        if caller.role is not Role.CAMERA:  # nothing that others send may stop the line
            whose = N_("Your organisation may send %(quota)s.")
            holders.append((caller.organisation, ORGANISATION_TIMES * most, whose))
        with self._lock:
            now = self._clock()
            windows = [self._window(quota, holder, now) for holder, *_rest in holders]
            for window, (_holder, limit, whose) in zip(windows, holders, strict=True):
                if window.used + amount > limit:
                    said = _(whose) % {"quota": _(quota.wording) % {"most": f"{limit:,}"}}
                    raise too_many(said, window.ends_at - now)
            for window in windows:
                window.used += amount

    def metered(self, request: Request, caller: Token) -> Request:
        """The same request, whose body counts as it comes, since its length need not be stated."""

        async def receive() -> Message:
            message = await request.receive()
            self.spend(caller, BYTES, len(message.get("body", b"")))
            return message

        return Request(request.scope, receive)

    def _window(self, quota: Quota, holder: int | str, now: float) -> Window:
        window = self._windows.get((quota, holder))
        if window is None or window.ends_at <= now:
            window = self._windows[quota, holder] = Window(now + quota.seconds)
        return window


def quotas_of(request: Request) -> Quotas:
    quotas: Quotas = request.app.state.quotas
    return quotas


def too_many(why: str, seconds: float) -> HTTPException:
    wait = math.ceil(seconds)
    advice = _("Nothing was saved. Try again in %(seconds)s seconds.") % {"seconds": wait}
    return HTTPException(429, f"{why} {advice}", headers={"Retry-After": str(wait)})
