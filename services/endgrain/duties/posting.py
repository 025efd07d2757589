"""One try at posting a signed message to another system."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple

import urllib3
from standardwebhooks import Webhook

from endgrain.running.settings import Settings

TIMEOUT_SECONDS = 5
LONGEST_PAUSE_SECONDS = 60
LONGEST_ASKED_SECONDS = 3600
UNTIL_A_START = timedelta(days=36_500)
HOLDING = "so nothing is sent until"
"""In the error of a failure whose pause holds for all messages to that receiver."""


class Failure(NamedTuple):
    error: str
    """Without the URL, whose path may be a secret."""
    pause: timedelta


def post(settings: Settings, url: str, message_id: str, body: str, attempts: int) -> Failure | None:
    """`attempts` is the number of earlier tries, which sets the pause after a failure."""
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer(settings).sign(message_id, now, body),
    }
    pause = timedelta(seconds=min(2 ** min(attempts, 10), LONGEST_PAUSE_SECONDS))
    try:
        answer = urllib3.request(
            "POST", url, body=body, headers=headers, timeout=TIMEOUT_SECONDS, retries=False
        )
    except urllib3.exceptions.HTTPError as error:
        return Failure(f"no answer ({type(error).__name__})", pause)
    if 200 <= answer.status < 300:
        return None
    if answer.status == HTTPStatus.GONE:
        return Failure(f"it answers 410, {HOLDING} the ingest service starts again", UNTIL_A_START)
    with suppress(urllib3.exceptions.InvalidHeader, OverflowError, ValueError):
        if seconds := urllib3.Retry().get_retry_after(answer):
            asked = timedelta(seconds=min(seconds, LONGEST_ASKED_SECONDS))
            return Failure(f"it answers {answer.status}, {HOLDING} its Retry-After has passed", asked)
    return Failure(f"it answers {answer.status}", pause)


def signer(settings: Settings) -> Webhook:
    """The library decodes a `whsec_` secret. Any other is the key as it stands."""
    secret = settings.required("webhook_secret")
    return Webhook(secret if secret.startswith("whsec_") else secret.encode())
