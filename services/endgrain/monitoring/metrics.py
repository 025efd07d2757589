"""The overview and the line's figures, for Prometheus."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection

from endgrain.basics.domain import PhotoStatus
from endgrain.monitoring.last_backup import last_backup
from endgrain.monitoring.line_figures import received_logs, verdict_delays
from endgrain.monitoring.overview import overview
from endgrain.running.disks import room_in
from endgrain.running.patience import Probe
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend

READING_SECONDS = 6

Reader = Callable[[Connection], Iterator[GaugeMetricFamily]]


def serve_metrics(backend: Backend, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(Gauges(backend))
    start_http_server(port, backend.settings.metrics_listen, registry)


class Gauges(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._readings = [
            Probe("Postgres", partial(self._read, gauges), READING_SECONDS)
            for gauges in (_work_gauges, _delay_gauges, _grade_gauges)
        ]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        backend = self._backend
        # Side by side, so that three hung servers still leave time within a scrape's 10 s.
        with ThreadPoolExecutor(3 + len(self._readings)) as pool:
            probes = (backend.probe_database, backend.probe_store, backend.probe_broker)
            database, store, broker = (pool.submit(probe) for probe in probes)
            readings = [pool.submit(reading) for reading in self._readings]
        yield _gauge("database_up", "Whether Postgres answers.", database.exception() is None)
        yield _gauge("store_up", "Whether the object store answers.", store.exception() is None)
        yield _gauge("redis_up", "Whether Redis answers.", broker.exception() is None)
        yield from _home_gauges(backend.settings)
        for reading in readings:
            if reading.exception() is None:
                yield from reading.result()

    def _read(self, gauges: Reader) -> list[GaugeMetricFamily]:
        with self._backend.database.snapshot() as connection:
            return list(gauges(connection))


def _home_gauges(settings: Settings) -> Iterator[GaugeMetricFamily]:
    if rooms := [room_in(folder) for folder in (*settings.data_folders, settings.home) if folder.exists()]:
        yield _gauge("disk_room_bytes", "Free space above the reserve.", min(rooms))
    last = last_backup(settings)
    age = math.inf if last.age_seconds is None else last.age_seconds
    yield _gauge("backup_age_seconds", "Time since the last backup, or infinity.", age)
    yield _gauge("backup_interval_seconds", "How often there should be one.", 3600 * settings.backup_hours)
    yield _gauge("backup_failed", "Whether the last backup failed or lacks objects.", last.error is not None)


def _work_gauges(connection: Connection) -> Iterator[GaugeMetricFamily]:
    state = overview(connection)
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


def _delay_gauges(connection: Connection) -> Iterator[GaugeMetricFamily]:
    delays = verdict_delays(connection)
    meaning = "Time from a frame's arrival to its first verdict, in the last 5 minutes."
    family = GaugeMetricFamily("endgrain_verdict_seconds", meaning, labels=["camera", "percentile"])
    for camera, own in delays.items():
        for percentile, seconds in own.seconds.items():
            family.add_metric([camera, str(percentile)], seconds)
    yield family
    frames = {camera: own.frames for camera, own in delays.items()}
    yield _by("camera", "verdict_frames", "How many frames those times are of.", frames)


def _grade_gauges(connection: Connection) -> Iterator[GaugeMetricFamily]:
    received = received_logs(connection)
    yield _by("grade", "received_logs", "Logs received in the last hour.", received.by_grade)
    if received.newest_age_seconds is not None:
        total = sum(received.by_grade.values())
        shares = {grade: count / total for grade, count in received.by_grade.items()}
        yield _by("grade", "grade_share", "Each grade's share of those logs.", shares)
        yield _gauge("newest_log_age_seconds", "Time since the last of them.", received.newest_age_seconds)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"endgrain_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"endgrain_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
