"""Where a camera leaves its files. Both kinds are listed, since shares and buckets lose their events."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from endgrain.basics.errors import EndgrainError
from endgrain.ingest.camera_file import Bucket, Camera
from endgrain.ingest.feeds.bucket_faults import listing_faults
from endgrain.ingest.files import files_in
from endgrain.servers.storage import s3_client, translated_errors


class FoundFile(NamedTuple):
    """One state of a file. Overwriting it makes another."""

    name: str
    size: int
    modified: float
    mark: str = ""


class WatchedPlace(Protocol):
    def entries(self) -> Iterator[FoundFile]:
        """Gives all that it can before it raises an error."""

    def now(self, name: str) -> FoundFile | None: ...
    def open(self, name: str) -> AbstractContextManager[BinaryIO]: ...
    def has_holes(self, file: BinaryIO) -> bool:
        """Whether parts of an open file have never been written."""

    def remove(self, name: str) -> None: ...


def place_of(camera: Camera) -> WatchedPlace | None:
    if camera.bucket is not None:
        return BucketPrefix(camera.bucket)
    path = camera.folder or camera.video
    return None if path is None else Folder(path)


class Folder:
    """Or a single file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def _root(self) -> Path:
        return self._path if self._path.is_dir() else self._path.parent

    def entries(self) -> Iterator[FoundFile]:
        if not self._path.exists():
            raise EndgrainError(f"{self._path} is not there. Is its share mounted?")
        root, errors = self._root, list[OSError]()
        # Whoever may write to the share must not reach this machine's other files through a link.
        for path in files_in(self._path, follow_links=False, errors=errors):
            if entry := self._entry(path, str(path.relative_to(root))):
                yield entry
        if errors:
            raise errors[0]

    def now(self, name: str) -> FoundFile | None:
        return self._entry(self._root / name, name)

    def open(self, name: str) -> BinaryIO:
        return (self._root / name).open("rb")

    def has_holes(self, file: BinaryIO) -> bool:
        descriptor = file.fileno()
        try:
            return os.lseek(descriptor, 0, os.SEEK_HOLE) < os.fstat(descriptor).st_size
        except OSError:  # it has just been emptied, or its file system cannot tell
            return False
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    @staticmethod
    def _entry(path: Path, name: str) -> FoundFile | None:
        with suppress(FileNotFoundError):
            if stat.S_ISREG((facts := path.stat()).st_mode):
                return FoundFile(name, facts.st_size, facts.st_mtime)
        return None


class BucketPrefix:
    def __init__(self, bucket: Bucket) -> None:
        self._name, self._prefix = bucket.name, bucket.prefix
        self._client = s3_client(bucket.url, bucket.access_key, bucket.secret_key, bucket.region)

    def entries(self) -> Iterator[FoundFile]:
        return self._listing(self._prefix)

    def now(self, name: str) -> FoundFile | None:
        return next((entry for entry in self._listing(name) if entry.name == name), None)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.TemporaryFile() as copy:  # a video must be seekable
            with (
                translated_errors(),
                self._client.get_object(bucket_name=self._name, object_name=name) as response,
            ):
                shutil.copyfileobj(response, copy)
            copy.seek(0)
            yield copy

    def has_holes(self, file: BinaryIO) -> bool:
        return False

    def remove(self, name: str) -> None:
        with translated_errors():
            self._client.remove_object(bucket_name=self._name, object_name=name)

    def _listing(self, prefix: str) -> Iterator[FoundFile]:
        with listing_faults():
            for each in self._client.list_objects(bucket_name=self._name, prefix=prefix, recursive=True):
                if each.object_name and each.last_modified:
                    yield FoundFile(
                        each.object_name, each.size or 0, each.last_modified.timestamp(), each.etag or ""
                    )
