"""ZIP files from outside, which may unpack to far more than their size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from endgrain.basics.errors import EndgrainError

ZIP = b"PK\x03\x04"
MEMBER = b"PK\x01\x02"
MOST_MEMBERS = 10_000
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""The others may unpack to any size at once."""


@contextmanager
def opened_archive(data: bytes, name: str, what: str) -> Iterator[zipfile.ZipFile]:
    """`what` it should be, such as `a workbook`. Damage that shows while it is read is reported too."""
    if data.count(MEMBER) > MOST_MEMBERS:
        raise EndgrainError(f"{name} holds over {MOST_MEMBERS:,} files.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(member.compress_type not in BOUNDED_METHODS for member in archive.infolist()):
                raise ValueError("it is packed with an unusual method")
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
        OSError,
        ValueError,
        LookupError,
    ) as error:
        raise EndgrainError(f"{name} is not {what} that can be read: {str(error)[:200]}.") from None
