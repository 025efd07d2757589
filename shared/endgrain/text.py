"""Making outside text safe to store and to show."""


def storable(text: str) -> str:
    """Escape what Postgres cannot hold: NUL, and the bytes of a file name that are not UTF-8."""
    raw = text.encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace").replace("\0", "\\x00")


def printable(text: str) -> str:
    """Escape what a terminal would act on, such as a newline or an escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in storable(text))
