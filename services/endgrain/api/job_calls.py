"""A call of a route's function, its answer and its errors, as they pass through Postgres."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib import import_module
from typing import IO, Any, BinaryIO, cast, get_type_hints

from fastapi import HTTPException, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from endgrain.api.downloads import Download
from endgrain.basics.errors import DiskFull, EndgrainError, ServerRefuses, ServerUnavailable
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound, Outdated
from endgrain.db.actors import Actor
from endgrain.queues.api_jobs import PART_BYTES
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject

Function = Callable[..., Any]

FUNCTIONS: dict[str, Function] = {}
"""The only ones that a job can name. Each is added when its module is imported."""
ERRORS = {
    kind.__name__: kind
    for kind in (
        *(NotFound, Forbidden, Outdated, Conflict, DamagedObject),
        *(ServerRefuses, DiskFull, ServerUnavailable, EndgrainError),
    )
}
"""Each before those that it is a kind of."""
JSON = {"content-type": "application/json"}
LOST = "The job's files were lost when Postgres stopped."


def name_of(function: Function) -> str:
    return f"{function.__module__}:{function.__name__}"


@cache
def types_of(function: Function) -> dict[str, Any]:
    return get_type_hints(function)


@cache
def adapter(function: Function, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(types_of(function)[name])


@dataclass(frozen=True)
class Call:
    function: str
    actor: Actor
    languages: str
    """As in `Accept-Language`."""
    arguments: dict[str, Any]

    @classmethod
    def of(cls, function: Function, given: Mapping[str, Any], actor: Actor, languages: str) -> "Call":
        """An upload travels apart, and only its name is here."""
        types = types_of(function)
        arguments = {
            name: value.filename
            if types[name] is UploadFile
            else adapter(function, name).dump_python(value, exclude_unset=True)
            for name, value in given.items()
            if types[name] is not Backend
        }
        return cls(name_of(function), actor, languages, arguments)

    def packed(self) -> bytes:
        return json.dumps(asdict(self), default=str).encode()

    @classmethod
    def unpacked(cls, packed: bytes) -> "Call":
        fields = json.loads(packed)
        return cls(**fields | {"actor": TypeAdapter(Actor).validate_python(fields["actor"])})

    def make(self, backend: Backend, upload: IO[bytes]) -> tuple[dict[str, str], Iterable[bytes]]:
        """Gives the answer's headers and its body."""
        if self.function.startswith(("endgrain.api.", "endgrain.console.")):
            import_module(self.function.partition(":")[0])
        function = FUNCTIONS[self.function]
        types = types_of(function)
        given = {
            name: UploadFile(cast(BinaryIO, upload), filename=value)
            if types[name] is UploadFile
            else adapter(function, name).validate_python(value)
            for name, value in self.arguments.items()
        }
        answer = function(backend=backend.acting_as(self.actor), **given)
        if isinstance(answer, Download):
            return dict(answer.headers), answer.chunks
        body = adapter(function, "return").dump_json(answer, by_alias=True)
        return JSON, (body[start : start + PART_BYTES] for start in range(0, len(body), PART_BYTES))


def error_as_answer(error: Exception) -> dict[str, Any]:
    """Its `error` is None for a fault of our own."""
    if isinstance(error, ValidationError):
        return {"error": ValidationError.__name__, "faults": error.errors(include_input=False)}
    kind = next((name for name, kind in ERRORS.items() if isinstance(error, kind)), None)
    return {"error": kind, "text": str(error) if kind else "The server has a fault. Its journal says more."}


def error_in(answer: Mapping[str, Any]) -> Exception:
    """As the function raised it, so that the same handler answers."""
    if answer["error"] == ValidationError.__name__:
        return RequestValidationError(answer["faults"])
    return ERRORS[answer["error"]](answer["text"]) if answer["error"] else HTTPException(500, answer["text"])
