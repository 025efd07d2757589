"""Celery on Redis. Messages carry only a photo's id, and the sweep replaces any that is lost."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis
from celery import Celery
from kombu import Queue
from kombu.exceptions import OperationalError

from endgrain.errors import ServerUnavailable
from endgrain.queues.steps import Message, Step, Urgency, queue_of
from endgrain.settings import Settings

TIMEOUT_SECONDS = 5
LANE_SEPARATOR = ":"


class Broker:
    def __init__(self, settings: Settings) -> None:
        url = settings.required("redis_url")
        self._redis = redis.Redis.from_url(
            url, socket_connect_timeout=TIMEOUT_SECONDS, socket_timeout=TIMEOUT_SECONDS
        )
        self.celery = Celery("endgrain", broker=url)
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
                # Each queue is one Redis list for each urgency.
                "priority_steps": [urgency.value for urgency in Urgency],
                "sep": LANE_SEPARATOR,
            },
            # Left alone, kombu accepts any certificate.
            broker_use_ssl=url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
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

    def send(self, message: Message) -> None:
        """Never fails: the job is already in Postgres, and the sweep sends it when Redis is back."""
        step, photo_id, urgency, part = message
        with suppress(ServerUnavailable), _translated_errors():
            self.celery.send_task(
                step.value, args=[photo_id], queue=queue_of(step, part), priority=urgency.value
            )

    def queue_length(self, step: Step, urgency: Urgency, part: int = 1) -> int:
        queue = queue_of(step, part)
        with _translated_errors():
            return self._redis.llen(f"{queue}{LANE_SEPARATOR}{urgency}" if urgency else queue)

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
