"""The overview, for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from endgrain.backend import Backend
from endgrain.domain import PhotoStatus
from endgrain.errors import ServerUnavailable
from endgrain.ingest.overview import overview


def serve_metrics(backend: Backend, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(_Overview(backend))
    start_http_server(port, backend.settings.metrics_listen, registry)


class _Overview(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._backend.database.snapshot() as connection:
                state = overview(connection)
        except ServerUnavailable:
            state = None
        yield _gauge("database_up", "Whether Postgres answers.", state is not None)
        if state is not None:
            yield from _gauges(state)


def _gauges(state: Mapping[str, Any]) -> Iterator[GaugeMetricFamily]:
    oldest = state["oldest_waiting"] or {"seconds": 0}
    yield _by(
        "status", "photos", "Photos by status.", {status.value: state[status] for status in PhotoStatus}
    )
    yield _by("queue", "backlog", "Unfinished photos at each step.", state["queues"])
    yield _gauge(
        "oldest_waiting_seconds", "How long the oldest unfinished photo has waited.", oldest["seconds"]
    )
    yield _gauge("photos_per_minute", "Photos finished in the last minute.", state["photos_per_minute"])
    yield _gauge("outdated_photos", "Photos that need reprocessing.", state["outdated"])
    yield _gauge("webhook_waiting", "Verdicts that the webhook has not taken.", state["webhook"]["waiting"])
    for field, meaning in (
        ("quiet_seconds", "Time since a camera's last frame."),
        ("silent", "Whether a camera has been quiet for longer than it may."),
        ("problem", "Whether a camera's source cannot be read."),
    ):
        values = {
            each["name"]: bool(each[field]) if field == "problem" else each[field]
            for each in state["cameras"]
        }
        yield _by("camera", f"camera_{field}", meaning, values)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"endgrain_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"endgrain_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
