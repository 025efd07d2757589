"""Files in S3-compatible storage, each under the SHA-256 of its bytes."""

import hashlib
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from endgrain.basics.errors import EndgrainError, ServerRefuses, ServerUnavailable
from endgrain.running.disks import flush
from endgrain.running.settings import Settings

CHUNK_BYTES = 1 << 20
BUSY = ("SlowDown", "ServiceUnavailable", "RequestTimeout", "TooManyRequests")
"""Answers that say nothing of the object."""
REFUSALS = ("AccessDenied", "EntityTooLarge", "InvalidArgument", "InvalidRequest", "NotImplemented")
"""Answers to a write that only a change of the store's rules would end."""
NEVER_STORED = "originals/never-stored"
WRITING_CHECK = "writing-check"
BLOCKS = "blocks/"
"""The matchers' cache, which no record names and no backup holds."""
PART_BYTES = 32 << 20
TRASH = Path(".minio.sys/tmp/.trash")


class Shelf(StrEnum):
    ORIGINALS = "originals"
    PATCHES = "patches"
    MODELS = "models"
    LEAF_MODELS = "leaf-models"


class DamagedObject(EndgrainError):
    """The store answers, but the object is gone, unreadable or changed."""


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def s3_client(url: str, access_key: str, secret_key: str, region: str | None = None) -> Minio:
    return Minio(
        endpoint=urlsplit(url).netloc,
        access_key=access_key,
        secret_key=secret_key,
        secure=url.startswith("https:"),
        region=region,
        # The client's own pool waits five minutes and retries; callers decide how long to wait.
        # The one retry is for a kept connection that the store has just closed.
        http_client=urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=5, read=30),
            retries=urllib3.Retry(
                connect=0, read=1, other=0, redirect=False, respect_retry_after_header=False
            ),
            maxsize=8,
        ),
    )


