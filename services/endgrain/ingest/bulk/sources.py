"""What a path on the command line stands for. Nothing here holds a whole folder in memory."""

import stat
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from endgrain.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto, check_length, read_photo
from endgrain.ingest.files import files_in, is_hidden
from endgrain.ingest.videos import is_video

MOST_UNPACKED_BYTES = 500 * 10**9
MOST_EXPANSION = 1000
"""Deflate cannot do much better, so beyond this the entries overlap."""
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""The others may unpack to any size at once."""
ZIP_FLAG_ENCRYPTED = 1


@dataclass(frozen=True)
class File:
    name: str
    """What results call it."""
    within: PurePosixPath
    """Its path inside the folder or archive."""
    state: object
    """Changes when its bytes do."""
    read: Callable[[], bytes]
    video: Path | None = None


def files_of(given: str) -> Iterator[File]:
    """Names begin with the argument exactly as it was typed, which a Path would tidy."""
    path = Path(given)
    if not given or not path.exists():
        raise EndgrainError(f"There is no file or folder named {given!r}.")
    if path.is_dir():
        for file in files_in(path):
            within = PurePosixPath(file.relative_to(path))
            yield file_at(file, f"{given.removesuffix('/')}/{within}", within)
    elif path.suffix.lower() == ".zip" and path.is_file():
        yield from _members(given)
    else:
        yield file_at(path, given, PurePosixPath(path.name), is_video(given) and path.is_file())


def file_at(path: Path, name: str, within: PurePosixPath, as_video: bool = False) -> File:
    state = None
    with suppress(OSError):  # reading it will say why
        facts = path.stat()
        state = (facts.st_size, facts.st_mtime_ns)
    return File(name, within, state, partial(read_photo, path), path if as_video else None)


def _members(given: str) -> Iterator[File]:
    """Nothing is unpacked to disk, so a member's name can lead nowhere."""
    with _open_archive(given) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        if unpacked > MOST_UNPACKED_BYTES:
            raise EndgrainError(
                f"{given} unpacks to over the limit of {MOST_UNPACKED_BYTES // 10**9} GB. Split it."
            )
        if unpacked > MOST_EXPANSION * Path(given).stat().st_size + 10**9:
            raise EndgrainError(
                f"{given} unpacks to over {MOST_EXPANSION} times its size, as photos never do."
            )
        if any(member.flag_bits & ZIP_FLAG_ENCRYPTED for member in members):
            raise EndgrainError(f"{given} has a password. Unpack it, and send the folder.")
        for member in members:
            within = PurePosixPath(member.filename.replace("\\", "/"))
            is_folder = member.filename.endswith(("/", "\\")) or stat.S_ISDIR(member.external_attr >> 16)
            if not is_folder and not any(is_hidden(part) for part in within.parts if part != ".."):
                state = (member.header_offset, member.file_size, member.CRC)
                yield File(f"{given}/{within}", within, state, partial(_read_member, archive, member))


def _open_archive(given: str) -> zipfile.ZipFile:
    try:
        with suppress(UnicodeDecodeError):
            return zipfile.ZipFile(given, metadata_encoding="utf-8")  # macOS writes it without saying so
        return zipfile.ZipFile(given)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise EndgrainError(f"{given} is not a whole zip archive: {error}.") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_length(member.file_size)
    if member.compress_type not in BOUNDED_METHODS:
        raise UnreadablePhoto("it is packed with an unusual method; unpack the archive, and send the folder")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except Exception as error:  # zipfile and zlib share no error type
        raise UnreadablePhoto(f"it is damaged in the archive: {error}") from None
