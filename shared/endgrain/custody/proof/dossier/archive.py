"""Writing files into a signed ZIP, one at a time."""

import hashlib
import zipfile
from collections.abc import Iterable
from typing import IO

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from endgrain.custody.proof.dossier.seal import blank_seal, sign

File = tuple[str, bytes]
TEXTS = (".json", ".geojson", ".html", ".txt")


def sum_line(path: str, data: bytes) -> str:
    """As sha256sum writes it."""
    return f"{hashlib.sha256(data).hexdigest()}  {path}\n"


def write_signed(out: IO[bytes], key: Ed25519PrivateKey, files: Iterable[File]) -> None:
    """`out` is an empty file that can also be read."""
    sums = []
    with zipfile.ZipFile(out, "w") as archive:
        for path, data in files:
            archive.writestr(path, data, zipfile.ZIP_DEFLATED if path.endswith(TEXTS) else zipfile.ZIP_STORED)
            sums.append(sum_line(path, data))
        # These let an unpacked dossier be checked with sha256sum and openssl alone.
        archive.writestr("SHA256SUMS", listing := "".join(sums).encode())
        archive.writestr("SHA256SUMS.sig", key.sign(listing))
        archive.writestr(
            "signer.pem", key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        )
        archive.comment = blank_seal(key)
    sign(out, key)
