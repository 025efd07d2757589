"""The real `api-jobs` worker, inside the test's process."""

from contextlib import contextmanager
from multiprocessing import Pipe
from threading import Event, Thread

from sqlalchemy import func, select

from endgrain.api_worker.runner import take_jobs
from endgrain.api_worker.service import Dispatcher, Runner
from endgrain.queues.api_jobs import CHANNEL


@contextmanager
def working(backend, start_runner=None):
    """Its runners are threads, unless `start_runner` makes others. A thread stops at its next report."""
    stopping = Event()

    def start_thread():
        ours, theirs = Pipe()
        Thread(target=take_jobs, args=(backend, theirs), daemon=True).start()
        return Runner(ours, kill=lambda: None)

    dispatcher = Dispatcher(backend, "api-jobs@test", start_runner or start_thread)
    (thread := Thread(target=dispatcher.run, args=(stopping,), daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        with backend.database.transaction() as connection:
            connection.execute(select(func.pg_notify(CHANNEL, "")))
        thread.join()
