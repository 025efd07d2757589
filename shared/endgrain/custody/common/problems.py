"""Errors that the API tells apart."""

from endgrain.basics.errors import EndgrainError


class NotFound(EndgrainError):
    """Nothing goes by that id or name."""


class Conflict(EndgrainError):
    """The request is well formed, and the records as they stand do not allow it."""


class Outdated(Conflict):
    """The change was asked for on the strength of something that has changed since."""


class Forbidden(EndgrainError):
    """The caller's organisation may not do this."""
