"""A system of its own for a benchmark. Run those that use it with PYTHONPATH=tests/system."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import User


@contextmanager
def fresh_system(**settings: object) -> Iterator[tuple[User, Path]]:
    """Yields its user, and an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        user, scratch = User(Path(folder, "home"), **settings), Path(folder, "scratch")
        scratch.mkdir()
        try:
            user.run("up", "--detach")
            yield user, scratch
        finally:
            user.run("down")
