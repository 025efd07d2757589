"""The login in a stream's address, and the kind of login that its camera asks for."""

import http.client
import re
import socket
import ssl
from contextlib import ExitStack
from urllib.parse import quote, unquote_to_bytes, urlsplit

ESCAPES = "# as %23, / as %2F, ? as %3F, @ as %40 and % as %25"
DEFAULT_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
ASKING_SECONDS = 3
_ENDS_HOST = re.compile(r"[/?#]")
_PLACE = re.compile(r"(\[[^\]/?#@]+\]|[^:/?#@]+)(:[0-9]*)?([/?][^#]*)?(#[^@]*)?")
"""A host, and any of a port, a path and a fragment."""


def with_escaped_login(url: str) -> str:
    """Lets a password be typed as it is. An address that is sound as it stands keeps its meaning."""
    scheme, _, rest = url.partition("://")
    ends = [at.start() for at in re.finditer("@", rest) if _PLACE.fullmatch(rest, at.end())]
    if "@" not in rest or _PLACE.fullmatch(rest) or any(not _ENDS_HOST.search(rest, 0, end) for end in ends):
        return url
    if len(ends) != 1:
        raise ValueError(f"it is not clear where its password ends. In a password, write {ESCAPES}")
    return f"{scheme}://{quote(unquote_to_bytes(rest[: ends[0]]), safe=':')}{rest[ends[0] :]}"


def may_hide_login(url: str) -> bool:
    """As in `rtsp://user:12/34@camera`, which is also a path at port 12 of the host `user`."""
    return re.match(r"\w+://[^/?#]*:[^/?#]*[/?].*@", url) is not None


def needs_other_digest(url: str, ca_file: str) -> bool:
    """FFmpeg answers only the last digest that a camera offers, and only with MD5."""
    try:
        digests = [offer for offer in _offers(url, ca_file) if offer.lower().startswith("digest ")]
    except (OSError, ValueError, http.client.HTTPException):
        return False
    return bool(digests and re.search(r'\balgorithm="?SHA', digests[-1], re.IGNORECASE))


def _offers(url: str, ca_file: str) -> list[str]:
    """It asks without the login, so this is no failed try."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    path = quote(parts._replace(scheme="", netloc="", fragment="").geturl() or "/", safe="%/?&=:@+,;")
    request = (
        f"DESCRIBE {parts.scheme}://{host}{path} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp"
        if parts.scheme.startswith("rtsp")
        else f"GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close"
    )
    with ExitStack() as stack:
        address = parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme]
        link = stack.enter_context(socket.create_connection(address, ASKING_SECONDS))
        if parts.scheme.endswith("s"):
            context = ssl.create_default_context(cafile=ca_file)
            link = stack.enter_context(context.wrap_socket(link, server_hostname=parts.hostname))
        link.sendall(f"{request}\r\n\r\n".encode())
        answer = stack.enter_context(link.makefile("rb"))
        answer.readline(1000)  # the status
        return http.client.parse_headers(answer).get_all("WWW-Authenticate", [])
