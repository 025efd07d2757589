"""Reading a Redis URL. redis-py and kombu each take its options in a way of their own."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from redis.connection import parse_url

from endgrain.basics.errors import EndgrainError

ADDRESS = {"host", "port", "db", "username", "password", "connection_class"}
TRANSPORT = {
    *("socket_timeout", "socket_connect_timeout", "socket_keepalive"),
    *("retry_on_timeout", "health_check_interval", "client_name"),
}
TLS = {"ssl_cert_reqs", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_check_hostname"}


@dataclass(frozen=True)
class RedisAddress:
    url: str
    """Without options."""
    transport: dict[str, Any]
    tls: dict[str, Any]
    """Empty unless the URL asks for TLS."""


def read_redis_url(url: str) -> RedisAddress:
    """Errors never quote the URL, which may hold a password."""
    try:
        parts, given = urlsplit(url), dict(parse_url(url))  # type: ignore[no-untyped-call]
    except ValueError:
        raise EndgrainError("ENDGRAIN_REDIS_URL has a port or an option that cannot be read.") from None
    uses_tls = parts.scheme == "rediss"
    known = TRANSPORT | (TLS if uses_tls else set())
    if unknown := given.keys() - ADDRESS - known:
        raise EndgrainError(
            f"ENDGRAIN_REDIS_URL has the option {min(unknown)}. It takes db, {', '.join(sorted(known))}."
        )
    if parts.path.strip("/") and "db" not in given:
        raise EndgrainError("ENDGRAIN_REDIS_URL must end with a database number, such as /0.")
    login = ":".join(quote(given.get(name, ""), safe="") for name in ("username", "password"))
    host = parts.netloc.rpartition("@")[2]
    tls = {name: given[name] for name in TLS & given.keys()}
    # Left alone, kombu accepts any certificate.
    tls["ssl_cert_reqs"] = tls.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if tls["ssl_cert_reqs"] not in ("none", "optional", "required"):
        raise EndgrainError("In ENDGRAIN_REDIS_URL, ssl_cert_reqs must be none, optional or required.")
    return RedisAddress(
        f"{parts.scheme}://{'' if login == ':' else f'{login}@'}{host}/{given.get('db', 0)}",
        {name: given[name] for name in TRANSPORT & given.keys()},
        tls if uses_tls else {},
    )
