"""How the work stands. `status`, the console, the metrics and the journal all show this."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from endgrain.backlog.reprocess import count_outdated
from endgrain.custody.answers.photo_list import status_counts
from endgrain.db.tables import cameras, jobs, notices, photos
from endgrain.db.visibility import own_photos
from endgrain.queues.jobs import backlog

RATE_WINDOW = timedelta(minutes=1)


def overview(connection: Connection) -> dict[str, Any]:
    """Every value is fit for JSON."""
    queues = {step.value: count for step, count in backlog(connection).items()}
    oldest = connection.execute(
        select(photos.c.name, func.extract("epoch", func.now() - jobs.c.begun_at))
        .join_from(jobs, photos)
        .order_by(jobs.c.begun_at)
        .limit(1)
    ).first()
    recent = select(func.count()).where(
        photos.c.finished_at > func.now() - RATE_WINDOW, own_photos(connection)
    )
    waiting, error = connection.execute(select(func.count(notices.c.body), func.max(notices.c.error))).one()
    return {
        **status_counts(connection),
        "queues": queues,
        "backlog": sum(queues.values()),
        "oldest_waiting": oldest and {"photo": oldest[0], "seconds": max(round(float(oldest[1]), 1), 0)},
        "photos_per_minute": connection.scalar(recent),
        "outdated": count_outdated(connection),
        "cameras": camera_states(connection),
        "webhook": {"waiting": waiting, "error": error},
    }


def camera_states(connection: Connection) -> list[dict[str, Any]]:
    quiet = func.now() - func.coalesce(cameras.c.last_frame_at, cameras.c.added_at)
    return [
        {
            "name": row.name,
            "stage": row.profile["stage"],
            "site": row.profile["site"],
            "last_frame": row.last_frame_at and row.last_frame_at.isoformat(timespec="seconds"),
            "quiet_seconds": max(round(row.quiet.total_seconds()), 0),
            "enabled": (enabled := row.profile.get("enabled", True)),
            "silent": enabled and row.quiet.total_seconds() > row.profile["silent_seconds"],
            "problem": row.problem,
        }
        for row in connection.execute(select(cameras, quiet.label("quiet")).order_by(cameras.c.name))
    ]
