"""The services' own log: one JSON object a line, from endgrain and from its libraries alike."""

import logging

import structlog


def start_journal(service: str) -> None:
    def add_service(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
        return {"service": service, **event}

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                add_service,
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso", key="time"),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                structlog.processors.JSONRenderer(),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # Celery's pool reports a dead process here, and stops this logger from reaching the root.
    pool = logging.getLogger("multiprocessing")
    pool.handlers, pool.propagate = [handler], False
    logging.captureWarnings(True)
    logging.getLogger("endgrain").setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
