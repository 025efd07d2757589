"""The steps that a photo takes. Each is a Celery task and a queue of the same name."""

from enum import StrEnum


class Step(StrEnum):
    SEGMENT = "segment"
    EMBED = "embed"
    MATCH = "match"
