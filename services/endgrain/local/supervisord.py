"""Run in a home, this becomes its supervisor. Left alone, supervisord dies of a log that it cannot write."""

from contextlib import suppress
from pathlib import Path

from supervisor import loggers, supervisord


class LossyLog(loggers.RotatingFileHandler):  # type: ignore[misc]
    """Drops the lines that a full disk has no room for."""

    def emit(self, record: object) -> None:
        with suppress(OSError):
            if self.stream.closed:  # type: ignore[has-type]  # by a rotation that failed halfway
                self.stream, self.closed = Path(self.baseFilename).open("ab"), False  # noqa: SIM115
            super().emit(record)

    def handleError(self) -> None:
        """It would complain on standard error, which is a file on the same disk."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


if __name__ == "__main__":
    loggers.RotatingFileHandler = LossyLog
    supervisord.main()
