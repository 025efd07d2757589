"""The limits on what a token and an organisation may ask and send."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from endgrain.api import as_jobs, guard
from endgrain.api.quotas import BYTES, DAY, HASHES, MINUTE, REQUESTS, Quotas
from endgrain.db.custody_tables import announcements
from endgrain.db.tables import photos
from endgrain.running import disks
from harness import eventually
from trade import answer


@pytest.fixture
def allow(trade):
    """Cuts a supplier's token's quota to an amount, and gives the clock."""

    def allow(quota, amount):
        clock = SimpleNamespace(now=0.0)
        quotas = trade.mill.app.state.quotas = Quotas(amount / quota.most, lambda: clock.now)
        spend = quotas.spend
        quotas.spend = lambda caller, which, used: spend(caller, which, used if which is quota else 0)
        return clock

    return allow


def statuses(who, times, path="/api/sites"):
    return [who.get(path).status_code for _ in range(times)]


def count(trade, table):
    return trade.desk.ask(lambda connection: connection.scalar(select(func.count()).select_from(table)))


def test_a_token_and_its_organisation_wait_out_their_minute_and_hold_up_nobody_else(trade, allow):
    second, third = (trade.client("manager", organisation="Kajen") for _ in range(2))
    camera = trade.client("camera", organisation="Kajen")
    clock = allow(REQUESTS, 3)
    assert statuses(trade.yard, 8) == [200] * 3 + [429] * 5
    assert statuses(second, 4) == [200] * 3 + [429], "refused requests cost its colleagues nothing"
    clock.now += 20.5
    refused = third.get("/api/sites")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "40")
    assert "Your organisation may send 6 requests a minute" in refused.json()["detail"]
    page = third.get("/logs")
    assert (page.status_code, "Try again in 40 seconds" in page.text) == (429, True)
    assert statuses(camera, 3, "/api/line/logs") == statuses(trade.north, 3) == [200] * 3
    assert statuses(trade.mill, 10) == [200] * 10
    clock.now = MINUTE
    assert statuses(third, 1) == statuses(trade.yard, 1) == [200]


def test_uploads_count_by_their_bytes_whether_or_not_they_state_a_length(trade, allow):
    first, second = trade.picture("a"), trade.picture("b")
    clock = allow(BYTES, len(first) + 1000)
    answer(trade.post(trade.north, "forest", first), 202)
    refused = trade.post(trade.north, "forest", second)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, str(DAY))
    unstated = trade.north.patch(
        "/api/site",
        content=iter([b" " * 1000, b'{"name": "Ridge"}']),
        headers={"Content-Type": "application/json"},
    )
    assert unstated.status_code == 429
    assert (count(trade, photos), answer(trade.north.get("/api/sites"))["items"]) == (1, [])
    clock.now = DAY
    answer(trade.post(trade.north, "forest", second), 202)


def test_only_new_announcements_count_and_refused_ones_are_not_kept(trade, allow):
    hashes = [hashlib.sha256(bytes([number])).hexdigest() for number in range(6)]
    phone = trade.client("forester", organisation="Sydvirke")
    allow(HASHES, 5)
    for who, path, field in (
        (trade.north, "/api/announcements", "sha256"),
        (phone, "/api/capture/hashes", "hashes"),
    ):
        for _ in range(2):
            answer(who.post(path, json={field: hashes[:4]}))
        answer(who.post(path, json={field: hashes}), 429)
    assert count(trade, announcements) == 8


def test_an_organisations_queue_of_jobs_has_an_end(trade, monkeypatch):
    monkeypatch.setattr(as_jobs, "MOST_UNFINISHED", 2)
    trade.desk.worker.close()
    asked = [
        who.get("/api/totals.csv", headers={"Prefer": "respond-async"})
        for who in (trade.yard, trade.yard, trade.yard, trade.mill)
    ]
    assert [each.status_code for each in asked] == [202, 202, 429, 202]
    assert asked[2].headers["Retry-After"] == "30"


def test_the_last_of_the_disk_is_the_hosts(trade, monkeypatch, tmp_path):
    monkeypatch.setattr(type(trade.desk.backend.settings), "data_folders", [tmp_path])
    monkeypatch.setattr(disks, "room_in", lambda _: disks.HOST_ROOM_BYTES // 2)
    answer(trade.post(trade.north, "forest", trade.picture("a")), 503)
    answer(trade.post(trade.mill, "sawmill", trade.picture("a")), 202)
    assert [who.get("/api/exports/csv").status_code for who in (trade.north, trade.mill)] == [503, 200]


def test_a_burst_of_requests_leaves_the_threads_to_a_camera(trade, monkeypatch):
    camera, burst = trade.client("camera"), 45  # more than the API has threads
    identify, checking, go_on = guard.identify, [], Event()

    def slowly(request, displays):
        if request.url.path == "/api/sites":
            checking.append(request)
            go_on.wait(20)
        return identify(request, displays)

    monkeypatch.setattr(guard, "identify", slowly)
    with ThreadPoolExecutor(burst) as senders:
        sent = [senders.submit(trade.mill.get, "/api/sites") for _ in range(burst)]
        try:
            eventually(lambda: len(checking) >= guard.CHECKED_AT_ONCE)
            answer(camera.get("/api/line/logs"), 200)
            assert len(checking) == guard.CHECKED_AT_ONCE
        finally:
            go_on.set()
    assert [each.result().status_code for each in sent] == [200] * burst
