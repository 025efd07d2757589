"""XML from outside, a piece at a time, so that memory does not grow with the file."""

from collections.abc import Collection, Iterator
from typing import IO, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from endgrain.basics.errors import EndgrainError

CHUNK_BYTES = 2**16
MOST_BYTES = 500_000_000
MOST_ELEMENTS = 12_000_000
LONGEST_PIECE_BYTES = 4_000_000
MOST_NAMES = 10_000
DEEPEST = 100


class Markup:
    """Reads the XML parts of one file, and holds them together to the limits."""

    def __init__(self, name: str) -> None:
        self._name, self._bytes, self._elements = name, 0, 0

    def pieces(self, part: IO[bytes], whole: Collection[str] = ()) -> Iterator[tuple[int, Element]]:
        """Each with its depth. Those named in `whole` have their contents, and others only their attributes.

        Tags lose their prefixes. Raises ValueError.
        """
        parser = _Parser(whole)
        is_last, fed, counted = False, 0, 0
        while not is_last:
            is_last = not (chunk := part.read(CHUNK_BYTES))
            parser.feed(chunk, is_last)
            fed, self._bytes = fed + len(chunk), self._bytes + len(chunk)
            self._elements, counted = self._elements + parser.count - counted, parser.count
            if self._bytes > MOST_BYTES:
                raise EndgrainError(f"{self._name} unpacks to over {MOST_BYTES // 10**6} MB. Split it.")
            if self._elements > MOST_ELEMENTS:
                raise EndgrainError(f"{self._name} has over {MOST_ELEMENTS:,} XML elements. Split it.")
            if fed - parser.piece_start > LONGEST_PIECE_BYTES:
                raise ValueError(f"one of its XML elements takes over {LONGEST_PIECE_BYTES // 10**6} MB")
            yield from parser.found
            parser.found.clear()


class _Parser:
    def __init__(self, whole: Collection[str]) -> None:
        self.found: list[tuple[int, Element]] = []
        self.count = self.piece_start = 0
        self._whole, self._depth, self._piece_depth = whole, 0, 0
        self._piece: TreeBuilder | None = None
        self._names: dict[str, str] = {}
        self._expat = expat.ParserCreate(intern=self._names)
        self._expat.buffer_text = True
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes, is_last: bool) -> None:
        try:
            self._expat.Parse(chunk, is_last)
        except (expat.ExpatError, LookupError) as error:
            raise ValueError(str(error)) from None
        if len(self._names) > MOST_NAMES:
            raise ValueError(f"its XML has over {MOST_NAMES:,} different names")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if self._piece is None:
            self.piece_start = self._expat.CurrentByteIndex
            if tag in self._whole:
                self._piece, self._piece_depth = TreeBuilder(), self._depth
                self._expat.CharacterDataHandler = self._piece.data
            else:
                self.found.append((self._depth, Element(tag, attributes)))
        if self._piece is not None:
            self._piece.start(tag, attributes)
        self.count += 1
        self._depth += 1
        if self._depth > DEEPEST:
            raise ValueError(f"its XML is nested over {DEEPEST} deep")

    def _end(self, name: str) -> None:
        self._depth -= 1
        if self._piece is not None:
            element = self._piece.end(name.rpartition(":")[2])
            if self._depth == self._piece_depth:
                self.found.append((self._depth, element))
                self._piece = self._expat.CharacterDataHandler = None
                self.piece_start = self._expat.CurrentByteIndex

    def _refuse_doctype(self, *_: object) -> NoReturn:
        """Its entities could name other files, or grow without bound."""
        raise ValueError("it has a DTD, which is not allowed")
