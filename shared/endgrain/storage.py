"""Files in S3-compatible storage, each under the SHA-256 of its bytes."""

import hashlib
import io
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
    LEAF_MODELS = "leaf-models"


class DamagedObject(EndgrainError):
    """The store answers, but the object is gone or its bytes have changed."""


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class ObjectStore:
    def __init__(self, settings: Settings) -> None:
        url = urlsplit(settings.required("s3_url"))
        self._bucket = settings.s3_bucket
        self._client = Minio(
            endpoint=url.netloc,
            access_key=settings.required("s3_access_key"),
            secret_key=settings.required("s3_secret_key"),
            secure=url.scheme == "https",
            # The client's own pool waits five minutes and retries; callers decide how long to wait.
            http_client=urllib3.PoolManager(timeout=urllib3.Timeout(connect=5, read=60), retries=False),
        )

    def create_bucket(self) -> None:
        with _translated_errors():
            if not self._client.bucket_exists(bucket_name=self._bucket):
                self._client.make_bucket(bucket_name=self._bucket)

    def put(self, shelf: Shelf, data: bytes) -> str:
        sha256 = sha256_of(data)
        with _translated_errors():
            self._client.put_object(
                bucket_name=self._bucket,
                object_name=_key(shelf, sha256),
                data=io.BytesIO(data),
                length=len(data),
            )
        return sha256

    def get(self, shelf: Shelf, sha256: str) -> bytes:
        key = _key(shelf, sha256)
        with (
            _translated_errors(),
            self._client.get_object(bucket_name=self._bucket, object_name=key) as response,
        ):
            data = response.read()
        if sha256_of(data) != sha256:
            raise DamagedObject(f"the stored object {key} no longer has the bytes that were received")
        return data


def _key(shelf: Shelf, sha256: str) -> str:
    return f"{shelf}/{sha256[:2]}/{sha256}"


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code == "NoSuchKey":
            raise DamagedObject(f"the stored object {error.object_name} is missing") from None
        raise ServerUnavailable(f"The object store refuses: {error.code}: {error.message}") from None
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        raise ServerUnavailable(f"The object store is not answering: {error}") from None
