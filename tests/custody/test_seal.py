import io
import zipfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from endgrain.custody.proof.dossier.label import label_of
from endgrain.custody.proof.dossier.seal import BrokenSeal, blank_seal, public_hex, sign, signer_of


def sealed(key) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("report.html", "evidence")
        archive.comment = blank_seal(key)
    sign(file, key)
    return file.getvalue()


def test_no_byte_can_be_changed_dropped_or_added():
    key = Ed25519PrivateKey.from_private_bytes(bytes(32))
    data = sealed(key)
    assert signer_of(io.BytesIO(data), public_hex(key).upper()) == public_hex(key)
    assert zipfile.ZipFile(io.BytesIO(data)).read("report.html") == b"evidence"
    for place in range(len(data)):
        before, after = data[:place], data[place + 1 :]
        for middle in (
            bytes([data[place] ^ 1]),
            bytes([data[place] ^ 32]),
            b"",
            b"0" + data[place : place + 1],
        ):
            with pytest.raises(BrokenSeal):
                signer_of(io.BytesIO(before + middle + after))


@pytest.mark.parametrize(
    ("release", "key"),
    [
        ("0.1.0", "89f55d0f10e415a1bb480de11d6ce3209bf7b03ef175086d316479c8946a9a2e"),
        ("0.2.0", "653468eefb412e9bf399ec041e4efa9a1b41b750a588820ef459baea3d0a7a1d"),
    ],
)
def test_a_dossier_from_an_earlier_release_still_verifies(release, key):
    with (Path(__file__).parent / f"kept_dossiers/{release}.zip").open("rb") as kept:
        assert signer_of(kept, key) == key and label_of(kept) is None


def test_a_forger_who_signs_anew_shows_by_the_key():
    ours, theirs = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    with pytest.raises(BrokenSeal, match="another key"):
        signer_of(io.BytesIO(sealed(theirs)), public_hex(ours))
