"""Cameras behind TLS, on loopback."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.video import video_frames


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=camera")
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "camera.pem").write_bytes(made.public_bytes(pem) + secret)
    return tmp_path / "camera.pem"


@pytest.mark.parametrize(("scheme", "request_word"), [("https", b"GET"), ("rtsps", b"OPTIONS")])
@pytest.mark.parametrize("trusted_by", ["the system", "the camera file", "no one"])
def test_a_camera_is_asked_only_if_its_certificate_is_trusted(
    certificate, monkeypatch, scheme, request_word, trusted_by
):
    def listen():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as client:
            return client.recv(4096).partition(b" ")[0]

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    if trusted_by == "the system":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        heard, url = pool.submit(listen), f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/line"
        with pytest.raises(UnreadablePhoto):
            next(video_frames(url, certificate if trusted_by == "the camera file" else None))
    assert (heard.result() == request_word) == (trusted_by != "no one")
