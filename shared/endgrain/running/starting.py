"""Starting a service sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Imports leave little garbage, and looking for it takes a quarter of their time.

    Later collections skip what was imported, so forks share it and the exit is quick.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
