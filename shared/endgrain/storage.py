"""Files in S3-compatible storage, each under the SHA-256 of its bytes."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from endgrain.errors import EndgrainError, ServerUnavailable
from endgrain.settings import Settings


class Shelf(StrEnum):
    ORIGINALS = "originals"
    PATCHES = "patches"
    MODELS = "models"
    LEAF_MODELS = "leaf-models"


class DamagedObject(EndgrainError):
    """The store answers, but the object is gone or its bytes have changed."""


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def s3_client(url: str, access_key: str, secret_key: str) -> Minio:
    return Minio(
        endpoint=urlsplit(url).netloc,
        access_key=access_key,
        secret_key=secret_key,
        secure=url.startswith("https:"),
        # The client's own pool waits five minutes and retries; callers decide how long to wait.
        http_client=urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=5, read=60), retries=False, maxsize=8
        ),
    )


class ObjectStore:
    def __init__(self, settings: Settings) -> None:
        self._bucket = settings.s3_bucket
        self._client = s3_client(*map(settings.required, ("s3_url", "s3_access_key", "s3_secret_key")))

    def create_bucket(self) -> None:
        with translated_errors():
            if not self._client.bucket_exists(bucket_name=self._bucket):
                self._client.make_bucket(bucket_name=self._bucket)

    def check(self) -> None:
        with translated_errors():
            if not self._client.bucket_exists(bucket_name=self._bucket):
                raise ServerUnavailable(f"The object store has no bucket {self._bucket}.")

    def put(self, shelf: Shelf, data: bytes) -> str:
        sha256 = sha256_of(data)
        self.write(key_of(shelf, sha256), data)
        return sha256

    def get(self, shelf: Shelf, sha256: str) -> bytes:
        return self.read(key_of(shelf, sha256))

    def write(self, key: str, data: bytes) -> None:
        with translated_errors():
            self._client.put_object(
                bucket_name=self._bucket, object_name=key, data=io.BytesIO(data), length=len(data)
            )

    def read(self, key: str) -> bytes:
        with (
            translated_errors(),
            self._client.get_object(bucket_name=self._bucket, object_name=key) as response,
        ):
            data = response.read()
        if not key.endswith(sha256_of(data)):
            raise DamagedObject(f"the stored object {key} no longer has the bytes that were received")
        return data

    def listing(self) -> Iterator[str]:
        """Every key in the bucket, in order."""
        with translated_errors():
            for each in self._client.list_objects(bucket_name=self._bucket, recursive=True):
                yield str(each.object_name)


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
        if error.code == "NoSuchKey":
            raise DamagedObject(f"the stored object {error.object_name} is missing") from None
        raise ServerUnavailable(f"The object store refuses: {error.code}: {error.message}") from None
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        raise ServerUnavailable(f"The object store is not answering: {error}") from None
