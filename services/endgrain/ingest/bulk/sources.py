"""What a path on the command line stands for. Nothing here holds a whole folder in memory."""

import shutil
import stat
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto, check_length, read_photo
from endgrain.ingest.files import files_and_closed_folders, is_hidden
from endgrain.ingest.videos import is_video

MOST_UNPACKED_BYTES = 500 * 10**9
MOST_EXPANSION = 1000
"""Deflate cannot do much better, so beyond this the entries overlap."""
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""The others may unpack to any size at once."""
ZIP_FLAG_ENCRYPTED, ZIP_FLAG_UTF8 = 1, 1 << 11
UNICODE_PATH_FIELD = 0x7075


@dataclass(frozen=True)
class File:
    name: str
    """What results call it."""
    within: PurePosixPath
    """Its path inside the folder or archive."""
    state: object
    """Changes when its bytes do."""
    read: Callable[[], bytes]
    video: Callable[[], AbstractContextManager[BinaryIO]] | None = None
    """Opens it, if it is one."""


def files_of(given: str) -> Iterator[File]:
    """Names begin with the argument exactly as it was typed, which a Path would tidy."""
    path = Path(given)
    if not given or not path.exists():
        raise EndgrainError(f"There is no file or folder named {given!r}.")
    if path.is_dir():
        for file in files_and_closed_folders(path):
            within = PurePosixPath(file.relative_to(path))
            yield file_at(file, f"{given.removesuffix('/')}/{within}", within)
    elif path.suffix.lower() == ".zip" and path.is_file():
        yield from _members(given)
    else:
        yield file_at(path, given, PurePosixPath(path.name))


def file_at(path: Path, name: str, within: PurePosixPath) -> File:
    state, as_video = None, False
    with suppress(OSError):  # reading it will say why
        facts = path.stat()
        if stat.S_ISDIR(facts.st_mode):
            return File(name, within, None, _refuse_folder)
        state, as_video = (facts.st_size, facts.st_mtime_ns), is_video(name) and stat.S_ISREG(facts.st_mode)
    return File(
        name, within, state, partial(read_photo, path), partial(_open_video, path) if as_video else None
    )


def _refuse_folder() -> bytes:
    raise UnreadablePhoto("this folder cannot be opened, so nothing in it was sent")


def _open_video(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UnreadablePhoto(f"the file cannot be read: {error.strerror}") from None


def _members(given: str) -> Iterator[File]:
    """Nothing is unpacked under its own name, so a member's name can lead nowhere."""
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
            within = PurePosixPath(_name_of(member).replace("\\", "/"))
            is_folder = member.filename.endswith(("/", "\\")) or stat.S_ISDIR(member.external_attr >> 16)
            if not is_folder and not any(is_hidden(part) for part in within.parts if part != ".."):
                state = (member.header_offset, member.file_size, member.CRC)
                video = partial(_unpacked, archive, member) if is_video(within.name) else None
                yield File(f"{given}/{within}", within, state, partial(_read_member, archive, member), video)


def _open_archive(given: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(given)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise EndgrainError(f"{given} is not a whole zip archive: {error}.") from None


def _name_of(member: zipfile.ZipInfo) -> str:
    """Windows writes names in its console's code page, and most of its tools add the true one in a field."""
    if member.flag_bits & ZIP_FLAG_UTF8:
        return member.filename
    written, extra = member.orig_filename.encode("cp437"), member.extra
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + length], extra[4 + length :]
        if kind == UNICODE_PATH_FIELD and field[1:5] == struct.pack("<I", zlib.crc32(written)) and field[5:]:
            return field[5:].decode(errors="replace")
    with suppress(UnicodeDecodeError):
        return written.decode()  # macOS writes UTF-8 without saying so
    return written.decode("cp850")  # Western Europe's, which has all the accented letters of the default


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_length(member.file_size)
    with _damage_as_refusal(member), archive.open(member) as file:
        return file.read(member.file_size + 1)


@contextmanager
def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[BinaryIO]:
    """A video must be seekable."""
    with tempfile.TemporaryFile() as copy:
        if shutil.disk_usage(folder := tempfile.gettempdir()).free < member.file_size:
            raise EndgrainError(f"{folder} has no room for {member.filename}. Set TMPDIR, and run it again.")
        with _damage_as_refusal(member), archive.open(member) as file:
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


@contextmanager
def _damage_as_refusal(member: zipfile.ZipInfo) -> Iterator[None]:
    if member.compress_type not in BOUNDED_METHODS:
        raise UnreadablePhoto("it is packed with an unusual method; unpack the archive, and send the folder")
    try:
        yield
    except Exception as error:  # zipfile and zlib share no error type
        raise UnreadablePhoto(f"it is damaged in the archive: {error}") from None
