"""The error that a person can act on."""


class EndgrainError(Exception):
    """A command cannot do its job. The text says why, and is shown without a traceback."""


class ServerUnavailable(EndgrainError):
    """Postgres, Redis or the object store is not answering. The same work may succeed later."""
