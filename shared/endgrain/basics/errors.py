"""The error that a person can act on."""

DISK_IS_FULL = "The server's disk is full. Send it again once space has been freed."
"""What the API tells a sender, who should not learn its paths."""


class EndgrainError(Exception):
    """A command cannot do its job. The text says why, and is shown without a traceback."""


class ServerUnavailable(EndgrainError):
    """Postgres, Redis or the object store is not answering. The same work may succeed later."""


class DiskFull(ServerUnavailable):
    """No new photo is taken until space is freed."""


class ServerRefuses(EndgrainError):
    """A server is well, and turns this one request down. Waiting will not help."""


class LastingProblem(EndgrainError):
    """A camera's source answers, and will answer the same until a person mends it."""


class LoginRefused(LastingProblem):
    """Each further try brings a lockout nearer."""
