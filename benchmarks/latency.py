"""How long a person waits for one simulated photo, when the system is idle and behind a bulk backlog."""

import time
from statistics import median

import typer
from homes import fresh_system

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.queues.jobs import backlog as queued
from endgrain.queues.steps import Urgency
from endgrain.simulate.chain import log_photos

REPEATED = 20


def main(backlog: int = 1000, probes: int = 15, seed: int = 1) -> None:
    """The backlog repeats a few pictures, as distinct files: only its first few are ever reached."""
    pictures = [
        data for n in range(REPEATED + 2 * probes + 2) for _, data in log_photos(seed, n, [Stage.SAWMILL])
    ]
    with fresh_system() as (user, _):
        backend = user.system().connect()

        def answer_seconds() -> float:
            began = time.perf_counter()
            list(
                unfinished_counts(backend, [receive(backend, pictures.pop(), "probe", Origin(Stage.SAWMILL))])
            )
            return time.perf_counter() - began

        def waiting() -> int:
            with backend.database.connect() as connection:
                return sum(queued(connection).values())

        idle = [answer_seconds() for _ in range(probes + 2)][2:]  # each worker first loads its models
        sent = 0
        while (missing := backlog + 100 - waiting()) > 20:
            for number in range(sent, sent := sent + missing):
                data = pictures[number % REPEATED] + str(number).encode()
                receive(backend, data, "bulk", Origin(Stage.SAWMILL, urgency=Urgency.BULK))
        busy = [answer_seconds() for _ in range(probes)]
        print_json(
            {
                "idle_seconds": round(median(idle), 3),
                "busy_seconds": round(median(busy), 3),
                "ratio": round(median(busy) / median(idle), 2),
                "worst_ratio": round(max(busy) / median(idle), 2),
                "backlog_at_the_end": waiting(),
            }
        )


if __name__ == "__main__":
    typer.run(main)