class ObjectStore:
    def __init__(self, settings: Settings) -> None:
        self._bucket, self._folder = settings.s3_bucket, settings.s3_folder
        url, access_key, secret_key = map(settings.required, ("s3_url", "s3_access_key", "s3_secret_key"))
        self._client = s3_client(url, access_key, secret_key, settings.s3_region)

    def create_bucket(self) -> None:
        with translated_errors():
            if not self._client.bucket_exists(bucket_name=self._bucket):
                self._client.make_bucket(bucket_name=self._bucket)

    def check(self) -> None:
        """A store that can say that an object is not there knows us, has the bucket, and reads its disk."""
        with translated_errors(), suppress(DamagedObject), _missing_as_damage():
            self._client.get_object(bucket_name=self._bucket, object_name=NEVER_STORED).close()

    def check_writing(self) -> None:
        """On every shelf, since a policy may close some of them."""
        for shelf in Shelf:
            self.write(f"{shelf}/{WRITING_CHECK}", b"")

    def put(self, shelf: Shelf, data: bytes) -> str:
        sha256 = sha256_of(data)
        self.write(key_of(shelf, sha256), data)
        return sha256

    def get(self, shelf: Shelf, sha256: str) -> bytes:
        return self.read(key_of(shelf, sha256))

    def write(self, key: str, data: bytes) -> None:
        """Once it returns, the object would survive a power cut."""
        with translated_errors():
            try:
                self._client.put_object(
                    bucket_name=self._bucket,
                    object_name=key,
                    data=io.BytesIO(data),
                    length=len(data),
                    # In one piece. No erasure would find the parts of an upload that was cut short.
                    part_size=max(len(data), PART_BYTES),
                )
            except S3Error as error:
                if error.code not in REFUSALS:
                    raise
                self.check()
                raise ServerRefuses(f"The object store refuses to write {key}: {error.code}.") from None
        if self._folder is not None:
            _flush_object(self._folder, f"{self._bucket}/{key}")

    def remove(self, key: str) -> None:
        """Where the store's folder is known, no file of it is left, and a power cut brings none back."""
        with translated_errors():
            self._client.remove_object(bucket_name=self._bucket, object_name=key)
        if self._folder is not None:
            _finish_removal(self._folder, f"{self._bucket}/{key}")

    def age_of(self, key: str) -> timedelta | None:
        """Since it was last written, or None if it is not there."""
        with translated_errors(), suppress(DamagedObject), _missing_as_damage():
            written = self._client.stat_object(bucket_name=self._bucket, object_name=key).last_modified
            return datetime.now(UTC) - written if written else timedelta()
        return None

    def read(self, key: str) -> bytes:
        file = io.BytesIO()
        self.copy(key, file)
        return file.getvalue()

    def copy(self, key: str, file: IO[bytes]) -> None:
        """Into an empty file. Raises `DamagedObject` if the store is well and this object is not."""
        with translated_errors(), _missing_as_damage():
            try:
                digest = self._download(key, file)
            except (S3Error, urllib3.exceptions.ProtocolError) as first:
                if isinstance(first, S3Error) and first.code in (*BUSY, "NoSuchKey"):
                    raise
                digest = self._download_again(key, file)
        if not key.endswith(digest):
            raise DamagedObject(f"the stored object {key} no longer has the bytes that were received")

    def listing(self, prefix: str = "") -> Iterator[str]:
        """Every key in the bucket, in order. Those of `BLOCKS` come only when they are asked for."""
        with translated_errors():
            for each in self._client.list_objects(bucket_name=self._bucket, prefix=prefix, recursive=True):
                key = str(each.object_name)
                if not key.endswith(f"/{WRITING_CHECK}") and (prefix or not key.startswith(BLOCKS)):
                    yield key

    def write_file(self, key: str, path: Path) -> None:
        """For a large file, which a power cut may lose."""
        with translated_errors():
            self._client.fput_object(
                bucket_name=self._bucket, object_name=key, file_path=str(path), part_size=PART_BYTES
            )

    def _download(self, key: str, file: IO[bytes]) -> str:
        digest = hashlib.sha256()
        with self._client.get_object(bucket_name=self._bucket, object_name=key) as response:
            self._admit(int(response.headers.get("Content-Length", 0)))
            while chunk := response.read(CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
        return digest.hexdigest()

    def _admit(self, byte_count: int) -> None:
        """For a subclass that must not read every size."""

    def _download_again(self, key: str, file: IO[bytes]) -> str:
        """MinIO answers for a rotten object as it does for a lost disk, or breaks off halfway."""
        self.check()
        file.seek(0)
        file.truncate()
        try:
            return self._download(key, file)
        except (S3Error, urllib3.exceptions.ProtocolError) as error:
            if isinstance(error, S3Error) and error.code in BUSY:
                raise
            self.check()
            cause = error.code if isinstance(error, S3Error) else "it breaks off"
            raise DamagedObject(f"the stored object {key} cannot be read: {cause}") from None


def _flush_object(root: Path, name: str) -> None:
    """MinIO renames an object into place and answers, without flushing the folders that name it."""
    with _flushing():
        for folder, _, files in os.walk(root / name, topdown=False):
            with suppress(FileNotFoundError):  # the same bytes are being stored again
                for path in (*(Path(folder, file) for file in files), Path(folder)):
                    flush(path)
        for parent in Path(name).parents:
            flush(root / parent)


def _finish_removal(root: Path, name: str) -> None:
    """MinIO only renames the object into its trash, and flushes nothing."""
    for thrown_away in (root / TRASH).glob("*"):
        with suppress(OSError):  # MinIO empties it too
            shutil.rmtree(thrown_away) if thrown_away.is_dir() else thrown_away.unlink()
    with _flushing():
        for parent in (*Path(name).parents, TRASH):
            with suppress(FileNotFoundError):  # MinIO removes a folder that it has emptied
                flush(root / parent)


@contextmanager
def _flushing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ServerUnavailable(f"The object store's folder cannot be flushed: {error}") from None


def key_of(shelf: Shelf, sha256: str) -> str:
    return f"{shelf}/{sha256[:2]}/{sha256}"


def is_key(key: str) -> bool:
    """Whether endgrain could have stored it."""
    return re.fullmatch(r"[\w-]+/[0-9a-f]{2}/[0-9a-f]{64}", key) is not None


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        raise ServerUnavailable(f"The object store refuses: {error.code}: {error.message}") from None
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        raise ServerUnavailable(f"The object store is not answering: {error}") from None


@contextmanager
def _missing_as_damage() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code == "NoSuchKey":
            raise DamagedObject(f"the stored object {error.object_name} is missing") from None
        raise
