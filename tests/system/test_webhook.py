import base64
from datetime import timedelta
from uuid import UUID

import pytest
from sqlalchemy import func, insert, select, update
from standardwebhooks import Webhook

from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import notices, photos
from endgrain.duties.webhook import discard_notices, resume_notices, send_notices
from endgrain.monitoring.overview import overview
from endgrain.servers.backend import Backend
from hook_receiver import receiving


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


def test_each_verdict_arrives_signed_after_a_failure_and_again_when_it_changes(bench, chain, receiver):
    backend, (folder, truth) = Backend(bench.backend.settings.model_copy(update=receiver.settings)), chain
    forest, sawmill = sorted(photo for photo in truth if truth[photo] == "log-0000")
    bench.send_files(folder, [sawmill])
    send_notices(backend)
    assert receiver.calls == []

    bench.finish()
    receiver.status = 503
    with pytest.raises(EndgrainError, match="503"):
        send_notices(backend)
    with backend.database.transaction() as connection:
        assert overview(connection)["webhook"] == {"waiting": 1, "error": "it answers 503"}
        connection.execute(update(notices).values(due_at=func.now()))
    receiver.status = 200
    send_notices(backend)
    failed, retried = receiver.calls
    assert failed == retried
    assert retried["faces"][0]["log"] in {each["id"] for each in retried["changes"]}
    assert (retried["photo"], retried["faces"][0]["verdict"]) == (sawmill, "no_match")

    bench.send_files(folder, [forest])
    bench.send(b"not a picture", name="bad")
    bench.finish()
    for _ in range(2):
        send_notices(backend)
    later = {call["photo"]: call for call in receiver.calls[2:]}
    assert (len(receiver.calls), later["bad"]["status"]) == (5, "rejected")
    assert (later[sawmill]["faces"][0]["verdict"], later[sawmill]["logs"][0]["stages"]) == (
        "match",
        ["forest", "sawmill"],
    )
    assert later[sawmill]["sequence"] > retried["sequence"]
    assert len({UUID(call["id"]) for call in receiver.calls}) == 4, "only a retry repeats a notice's id"
    assert all(call["signed"] for call in receiver.calls)

    with backend.database.transaction() as connection:
        connection.execute(insert(notices).from_select(["photo_id"], select(photos.c.id)))
    send_notices(backend)
    assert (len(receiver.calls), bench.rows(select(notices))) == (5, []), "a look that finds no news"


def test_without_a_webhook_nothing_piles_up(bench):
    bench.send(b"not a picture")
    assert len(bench.rows(select(notices))) == 1
    discard_notices(bench.backend)
    assert bench.rows(select(notices)) == []


@pytest.mark.parametrize(
    ("status", "least_pause"), [(410, timedelta(days=365)), (429, timedelta(minutes=10))]
)
def test_a_receiver_may_stop_all_notices_and_checks_them_with_the_standard_library(
    bench, receiver, status, least_pause
):
    secret = "whsec_" + base64.b64encode(bytes(range(200, 232))).decode()
    hook = receiver.settings | {"webhook_secret": secret}
    backend, receiver.status = Backend(bench.backend.settings.model_copy(update=hook)), status
    bench.send(b"not a picture", name="first")
    with pytest.raises(EndgrainError, match=f"{status}, so nothing is sent"):
        send_notices(backend)
    assert Webhook(secret).verify(*receiver.last)["photo"] == "first"
    assert bench.rows(select(notices.c.due_at - func.now()))[0][0] > least_pause

    bench.send(b"not a picture", name="second")
    receiver.status = 200
    send_notices(backend)
    assert len(receiver.calls) == 1
    resume_notices(backend)
    send_notices(backend)
    assert sorted(call["photo"] for call in receiver.calls[1:]) == ["first", "second"]
