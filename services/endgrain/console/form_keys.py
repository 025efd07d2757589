"""Lets a form that was filled in during one session be sent in the next."""

from typing import Annotated

from fastapi import Query, Request

from endgrain.api.guard import guarded, signed
from endgrain.custody.common.words import Right

router = guarded(Right.READ)


@router.get("/api/form-key")
def renewed(request: Request, of: Annotated[str, Query(pattern=r"^[0-9]{1,18}_[0-9a-f]{16}$")]) -> str:
    """It keeps the key's place in the history, so a stale form stays stale. Only this site can read it."""
    return signed(request, of)
