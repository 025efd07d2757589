"""Tokens expire, show their last use, have unique names, and can be replaced."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from alembic import command
from sqlalchemy import func, select, text, update

from endgrain.access.tokens import Credentials, digest_of, list_tokens
from endgrain.api import live
from endgrain.custody.history.audit import verify_history
from endgrain.custody.history.entries import act_as, head
from endgrain.db.access_tables import tokens
from endgrain.db.migrate import alembic_config
from endgrain.servers.backend import Backend
from trade import answer


def holding(client, secret):
    holder = client()
    holder.headers["Authorization"] = f"Bearer {secret}"
    return holder


def set_columns(desk, number, **values):
    desk.change(
        lambda connection: connection.execute(update(tokens).where(tokens.c.id == number).values(values))
    )


def test_an_expired_token_ends_its_session_pass_and_stream_and_says_why(desk, client, run, monkeypatch):
    [made] = run("token", "create", "hall", "--role", "auditor", "--expires", "2090-03-31", "--json")
    assert made["expires_at"] == "2090-03-31T00:00:00Z"
    program, browser, display = holding(client, made["secret"]), client(), client()
    browser.post("/sign-in", data={"token": made["secret"]})
    display.cookies.update(dict(browser.get("/line").cookies))
    assert display.get("/line").status_code == 200
    asked, results = [], live.results

    def expiring(*arguments):
        if asked:
            set_columns(desk, made["id"], expires_at=datetime(2026, 1, 2, tzinfo=UTC))
        asked.append(arguments)
        return results(*arguments)

    monkeypatch.setattr(live, "results", expiring)
    assert (program.get("/api/feed/stream?seconds=5").status_code, len(asked)) == (200, 2)
    again = client().post("/sign-in", data={"token": made["secret"]})
    for refusal in (program.get("/api/feed/stream"), browser.get("/"), display.get("/line"), again):
        assert (refusal.status_code, "hall expired at 2026-01-02 00:00 UTC" in refusal.text) == (401, True)
    assert run("token", "list", "--json")[0]["state"] == "expired"
    admin = client("admin")
    far_east = {"name": "b", "role": "auditor", "expires_at": "2090-01-01T23:00+23:00"}
    assert answer(admin.post("/api/tokens", json=far_east))["expires_at"] == "2090-01-01T00:00:00Z"
    for wrong in ("2020-01-01", "9999-12-31T23:59:59-10:00", "soon", "90"):
        assert (
            admin.post("/api/tokens", json={"name": "a", "role": "auditor", "expires_at": wrong}).status_code
            == 422
        )


def test_the_last_use_is_written_once_a_minute_and_stays_out_of_the_history(desk, client):
    def last_use():
        return desk.ask(list_tokens)[0].last_used_at

    reader, before = client("auditor"), desk.ask(head)
    assert last_use() is None
    reader.get("/api/sites")
    first = last_use()
    reader.get("/api/sites")
    assert last_use() == first
    set_columns(desk, 1, last_used_at=first - timedelta(minutes=2))
    with desk.database.transaction() as connection:
        connection.execute(select(tokens).with_for_update())
        assert reader.get("/api/sites").status_code == 200, "it does not wait for the row"
    reader.get("/api/sites")
    assert (last_use() > first, desk.ask(head), desk.ask(verify_history)) == (True, before, [])


def test_a_name_is_unique_among_an_organisations_live_tokens(desk, trade):
    def make(name, **more):
        return trade.mill.post("/api/tokens", json={"name": name, "role": "auditor", **more})

    with ThreadPoolExecutor(4) as pool:
        made = sorted(
            pool.map(make, ["Line 1", "LINE  1", "line1", "li\u200bne 1"]), key=lambda each: each.status_code
        )
    assert [each.status_code for each in made] == [201, 409, 409, 409]
    answer(make("Line 1", organisation="Kajen"))
    answer(trade.mill.delete(f"/api/tokens/{made[0].json()['id']}"))
    set_columns(desk, answer(make("Line 1"))["id"], expires_at=func.now())
    answer(make("Line 1"))
    answer(trade.mill.post(f"/api/tokens/{made[0].json()['id']}/replace"), 409)

    answer(make("Admin"))
    configured = holding(trade.client, desk.backend.settings.api_token)
    assert answer(configured.get("/api/tokens"))[-1]["name"] == "admin 2"
    invited = [
        trade.north.post("/phones", data={"name": name, "role": "forester"}) for name in ("p", "P", "norther")
    ]
    assert [each.status_code for each in invited] == [200, 200, 409]
    assert [each.state for each in desk.ask(list_tokens) if each.role == "forester"] == ["revoked", "live"]


def test_a_cameras_token_is_replaced_without_a_stop_and_it_stays_one_camera(desk, client, run):
    def send(secret):
        files = {"files": ("a.png", desk.picture())}
        return holding(client, secret).post("/api/photos", data={"stage": "sawmill"}, files=files).status_code

    old, admin = (
        desk.token("camera", "gate", expires_at=datetime.now(UTC) + timedelta(days=90)),
        client("admin"),
    )
    [new] = run("token", "replace", old.id, "--json")
    assert (send(old.secret), send(new["secret"])) == (202, 202)
    assert [each["camera"] for each in answer(admin.get("/api/photos"))["items"]] == ["gate", "gate"]
    lives = [each.expires_at - datetime.now(UTC) for each in desk.ask(list_tokens) if each.name == "gate"]
    assert [round(life / timedelta(days=1)) for life in lives] == [1, 90]
    answer(admin.post(f"/api/tokens/{old.id}/replace"), 409)
    newest = answer(admin.post(f"/api/tokens/{new['id']}/replace", json={"overlap_hours": 0}))
    assert (send(new["secret"]), send(newest["secret"])) == (401, 202)
    assert ("replaced" in run("token", "list"), desk.ask(verify_history)) == (True, [])


def test_a_home_with_duplicate_names_keeps_every_secret(spare_servers):
    backend = Backend(spare_servers)
    before = [("Ann", "manager"), ("ann", "auditor"), ("ann (2)", "auditor"), ("gate", "manager")]
    before += [("gate", "camera"), ("gate", "camera")]
    with backend.database.transaction() as connection:
        command.upgrade(alembic_config(connection), "0015")
    with backend.database.transaction() as connection:
        act_as(connection, "someone")
        adding = "INSERT INTO tokens (name, role, digest, configured) VALUES (:name, :role, :digest, false)"
        for number, (name, role) in enumerate(before):
            connection.execute(text(adding), {"name": name, "role": role, "digest": digest_of(str(number))})
    backend.prepare()
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings.model_copy(update={"api_token": "unused"}))
        names = [gate.holder(str(number)).name for number in range(len(before))]
        assert names == ["Ann", "ann (2)'", "ann (2)", "gate (4)", "gate", "gate"]
        assert verify_history(connection) == []
    backend.database.engine.dispose()
