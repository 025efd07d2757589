"""When this home was last backed up. `backup` notes it, and `doctor` and the metrics read it."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel, ValidationError

from endgrain.running.settings import Settings

FILE_NAME = "last-backup.json"


class LastBackup(BaseModel):
    taken_at: AwareDatetime | None = None
    folder: str | None = None
    error: str | None = None
    """Of a later try, or about what this one lacks."""

    @property
    def age_seconds(self) -> float | None:
        return None if self.taken_at is None else (datetime.now(UTC) - self.taken_at).total_seconds()


def last_backup(settings: Settings) -> LastBackup:
    try:
        return LastBackup.model_validate_json((settings.home / FILE_NAME).read_bytes())
    except (OSError, ValidationError):
        return LastBackup()
