"""Celery on Redis. A message only wakes a worker, and the sweep replaces any that is lost."""

import math
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast
from uuid import uuid4

import redis
from celery import Celery
from kombu import Queue
from kombu.exceptions import OperationalError

from endgrain.basics.errors import ServerUnavailable
from endgrain.queues.redis_url import read_redis_url
from endgrain.queues.steps import Lane, Step, questions_for
from endgrain.running.settings import Settings

TIMEOUT_SECONDS = 5
REPLY_SECONDS = 60
LISTENING_SECONDS = 0.5
"""One wait for a reply, which must end before the socket's timeout."""


class Broker:
    def __init__(self, settings: Settings) -> None:
        address = read_redis_url(settings.required("redis_url"))
        timeouts = dict.fromkeys(("socket_connect_timeout", "socket_timeout"), TIMEOUT_SECONDS)
        self._redis = redis.Redis.from_url(address.url, **(timeouts | address.transport | address.tls))
        self.celery = Celery("endgrain", broker=address.url)
        self.celery.conf.update(
            broker_connection_max_retries=None,
            broker_transport_options={
                "max_retries": 0,
                "socket_connect_timeout": TIMEOUT_SECONDS,
                "socket_keepalive": True,
                "socket_keepalive_options": {
                    socket.TCP_KEEPIDLE: 10,
                    socket.TCP_KEEPINTVL: 2,
                    socket.TCP_USER_TIMEOUT: 20_000,
                },
                # A worker takes from each of its queues in turn, so a busy one starves no other.
                "queue_order_strategy": "round_robin",
                "priority_steps": [0],
                **address.transport,
            },
            broker_use_ssl=address.tls or False,
            # Declared, so that Flower lists them before it has heard from a worker.
            task_queues=[Queue(step.value, routing_key=step.value) for step in Step],
            task_ignore_result=True,
            task_publish_retry=False,
            task_time_limit=settings.task_seconds,
            # Together these leave waiting messages in Redis, where the sweep counts them.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_proc_alive_timeout=60,
            worker_send_task_events=True,
        )

    def send(self, lane: Lane, count: int = 1) -> None:
        """Never fails: the job is already in Postgres, and the sweep sends it when Redis is back."""
        with suppress(ServerUnavailable), _translated_errors():
            for _ in range(count):
                self.celery.send_task(
                    lane.step.value, kwargs={"lane": "line" if lane.is_line else "shared"}, queue=lane.queue
                )

    def wake(self, task: str, step: Step, seconds: float) -> None:
        """For work that is no photo's. It never fails either, and the message lapses after `seconds`."""
        with suppress(ServerUnavailable), _translated_errors():
            self.celery.send_task(task, queue=questions_for(step), expires=seconds)

    def drop(self, lane: Lane, count: int) -> int:
        """Takes out the messages of jobs that were done without them. Returns how many are left."""
        with suppress(ServerUnavailable), _translated_errors():
            if count > 0:
                self._redis.ltrim(lane.queue, 0, -count - 1)
            return self.queue_length(lane.queue)
        return 0

    def ask(self, task: str, step: Step, arguments: list[object], seconds: float) -> bytes:
        """Have one of a step's workers `answer` at once. The answer is empty if it could not."""
        return self.post(task, questions_for(step), arguments, seconds)()

    def post(self, task: str, queue: str, arguments: list[object], seconds: float) -> Callable[[], bytes]:
        """Asks without waiting. What it returns waits for the answer."""
        reply, deadline = f"reply:{uuid4()}", time.monotonic() + seconds

        def wait() -> bytes:
            with _translated_errors():
                while not (answer := self._redis.blpop([reply], LISTENING_SECONDS)):
                    if time.monotonic() > deadline:
                        raise ServerUnavailable(f"No {queue} worker has answered for {seconds:g} s.")
            return cast(bytes, answer[1])

        with _translated_errors():
            self.celery.send_task(task, [reply, *arguments], queue=queue, expires=seconds)
        return wait

    def lend(self, data: bytes, seconds: float) -> str:
        """Gives a key under which another process can have what is too large for a message."""
        key = f"lent:{uuid4()}"
        with _translated_errors():
            self._redis.set(key, data, ex=math.ceil(seconds))
        return key

    def forget(self, *keys: str) -> None:
        with suppress(redis.RedisError):  # they expire anyway
            if keys:
                self._redis.unlink(*keys)

    def borrowed(self, key: str) -> bytes:
        with _translated_errors():
            if (data := self._redis.get(key)) is None:
                raise ServerUnavailable("Its asker has given up.")
        return cast(bytes, data)

    def answer(self, task: str, work: Callable[..., bytes]) -> None:
        def run(reply: str, *arguments: object) -> None:
            answer = b""
            try:
                answer = work(*arguments)
            finally:
                self._redis.rpush(reply, answer)
                self._redis.expire(reply, REPLY_SECONDS)

        self.celery.task(run, name=task)

    def queue_length(self, queue: str) -> int:
        with _translated_errors():
            return self._redis.llen(queue)

    def ping(self) -> None:
        with _translated_errors():
            self._redis.ping()

    def served_queues(self) -> set[str]:
        with _translated_errors():
            workers = self.celery.control.inspect(timeout=2).active_queues() or {}
        return {queue["name"] for queues in workers.values() for queue in queues}

    def ping_worker(self, node: str) -> None:
        with _translated_errors():
            if not self.celery.control.ping([node], timeout=0.5):
                raise ServerUnavailable(f"The worker {node} is not answering.")


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (OperationalError, redis.RedisError) as error:
        raise ServerUnavailable(f"Redis is unavailable: {error}") from None
