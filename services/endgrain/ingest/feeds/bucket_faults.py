"""What a camera's bucket answers when it cannot be listed, as advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from minio.error import MinioException, S3Error
from urllib3.exceptions import HTTPError

from endgrain.basics.errors import EndgrainError, LastingProblem, LoginRefused

WRONG_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch")
ADVICE = {
    "AccessDenied": "Its keys may not list the bucket. Allow that, or give others in cameras.toml.",
    "NoSuchBucket": "Its bucket does not exist. Make it, or correct its name in cameras.toml.",
    "AuthorizationHeaderMalformed": "Its bucket is in another region. Correct region in cameras.toml.",
    "RequestTimeTooSkewed": "Its bucket's clock and this machine's differ too much. Set them right.",
}


@contextmanager
def listing_faults() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code in WRONG_KEYS:
            raise LoginRefused(
                "Its bucket refuses the keys. Correct access_key and secret_key in cameras.toml."
            ) from None
        if error.code in ADVICE:
            raise LastingProblem(ADVICE[error.code]) from None
        raise EndgrainError(f"Its bucket cannot be listed: {error.code}: {error.message}") from None
    except (MinioException, HTTPError):
        raise EndgrainError(
            "Its bucket does not answer. Check that server, its certificate, and its url in cameras.toml."
        ) from None
