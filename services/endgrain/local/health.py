"""Whether a service is ready. Used at start-up, and as the containers' health check."""

import socket

import urllib3

from endgrain.backend import Backend
from endgrain.errors import ServerUnavailable


def node_name(service_name: str) -> str:
    """What Celery and Flower call a worker."""
    return f"{service_name}@{socket.gethostname()}"


def check(backend: Backend, kind: str, name: str) -> None:
    """Raises `ServerUnavailable` unless the service is ready."""
    if kind == "ingest":
        backend.prepare()
        if backend.settings.metrics_url is not None:
            answers(backend.settings.metrics_url)
    elif kind == "api":
        answers(f"{backend.settings.api_url}/api/health")
    elif kind == "flower":
        answers(f"{backend.settings.flower_url}/healthcheck")
    else:
        backend.broker.ping_worker(node_name(name))


def answers(url: str) -> None:
    try:
        status = urllib3.request("GET", url, timeout=5, retries=False).status
    except urllib3.exceptions.HTTPError as error:
        raise ServerUnavailable(f"{url} is not answering: {error}") from None
    if status != 200:
        raise ServerUnavailable(f"{url} answers {status}.")
