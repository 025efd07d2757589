"""A large JSON object, a value at a time. Read whole, it would take over ten times its size in memory."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

LONGEST_VALUE = 12_000_000
"""In characters, together with all that stands outside the list, since the caller may keep that."""
CHUNK = 2**18
LONGEST_NUMBER = 100
SPACE = re.compile(r"[\s\x1a]*")


def members_of(data: bytes, listed: str) -> Iterator[tuple[str | None, Any]]:
    """Names and values. The items of the list named `listed` come singly, with no name. Raises ValueError."""
    text = _Text(data)
    for _ in text.entries("{", "}"):
        if not isinstance(name := text.value(), str):
            raise text.error("Expecting a name")
        text.skip(":")
        if name == listed and text.next() == "[":
            yield name, []
            yield from ((None, text.value()) for _ in text.entries("[", "]"))
        else:
            yield name, text.value(is_kept=True)
    if text.next():
        raise text.error("Extra data")


class _Text:
    def __init__(self, data: bytes) -> None:
        self._file = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data))
        self._decoder, self._held, self._place, self._line = json.JSONDecoder(), "", 0, 1
        self._room = LONGEST_VALUE

    def next(self) -> str:
        """The next character that is no space, or none at the end."""
        while True:
            self._place = found.end() if (found := SPACE.match(self._held, self._place)) else self._place
            if self._place < len(self._held) or not self._read_on():
                return self._held[self._place : self._place + 1]

    def skip(self, mark: str) -> None:
        if self.next() != mark:
            raise self.error(f"Expecting {mark!r}")
        self._place += 1

    def entries(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each, for the caller to read it."""
        self.skip(opening)
        if self.next() != closing:
            yield
            while self.next() != closing:
                self.skip(",")
                yield
        self.skip(closing)

    def value(self, is_kept: bool = False) -> Any:
        self.next()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._held, self._place)
            except json.JSONDecodeError as error:
                may_go_on = error.pos + LONGEST_NUMBER > len(self._held) or "Unterminated" in error.msg
                if not (may_go_on and self._read_on()):
                    self._place = error.pos
                    raise self.error(error.msg) from None
            except RecursionError:
                raise self.error("It is nested too deeply") from None
            else:
                if end + LONGEST_NUMBER < len(self._held) or not self._read_on():
                    self._room -= end - self._place if is_kept else 0
                    self._place = end
                    return value
                del value  # before it is read again

    def error(self, problem: str) -> ValueError:
        line = self._line + self._held.count("\n", 0, self._place)
        return ValueError(f"{problem.removesuffix(' at')}, at line {line}")

    def _read_on(self) -> bool:
        if (length := len(self._held) - self._place) >= self._room:
            raise self.error(f"One feature takes over {LONGEST_VALUE // 10**6} MB, which needs a GeoPackage")
        if more := self._file.read(min(max(CHUNK, length), self._room - length)):
            self._line += self._held.count("\n", 0, self._place)
            self._held, self._place = self._held[self._place :] + more, 0
        return bool(more)
