"""Office work as jobs of a worker, and large changes beside the line."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe
from threading import Event

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select, text, update

from browsing import assert_accessible
from console_use import console_page, visit
from endgrain.access.tokens import revoke_token
from endgrain.api_worker.runner import Superseded
from endgrain.api_worker.service import Runner, start_process
from endgrain.custody.common.problems import Conflict
from endgrain.custody.history.audit import verify_history
from endgrain.custody.history.backlog import has_backlog
from endgrain.custody.imports import importing, saving
from endgrain.custody.linking import settling
from endgrain.custody.proof import exporting
from endgrain.custody.registry import catalogue
from endgrain.db.custody_tables import imports, names
from endgrain.db.job_tables import api_job_parts, api_jobs
from endgrain.db.locks import Lock, try_hold
from endgrain.queues.api_jobs import claim_next, fail
from harness import eventually
from job_worker import working
from trade import NORTH, answer

LATER = {"Prefer": "wait=5, respond-async"}
SHEET = {"data": {"kind": "logs"}, "files": {"file": ("logs.csv", "tag,site,volume_m3\nT1,Hill,0.5")}}


def count(desk, table):
    with desk.database.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def finished(client, accepted):
    answer(accepted, 202)
    eventually(lambda: answer(client.get(accepted.headers["Location"]))["state"] in ("done", "failed"))
    return accepted.json()["answer"]


def test_wood_is_received_during_an_import_and_turns_its_change_into_a_proposal(trade, monkeypatch):
    trade.site(trade.north, "Hill", NORTH)
    trade.load(trade.north, "logs", "tag,site,volume_m3", "T1,Hill,0.5", "T2,Hill,0.5")
    trade.send(trade.north, "forest", "one", NORTH, site="Hill", tag="T1")
    trade.send(trade.north, "forest", "two", NORTH, site="Hill", tag="T2")
    trade.declare(trade.north, "Load", "T3"), trade.load(trade.north, "logs", "tag,volume_m3", "T3,0.5")
    receipts, saved = [], saving.keep_outcome

    def receive_before_commit(*arguments):
        if receipts:
            ThreadPoolExecutor().submit(receipts.pop()).result(60)
        saved(*arguments)

    monkeypatch.setattr(saving, "keep_outcome", receive_before_commit)
    for tag, receipt, proposed in (
        ("T1", lambda: trade.send(trade.mill, "sawmill", "one", delivery="New", tag="new"), 1),
        ("T3", lambda: answer(trade.post(trade.mill, "sawmill", trade.picture("x"), delivery="Load")), 1),
        ("T2", lambda: trade.send(trade.mill, "sawmill", "another's"), 0),
    ):
        receipts.append(receipt)
        made = trade.load(trade.north, "logs", "tag,site,volume_m3", f"{tag},Hill,0.9", f"N{tag},Dale,1")
        assert (made["added"], made["proposed"], made["changed"]) == (1, proposed, 1 - proposed), tag
    assert sorted(each["key"] for each in trade.proposals()) == ["Nordskog/T1", "Nordskog/T3"]
    assert trade.desk.ask(verify_history) == []


def test_the_line_goes_on_while_an_import_adds_the_names_that_photos_bring(trade, monkeypatch):
    meanwhile, at_stake = [], saving._at_stake

    def before_the_commit(*arguments):
        ThreadPoolExecutor().submit(meanwhile.pop()).result(20)
        return at_stake(*arguments)

    def photograph():
        trade.send(trade.north, "forest", "one", site="Hill", tag="T1")
        trade.send(trade.mill, "sawmill", "one", delivery="Load")
        trade.send(trade.mill, "sawmill", "two", delivery="Unheard of", tag="new")

    def photograph_and_fail():
        trade.send(trade.north, "forest", "three", site="Dale")
        raise Conflict("It fails.")

    monkeypatch.setattr(saving, "_at_stake", before_the_commit)
    meanwhile.append(photograph)
    trade.load(trade.north, "deliveries", "delivery,tag,site", "Load,T1,Hill")
    assert [line[:2] for line in trade.lines("Nordskog/Load")] == [("matched", "Nordskog/T1")]
    meanwhile.append(photograph_and_fail)
    sheet = {"file": ("sites.csv", "site,country\nDale,SE")}
    answer(trade.north.post("/api/imports", data={"kind": "sites"}, files=sheet), 409)
    settling.register_missed(trade.desk.database)
    assert [each["name"] for each in answer(trade.north.get("/api/sites"))["items"]] == ["Dale", "Hill"]
    assert trade.desk.ask(verify_history) == []


def test_long_papers_are_saved_beside_the_line_and_suppliers_leave_the_host_its_turn(trade, monkeypatch):
    database, save, waiting = trade.desk.database, catalogue.save_deliveries, ThreadPoolExecutor(9)
    changes = []

    def change(who, number):
        changes.append(waiting.submit(who.patch, "/api/site", json={"name": f"Site {number}"}))

    def beside_the_line(*arguments):
        saved = save(*arguments)
        with database.transaction() as connection:
            assert try_hold(connection, Lock.GROUPING) and try_hold(connection, Lock.NAMES)
        for number in range(5):
            change(trade.south, number)
        eventually(lambda: any(each.done() for each in changes))
        change(trade.mill, 5)
        eventually(lambda: sum(each.done() for each in changes) + waiting_for_locks(database) == 6)
        return saved

    monkeypatch.setattr(catalogue, "save_deliveries", beside_the_line)
    tags = [f"T{number}" for number in range(1001)]
    assert trade.declare(trade.north, "Load", *tags, why="the whole train")["added"] == 1
    *theirs, hosts = (each.result().status_code for each in changes)
    assert (set(theirs), hosts) == ({200, 503}, 200)
    entries = answer(trade.mill.get("/api/history"))["items"]
    assert [each["why"] for each in entries if each["subject"] == "deliveries"] == ["the whole train"]


def waiting_for_locks(database):
    with database.connect() as connection:
        return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))


def test_a_pile_is_settled_a_few_faces_at_a_time(trade, monkeypatch):
    pile = trade.picture(*map(str, range(25)), at=NORTH)
    trade.send(trade.north, "forest", pile, site="Hill")
    batches, regroup = [], settling.regroup
    monkeypatch.setattr(settling, "HOLD_SECONDS", 0)
    monkeypatch.setattr(settling, "regroup", lambda *given: (batches.append(given[1]), regroup(*given)))
    trade.site(trade.north, "Hill", NORTH)
    assert max(map(len, batches)) <= settling.FIRST_BATCH and len(set().union(*batches)) == 25


def test_a_closing_sees_an_imports_changes_at_their_own_time_before_they_are_chained(trade, monkeypatch):
    monkeypatch.setattr(saving, "chain_backlog", lambda _: None)
    trade.load(trade.mill, "deliveries", "delivery,tag,vehicle", "Load,T1,first")
    trade.load(trade.mill, "deliveries", "delivery,tag,vehicle", "Load,T1,early")
    trade.send(trade.mill, "sawmill", "one", delivery="Load", tag="T1")
    trade.load(trade.mill, "deliveries", "delivery,tag,vehicle", "Load,T1,late")
    preview = answer(trade.mill.get("/api/closings/preview", params={"delivery": "Load"}))
    [matter] = (each["detail"] for each in preview["open"] if each["kind"] == "changed")
    assert "late" in matter and "first" not in matter


def test_the_history_is_whole_with_a_backlog_and_a_refusal_leaves_no_name(desk, client, monkeypatch):
    mill, circle = client("admin"), {"file": ("logs.csv", "tag,parent,site,volume_m3\nA,B,Hill,1\nB,A,Hill,")}
    for dry_run in (True, False):
        refused = mill.post("/api/imports", data={"kind": "logs", "dry_run": dry_run}, files=circle)
        assert "cut from itself" in answer(refused, 409)["detail"]
        assert count(desk, names) == 0

    monkeypatch.setattr(saving, "chain_backlog", lambda _: None)  # as if its process died after the commit
    stale = {"Endgrain-Seen": mill.get("/api/sites").headers["Endgrain-Seen"]}
    desk.load("logs", "\n".join(["tag,volume_m3", *(f"T{number},1" for number in range(450))]))
    assert mill.patch("/api/tag", json={"tag": "T7", "volume_m3": 2}, headers=stale).status_code == 409
    answer(mill.patch("/api/tag", json={"tag": "T7", "volume_m3": 2}))
    assert desk.ask(has_backlog) and answer(mill.get("/api/audit"))["problems"] == []
    assert mill.get("/api/dossier", params={"month": "2026-03"}).status_code == 200
    assert not desk.ask(has_backlog) and answer(mill.get("/api/audit"))["problems"] == []


def test_a_job_answers_as_its_call_does_and_only_to_its_caller(trade):
    north, desk = trade.north, trade.desk
    trade.send(north, "forest", "ours", site="Hill"), trade.send(trade.south, "forest", "theirs", site="Hush")
    for path, status in (("exports/csv", 200), ("exports/reconciliation", 409), ("dossier?delivery=No", 404)):
        waited, address = north.get(f"/api/{path}"), finished(north, north.get(f"/api/{path}", headers=LATER))
        for other in (trade.south, trade.mill):
            assert other.get(address).status_code == 404 and answer(other.get("/api/jobs")) == []
        fetched = north.get(address)
        assert (fetched.status_code, fetched.content) == (status, waited.content)
        assert fetched.headers == waited.headers and b"Hush" not in fetched.content
        assert north.get(address).status_code == (404 if status == 200 else status)
    once = LATER | {"Idempotency-Key": "1"}
    first, again = (north.post("/api/imports", **SHEET, headers=once) for _ in range(2))
    assert first.json() == again.json() and answer(north.get(finished(north, first)))["added"] == 1
    assert answer(north.get("/api/imports"))["items"][0]["who"] == "norther"

    with desk.database.transaction() as connection:
        connection.execute(update(api_jobs).values(kept_until=func.now()))
    eventually(lambda: count(desk, api_jobs) == count(desk, api_job_parts) == 0)


def test_an_erasure_has_a_waiting_dossier_made_again(trade):
    picture = trade.picture("one")
    photo = trade.send(trade.mill, "forest", picture, site="Hill")
    asked = trade.mill.get("/api/dossier", params={"log": trade.face(photo)["log"]}, headers=LATER)
    finished(trade.mill, asked)
    stored = select(api_job_parts.c.data).where(api_job_parts.c.file == "answer")
    assert picture in trade.desk.ask(lambda connection: b"".join(connection.scalars(stored)))
    answer(trade.correct(trade.mill, photo, "erase"))
    dossier = trade.mill.get(finished(trade.mill, asked)).content
    assert picture not in dossier and "SHA256SUMS" in zipfile.ZipFile(io.BytesIO(dossier)).namelist()


def test_organisations_take_turns_and_without_a_worker_nothing_is_left_to_happen(trade):
    desk = trade.desk
    desk.worker.close()
    assert trade.mill.post("/api/imports", **SHEET).status_code == 503
    assert count(desk, api_jobs) == 0
    others = [trade.client("supplier", name=name, organisation="Nordskog") for name in ("second", "third")]
    askers = [trade.north, trade.north, *others, trade.south, trade.yard]
    ids = [answer(each.get("/api/exports/csv", headers=LATER), 202)["id"] for each in askers]
    with desk.database.transaction() as connection:
        claims = list(iter(lambda: claim_next(connection), None))
        assert [ids.index(each.job) for each in claims] == [0, 4, 5, 2]
        fail(connection, claims[0], "over")
        assert claim_next(connection).job == ids[1]


def test_a_revoked_tokens_jobs_change_nothing(trade, monkeypatch):
    desk, reads, read = trade.desk, [], importing.read_records

    def revoke_and_read(*given):
        with desk.database.transaction() as connection:
            reads.append(revoke_token(connection, connection.scalar(select(api_jobs.c.token_id))))
        return read(*given)

    monkeypatch.setattr(importing, "read_records", revoke_and_read)
    desk.worker.close()
    for _running_and_queued in range(2):
        answer(trade.north.post("/api/imports", **SHEET, headers=LATER), 202)
    with working(desk.backend):
        failed = select(func.count()).where(
            api_jobs.c.state == "failed", api_jobs.c.answer.contains("revoked")
        )
        eventually(lambda: desk.ask(lambda connection: connection.scalar(failed)) == 2)
    assert (len(reads), count(desk, imports), count(desk, names)) == (1, 0, 0)


def test_a_job_outlives_its_runner_and_imports_once(desk, client, monkeypatch):
    mill, started = client("admin"), []

    def die(_):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(saving, "chain_backlog", die)  # just after the commit
        patch.setattr("threading.excepthook", lambda _: None)
        assert answer(mill.post("/api/imports", **SHEET))["added"] == 1
    assert count(desk, imports) == 1

    def dead():
        ours, theirs = Pipe()
        theirs.close()
        started.append(ours)
        return Runner(ours, kill=lambda: None)

    desk.worker.close()
    with working(desk.backend, dead):
        assert "stopped 4 times" in answer(mill.get("/api/exports/csv"), 500)["detail"]
        assert len(started) == 4
    with working(desk.backend, lambda: start_process(desk.backend.settings) if len(started) > 4 else dead()):
        assert mill.get("/api/exports/csv").text.lstrip("\ufeff").startswith("log,stage")
        assert len(started) == 5


def test_a_job_whose_files_a_crash_has_emptied_fails_plainly(desk, client):
    mill = client("admin")
    desk.worker.close()
    asked = mill.post("/api/imports", **SHEET, headers=LATER)
    with desk.database.transaction() as connection:
        connection.execute(text("TRUNCATE api_job_parts"))
    with working(desk.backend):
        assert mill.get(finished(mill, asked)).status_code == 503
    assert count(desk, imports) == 0


def test_the_console_shows_progress_and_leaving_ends_the_work(desk, client, monkeypatch):
    may_read, is_stopped, read = Event(), Event(), importing.read_records
    monkeypatch.setattr(importing, "read_records", lambda *given: may_read.wait(60) and read(*given))

    def search_for_ever(*_):
        with pytest.raises(Superseded):
            eventually(lambda: exporting.report(exporting.JobStep.GATHERING, 1, 2))
        is_stopped.set()
        raise Superseded

    monkeypatch.setattr(exporting, "search_logs", search_for_ever)
    with console_page(desk.backend) as page:
        visit(page, client("admin"), "/import")
        sheet = {"name": "sites.csv", "mimeType": "text/csv", "buffer": b"site,supplier\nHill,Berg"}
        page.locator("input[type=file]").first.set_input_files(sheet)
        page.locator("main form").first.evaluate("form => form.requestSubmit()")
        expect(page.locator(".working")).to_have_text("Reading the file…")
        assert_accessible(page)
        may_read.set()
        expect(page.locator("h1")).to_contain_text("sites.csv")

        page.goto("/flags")
        # Playwright looks at no page while a link is being followed.
        with page.expect_console_message(lambda said: said.text == "Gathering the logs… 0.5", timeout=60_000):
            page.evaluate(WATCH_AND_DOWNLOAD)
        page.goto("/logs")
        assert is_stopped.wait(60)
    assert count(desk, api_jobs) == 0


WATCH_AND_DOWNLOAD = """() => {
  const tell = (label) => label && console.log(`${label.textContent} ${label.lastChild.value}`);
  setInterval(() => tell(document.querySelector(".working")), 100);
  setTimeout(() => document.querySelector("a.button[href^='/api/']").click(), 100);
}"""
