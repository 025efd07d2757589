"""Signing a dossier and checking one. This needs no server.

The ZIP's comment ends with the signer's public key and an Ed25519 signature. What is signed is the SHA-256
of every byte before the signature, headers included, so no byte of the file can change unnoticed.
"""

import hashlib
import os
import re
from typing import IO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from endgrain.basics.errors import EndgrainError

SIGNATURE_DIGITS, CHUNK = 128, 1 << 20
SEAL = re.compile(rb"endgrain-dossier-1 ([0-9a-f]{64}) ([0-9a-f]{128})")
SEAL_LENGTH = len("endgrain-dossier-1 ") + 64 + 1 + SIGNATURE_DIGITS


class BrokenSeal(EndgrainError):
    pass


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def blank_seal(key: Ed25519PrivateKey) -> bytes:
    """The ZIP's comment, with room for the signature."""
    return f"endgrain-dossier-1 {public_hex(key)} {'0' * SIGNATURE_DIGITS}".encode()


def sign(file: IO[bytes], key: Ed25519PrivateKey) -> None:
    digest = _digest(file)
    file.seek(-SIGNATURE_DIGITS, os.SEEK_END)
    file.write(key.sign(digest).hex().encode())
    file.flush()


def signer_of(file: IO[bytes], expected: str | None = None) -> str:
    """The public key that signed this very file."""
    file.seek(max(file.seek(0, os.SEEK_END) - SEAL_LENGTH, 0))
    seal = SEAL.fullmatch(file.read())
    if seal is None:
        raise BrokenSeal("It is not a dossier, or it was cut short, packed anew or changed at its end.")
    key, signature = seal[1].decode(), seal[2].decode()
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(bytes.fromhex(signature), _digest(file))
    except InvalidSignature:
        raise BrokenSeal("The dossier has been changed since it was signed.") from None
    if expected is not None and expected.strip().lower() != key:
        raise BrokenSeal(f"The dossier was signed by another key: {key}.")
    return key


def _digest(file: IO[bytes]) -> bytes:
    digest, remaining = hashlib.sha256(), file.seek(0, os.SEEK_END) - SIGNATURE_DIGITS
    file.seek(0)
    while chunk := file.read(min(CHUNK, remaining)):
        digest.update(chunk)
        remaining -= len(chunk)
    return digest.digest()
