"""Backing up to `ENDGRAIN_BACKUP_FOLDER` whenever the last backup there is old enough."""

from threading import Event

import structlog

from endgrain.basics.errors import EndgrainError
from endgrain.local.home import Home
from endgrain.monitoring.last_backup import last_backup
from endgrain.operations.backup import back_up, note_backup
from endgrain.running.repeating import Repeater
from endgrain.servers.backend import Backend

journal = structlog.get_logger(__name__)

LOOK_SECONDS = 60
SECONDS_AFTER_FAILURE = 900


def start_schedule(backend: Backend) -> None:
    def duty() -> None:
        backend.prepare()
        try:
            back_up_if_due(backend)
        except Exception as error:
            journal.warning("backup failed", error=str(error))
            never.wait(min(SECONDS_AFTER_FAILURE, seconds))  # a dump is too costly to try each minute

    never, seconds = Event(), 3600 * backend.settings.backup_hours
    if backend.settings.backup_folder is not None:
        Repeater("backup", duty, min(LOOK_SECONDS, seconds), never).start()


def back_up_if_due(backend: Backend) -> None:
    """The age is kept on disk, so restarts neither put a backup off nor repeat it."""
    settings, last = backend.settings, last_backup(backend.settings)
    folder, age = settings.backup_folder, last.age_seconds
    if Home(settings.home).demo_marker.exists():  # the folder is meant for the user's real home
        return
    if folder is None or (
        last.folder == str(folder) and age is not None and 0 <= age < 3600 * settings.backup_hours
    ):
        return
    try:
        if not folder.parent.is_dir():  # or the backup would fill the disk beneath the mount point
            raise EndgrainError(f"{folder.parent} is not there. Is its disk mounted?")
        made = back_up(backend, folder, lambda keys, _: keys, journal.info)
        if last_backup(settings) == last:
            raise EndgrainError("The backup's time is not noted, so it would be made again at once.")
    except Exception as error:
        note_backup(settings, last.model_copy(update={"error": str(error)}))
        raise
    journal.info("backup", photos=made.photos, objects=made.objects, problems=len(made.problems))
