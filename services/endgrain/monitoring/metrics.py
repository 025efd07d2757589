"""The overview, for Prometheus."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from endgrain.basics.domain import PhotoStatus
from endgrain.monitoring.last_backup import last_backup
from endgrain.monitoring.overview import overview
from endgrain.running.disks import room_in
from endgrain.running.patience import Probe
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend

OVERVIEW_SECONDS = 6


def serve_metrics(backend: Backend, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(_Overview(backend))
    start_http_server(port, backend.settings.metrics_listen, registry)


class _Overview(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._overview = Probe("Postgres", self._read, OVERVIEW_SECONDS)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        backend = self._backend
        # Side by side, so that three hung servers still leave time within a scrape's 10 s.
        with ThreadPoolExecutor() as pool:
            probes = (backend.probe_database, backend.probe_store, backend.probe_broker)
            database, store, broker = (pool.submit(probe) for probe in probes)
            state = pool.submit(self._overview)
        yield _gauge("database_up", "Whether Postgres answers.", database.exception() is None)
        yield _gauge("store_up", "Whether the object store answers.", store.exception() is None)
        yield _gauge("redis_up", "Whether Redis answers.", broker.exception() is None)
        yield from _home_gauges(backend.settings)
        if state.exception() is None:
            yield from _gauges(state.result())

    def _read(self) -> dict[str, Any]:
        with self._backend.database.snapshot() as connection:
            return overview(connection)


def _home_gauges(settings: Settings) -> Iterator[GaugeMetricFamily]:
    if rooms := [room_in(folder) for folder in (*settings.data_folders, settings.home) if folder.exists()]:
        yield _gauge("disk_room_bytes", "Free space above the reserve.", min(rooms))
    last = last_backup(settings)
    age = math.inf if last.age_seconds is None else last.age_seconds
    yield _gauge("backup_age_seconds", "Time since the last backup, or infinity.", age)
    yield _gauge("backup_interval_seconds", "How often there should be one.", 3600 * settings.backup_hours)
    yield _gauge("backup_failed", "Whether the last backup failed or lacks objects.", last.error is not None)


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
    yield _gauge("webhook_failing", "Whether it has refused one of those.", bool(state["webhook"]["error"]))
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
