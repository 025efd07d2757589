"""Whether a service is ready. Used at start-up, and as the containers' health check."""

import socket

import urllib3

from endgrain.basics.errors import DISK_IS_FULL, ServerUnavailable
from endgrain.queues.api_jobs import has_worker
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend


def node_name(service_name: str) -> str:
    """What Celery and Flower call a worker."""
    return f"{service_name}@{socket.gethostname()}"


def health_urls(settings: Settings) -> dict[str, str | None]:
    """Of the services that answer over HTTP. None where the settings give no port."""
    return {
        "ingest": settings.metrics_url,
        "api": settings.api_url and f"{settings.api_url}/api/health",
        "flower": settings.flower_url and f"{settings.flower_url}/healthcheck",
    }


def check(backend: Backend, kind: str, name: str) -> None:
    """Raises `ServerUnavailable` unless the service is ready."""
    urls = health_urls(backend.settings)
    if kind == "ingest":
        backend.prepare()
    if kind == "api-jobs":
        with backend.database.connect() as connection:
            if not has_worker(connection, node_name(name)):
                raise ServerUnavailable(f"The worker {node_name(name)} is not answering.")
    elif kind not in urls:
        backend.broker.ping_worker(node_name(name))
    elif url := urls[kind]:
        # A full disk must not keep the system from starting: its records can still be read.
        answers(url, unless_full=kind == "api")
    elif kind != "ingest":  # whose metrics are optional
        backend.settings.required(f"{kind}_port")


def answers(url: str, unless_full: bool = False) -> None:
    try:
        answer = urllib3.request("GET", url, timeout=10, retries=False)
    except urllib3.exceptions.HTTPError as error:
        raise ServerUnavailable(f"{url} is not answering: {error}") from None
    if answer.status != 200 and not (unless_full and DISK_IS_FULL.encode() in answer.data):
        raise ServerUnavailable(f"{url} answers {answer.status}.")
