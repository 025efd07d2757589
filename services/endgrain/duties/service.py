"""The ingest service: it runs the cameras, the sweep, the webhook and the metrics."""

from collections.abc import Callable
from functools import partial
from threading import Event

import structlog

from endgrain.backlog.reprocess import keep_reprocessing
from endgrain.backlog.sweep import sweep
from endgrain.custody.changes.publishing import publish
from endgrain.custody.corrections.removing import remove_erased
from endgrain.custody.corrections.vacuuming import vacuum_erased
from endgrain.custody.history.backlog import chain_backlog
from endgrain.custody.line.answering import answer_or_rest
from endgrain.custody.linking.settling import register_missed, settle
from endgrain.duties.own_positions import read_own_positions
from endgrain.duties.webhook import discard_notices, resume_notices, send_notices
from endgrain.ingest.feeds.roster import Roster
from endgrain.leaf_intake.lessons import wake_forgotten_training
from endgrain.monitoring.metrics import serve_metrics
from endgrain.monitoring.overview import overview
from endgrain.running.patience import patiently
from endgrain.running.repeating import Repeater
from endgrain.servers.backend import Backend

journal = structlog.get_logger(__name__)

OVERVIEW_SECONDS = 60


def serve(backend: Backend) -> None:
    settings, roster, never = backend.settings, Roster(backend), Event()
    if settings.webhook_url is not None:
        settings.required("webhook_secret")
    if settings.metrics_port is not None:
        serve_metrics(backend, settings.metrics_port)
    Repeater("cameras", roster.update, 1, never).start()  # they fill their spools while a server is down
    patiently(backend.prepare, settings.patience_seconds)
    patiently(partial(resume_notices, backend), settings.patience_seconds)
    duties: list[tuple[str, Callable[[], None], float]] = [
        ("sweep", partial(_sweep, backend), settings.sweep_seconds),
        ("reprocessing", partial(keep_reprocessing, backend), 1),
        ("own positions", partial(read_own_positions, backend), 60),
        ("settling", partial(settle, backend.database), 1),
        ("history", partial(chain_backlog, backend.database), 5),
        ("empty records", partial(register_missed, backend.database), 60),
        ("accounts and changes", partial(publish, backend.database), 10),
        ("the line", partial(answer_or_rest, backend.database), 0.5),
        ("erasing", partial(remove_erased, backend), 5),
        ("vacuuming", partial(vacuum_erased, backend.database), 30),
        ("camera states", roster.report, 1),
        ("overview", partial(_note_overview, backend), OVERVIEW_SECONDS),
        ("webhook", partial(send_notices, backend), 0.1)
        if settings.webhook_url
        else ("webhook", partial(discard_notices, backend), 5),
    ]
    for duty in duties:
        Repeater(*duty, never).start()
    never.wait()


def _sweep(backend: Backend) -> None:
    if sent := sweep(backend):
        journal.info("sent again", jobs=sent)
    wake_forgotten_training(backend)


def _note_overview(backend: Backend) -> None:
    with backend.database.snapshot() as connection:
        state = overview(connection)
    journal.info("overview", **state)
    for camera in state["cameras"]:
        if camera["silent"]:
            journal.warning("silent camera", camera=camera["name"], seconds=camera["quiet_seconds"])
