"""Closing deliveries and months: what is open, what is signed, and what comes later."""

import datetime
import hashlib
import io
import json
import re
import zipfile

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from browsing import assert_accessible
from console_use import console_page, send, told, visit
from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.custody.closing import signing
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.proof.dossier.seal import BrokenSeal, signer_of
from endgrain.db.actors import Actor
from endgrain.db.closing_tables import closing_files, is_closed
from endgrain.db.custody_tables import deliveries
from endgrain.local.system import System
from endgrain.queues import jobs
from endgrain.queues.steps import Step, Urgency
from trade import NORTH, SOUTH, answer

MARCH, LOAD = {"month": "2026-03"}, {"delivery": "D-1"}
MARKUP = "<b id=injected>&amp;'%s"


@pytest.fixture
def photos(trade):
    """In March: two attested logs, one of them over bark, one that did not come, and a stranger."""
    trade.site(trade.north, "Ridge", NORTH, permit="A 1")
    sent = {f"felled {n}": trade.send(trade.north, "forest", n, NORTH, site="Ridge", tag=n) for n in "123"}
    lines = [{"tag": n, "species": "gran", "volume_m3": int(n)} for n in "123"]
    lines[1]["bark"] = "over"
    papers = {"site": "Ridge", "date": "2026-03-04", "claim": "FSC Mix", "eudr_references": ["26SEREF1"]}
    trade.declare(trade.north, "D-1", declared=lines, verification_numbers={"26SEREF1": "VERIF1"}, **papers)
    return sent | {n: trade.send(trade.mill, "sawmill", n, delivery="D-1") for n in ("1", "2", "stranger")}


def preview(trade, period=MARCH):
    return answer(trade.mill.get("/api/closings/preview", params=period))


def order(trade, period=MARCH, **more):
    return trade.mill.post(
        "/api/closings", json={**period, "digest": preview(trade, period)["digest"], **more}
    )


def close(trade, period=MARCH, **more):
    return answer(order(trade, period, **more), 201)["id"]


def closing(trade, number):
    return answer(trade.mill.get(f"/api/closings/{number}"))


def later(trade, number):
    return {
        (fact["delivery"], fact["log"] or fact["declared"] or fact["site"] or fact["about"]): (
            fact["fate"],
            {each["field"]: (each["before"], each["after"]) for each in fact["changes"]},
        )
        for fact in closing(trade, number)["later"]
    }


def unpacked(data):
    signer_of(io.BytesIO(data))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def statement(trade, number):
    return unpacked(trade.mill.get(f"/api/closings/{number}/statement.zip").content)


def words_in(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())


def closed_names(trade):
    query = select(deliveries.c.name).where(is_closed(deliveries.c.id))
    return trade.desk.ask(lambda connection: connection.scalars(query).all())


def test_the_preview_lists_all_that_is_open_with_its_logs(trade, photos):
    one, two, stranger = (trade.face(photos[name])["log"] for name in ("1", "2", "stranger"))
    assert {each["topic"] for each in preview(trade)["open"]} == {"gap", "flag"}
    answer(trade.north.patch("/api/delivery", json={"name": "D-1", "claim": "FSC 100%"}))
    trade.accept_all()
    answer(
        trade.mill.patch("/api/delivery", json={"name": "Nordskog/D-1", "vehicle": "ABC 1", "why": "seen"})
    )
    answer(trade.correct(trade.north, photos["felled 1"], "withdraw"))
    answer(trade.correct(trade.mill, photos["felled 2"], "withdraw"))
    trade.site(trade.north, "Ridge", NORTH, approved=False, permit="B 2")
    answer(trade.mill.post("/api/site/rename", json={"name": "Ridge", "to": "Crest", "why": "its name"}))
    trade.site(trade.south, "Elsewhere", SOUTH, approved=False)
    two = trade.face(photos["2"])["log"]

    found = preview(trade)["open"]
    logs = {(each["topic"], each["kind"]): each["logs"] for each in found}
    assert stranger in logs["flag", "no_origin"] and logs["proposal", "proposed"] == [one]
    assert logs["change", "withdrew"] == [two] and one in logs["plot", "proposed"]
    changes = sorted(each["detail"] for each in found if each["topic"] == "change")
    assert len(changes) == 3, "an accepted proposal is listed once, and a rename not at all"
    assert "FSC Mix → FSC 100%. miller accepted it" in changes[0] and "(seen): vehicle: ABC 1" in changes[1]
    assert "Elsewhere" not in json.dumps(found)
    assert preview(trade, {"month": "2026-04"})["open"] == []
    signed = words_in(statement(trade, close(trade))["statement.pdf"])
    assert all(" ".join(each["detail"].split()) in signed for each in found if each["topic"] == "change")


def test_only_what_was_seen_is_signed_and_only_by_the_hosts_manager(trade, photos, client):
    seen = preview(trade)["digest"]
    assert preview(trade)["digest"] == seen
    answer(trade.correct(trade.north, photos["felled 1"], "withdraw"))  # it changes no figure
    assert "changed since the preview" in answer(order(trade, digest=seen), 409)["detail"]
    valid = {**MARCH, "digest": preview(trade)["digest"]}
    for other in (trade.north, trade.yard, client("auditor")):
        answer(other.post("/api/closings", json=valid), 403)
    with pytest.raises(Forbidden):
        signing.close(trade.desk.backend.acting_as(Actor(role="auditor")), signing.Close(**valid), "them")
    for wrong in ({}, {"month": "2026-13"}, {"month": "٢٠٢٦-03"}, MARCH | LOAD):
        assert trade.mill.get("/api/closings/preview", params=wrong).status_code in (400, 422)
    answer(trade.mill.get("/api/closings/preview?delivery=none"), 404)
    assert answer(trade.mill.get("/api/closings"))["items"] == []

    running = {"month": f"{datetime.date.today():%Y-%m}"}
    assert "has not ended" in answer(order(trade, running), 409)["detail"]
    assert "had not ended" in words_in(statement(trade, close(trade, running, early=True))["statement.pdf"])


def test_of_two_who_sign_at_once_one_is_refused(trade, photos, monkeypatch):
    files = signing._files

    def overtaken(*arguments):
        monkeypatch.setattr(signing, "_files", files)
        answer(trade.mill.post("/api/closings", json={**MARCH, "digest": digest}), 201)
        return files(*arguments)

    digest = preview(trade)["digest"]
    monkeypatch.setattr(signing, "_files", overtaken)
    with pytest.raises(EndgrainError, match="Someone else"):
        signing.close(trade.desk.backend, signing.Close(**MARCH, digest=digest), "slower")
    assert [each["signed_by"] for each in answer(trade.mill.get("/api/closings"))["items"]] == ["miller"]


def test_the_statement_agrees_with_the_totals_and_reads_well(trade, photos):
    names = [f"Łódź Ωμέγα Щит 木 {MARKUP} {number}" for number in range(70)]
    for name in [*names, "../../x" + "W" * 190]:
        lots = [{"species": "tall", "volume_m3": 0.5}]
        trade.declare(
            trade.mill, name, date="2026-03-31", supplier="long " * (1 if name in names else 399), lots=lots
        )
    files = statement(trade, close(trade, why=MARKUP))

    figures = json.loads(files["statement.json"])["figures"]
    total = answer(trade.mill.get("/api/totals?since=2026-03-01&until=2026-03-31"))["total"]
    assert figures["total"] == total
    assert (total["received"]["volume_m3"], total["received"]["over_bark_m3"]) == (1, 2)
    for grouping in ("by_source", "by_species", "by_claim", "by_delivery", "by_site"):
        for part, field in (("received", "logs"), ("received", "over_bark_m3"), ("unseen", "volume_m3")):
            assert sum(each[part][field] for each in figures[grouping]) == total[part][field]
    assert sum(row["volume_m3"] or 0 for row in json.loads(files["wood.json"])["wood"]) == 6 + 71 * 0.5

    pages, said = PdfReader(io.BytesIO(files["statement.pdf"])).pages, words_in(files["statement.pdf"])
    assert len(pages) > 5 and {round(page.mediabox.width) for page in pages} == {595}
    assert re.search(rf"Page 2 of\s*{len(pages)}\b", pages[1].extract_text())
    for part in (
        "Signed by miller",
        "2026-03-01 to 2026-03-31",
        "Picea abies",
        "FSC Mix",
        "26SEREF1",
        "VERIF1",
    ):
        assert part in said
    assert f"Łódź Ωμέγα Щит [U+6728] {MARKUP} 69" in said and "Received 3 1.000 2.000 1" in said
    assert not re.search("certified|compliant", said, re.IGNORECASE)
    assert all(re.fullmatch(r"[\w/-]+(\.\w+)?", name) for name in files)
    listed = dict(line.split("  ")[::-1] for line in files["SHA256SUMS"].decode().splitlines())
    assert all(hashlib.sha256(files[name]).hexdigest() == listed[name] for name in listed)


def test_later_facts_are_listed_against_figures_that_stay(trade, photos):
    month, load = close(trade), close(trade, LOAD)
    signed, first = closing(trade, month)["statement"], statement(trade, month)
    for kind, name, to in (("site", "Ridge", "Crest"), ("delivery", "D-1", "D-one")):
        answer(trade.mill.post(f"/api/{kind}/rename", json={"name": name, "to": to, "why": "its name"}))
    assert later(trade, month) == later(trade, load) == {}

    def said_live(path, **asked):
        closed = answer(trade.mill.get(path, params=asked))["closed"]
        return {each["id"]: bool(each["later_facts"]) for each in closed}

    assert said_live("/api/delivery", name="D-one") == {month: False, load: False}
    assert said_live("/api/totals") == {month: False} and said_live("/api/totals", since="2026-04-01") == {}
    assert answer(trade.north.get("/api/delivery?name=D-one"))["closed"] == []

    third = trade.face(trade.send(trade.mill, "sawmill", "3", delivery="D-one"))["log"]
    answer(trade.correct(trade.north, photos["felled 1"], "withdraw"))
    assert len(later(trade, load)) == 1 + (("Nordskog/D-one", "delivery") in later(trade, load))
    trade.site(trade.north, "Crest", NORTH, approved=False, permit="B 2")
    trade.accept_all()
    trade.declare(trade.mill, "D-2", date="2026-03-09", lots=[{"volume_m3": 7}])
    facts, one = later(trade, month), trade.face(photos["1"])["log"]
    assert facts["Nordskog/D-one", third][1]["grade"] == ("unseen", "attested")
    assert facts["Nordskog/D-one", one][1]["grade"][0] == "attested"
    assert facts[None, "Nordskog/Crest"] == ("changed", {"permit": ("A 1", "B 2")})
    assert facts["D-2", "delivery"][0] == "came" and facts["D-2", "lot"][1]["volume_m3"] == (None, "7")
    assert said_live("/api/delivery", name="D-2") == said_live("/api/totals") == {month: True}
    assert said_live("/api/totals", delivery="D-one") == {month: True, load: True}
    for path in ("/api/totals.csv", "/api/exports/statement"):
        assert trade.mill.get(path).headers["Endgrain-Closed"] == f"{month}={len(facts)}"

    answer(trade.mill.patch("/api/delivery", json={"name": "Nordskog/D-one", "date": "2026-04-01"}))
    assert {fate for (name, _), (fate, _) in later(trade, month).items() if name != "D-2"} == {"left"}
    assert later(trade, load)["Nordskog/D-one", "delivery"][1]["day"] == ("2026-03-04", "2026-04-01")
    assert said_live("/api/delivery", name="D-one") == {month: True, load: True}
    counts = {each["id"]: each["later_facts"] for each in answer(trade.mill.get("/api/closings"))["items"]}
    assert counts == {number: len(closing(trade, number)["later"]) for number in (month, load)}
    again = statement(trade, month)
    assert closing(trade, month)["statement"] == signed
    changed = {name for name in first if first[name] != again.get(name)}
    assert changed == {"version.json", "later-facts.json", "SHA256SUMS", "SHA256SUMS.sig"}


def test_a_merged_delivery_is_a_later_fact_and_a_closed_one_is_not_deleted(trade):
    for name in ("A", "B"):
        trade.declare(trade.mill, name, date="2026-03-09", lots=[{"volume_m3": 7}])
    load, month = close(trade, {"delivery": "A"}), close(trade)
    answer(trade.mill.post("/api/delivery/delete", json={"name": "B", "why": "w"}), 409)
    answer(trade.mill.post("/api/delivery/merge", json={"name": "A", "to": "B", "why": "one load"}))
    assert closing(trade, load)["version"]["name_today"] is None
    assert later(trade, load)["A", "lot"][0] == "left"
    assert later(trade, month)["B", "lot"][1]["volume_m3"] == ("7", "14")
    assert "merged into another" in trade.mill.get(f"/closings/{load}").text


def test_versions_name_each_other_and_are_kept_for_good(trade, photos):
    assert "is not closed" in trade.mill.post("/api/closings/reopen", json={**MARCH, "why": "w"}).text
    first = close(trade)
    assert closed_names(trade) == ["Nordskog/D-1"]
    trade.send(trade.mill, "sawmill", "3", delivery="D-1")
    assert "needs a reason" in answer(order(trade), 409)["detail"]
    second = close(trade, why="the third log came")
    answer(trade.mill.post("/api/closings/reopen", json={**MARCH, "why": "the auditor asks"}))
    assert closed_names(trade) == [] and answer(trade.mill.get("/api/totals"))["closed"] == []
    assert json.loads(statement(trade, second)["version.json"])["state"] == "reopened"
    third = close(trade, why="answered")

    labels = [json.loads(statement(trade, number)["version.json"]) for number in (first, second, third)]
    assert [each["state"] for each in labels] == ["replaced", "replaced", "closed"]
    assert [each["replaces"]["fingerprint"] for each in labels[1:]] == [
        each["fingerprint"] for each in labels[:2]
    ]
    assert "grade: unseen → attested" in words_in(statement(trade, second)["statement.pdf"])
    assert "the auditor asks" in words_in(statement(trade, third)["statement.pdf"])
    assert "2026-03 reopened" in trade.mill.get("/history").text
    assert "closings" not in trade.north.get("/api/history").text
    assert answer(trade.mill.get("/api/audit"))["problems"] == []

    forgery = f"UPDATE closing_files SET data = 'x' WHERE closing_id = {first} AND path = 'statement.pdf'"
    for change in (forgery, "DELETE FROM closings"):
        with pytest.raises(DBAPIError, match="append-only"), trade.desk.database.transaction() as connection:
            connection.execute(text(change))
    with trade.desk.database.transaction() as connection:
        connection.execute(text(f"ALTER TABLE closing_files DISABLE TRIGGER append_only; {forgery}"))
    assert f"files of closing {first} are not" in answer(trade.mill.get("/api/audit"))["problems"][0]
    for form in ("zip", "pdf"):
        answer(trade.mill.get(f"/api/closings/{first}/statement.{form}"), 409)


@pytest.mark.parametrize("keep_faces", [False, True])
def test_an_erased_photo_leaves_a_signed_statement(trade, photos, keep_faces):
    original = trade.mill.get(f"/api/photos/{photos['1']}/original").content
    number = close(trade, LOAD)
    before = statement(trade, number)
    [path] = [name for name, data in before.items() if data == original]
    stored = trade.desk.ask(lambda connection: connection.scalars(select(closing_files.c.data)).all())
    assert not any(b"JFIF" in bytes(data) or b"/Subtype /Image" in bytes(data) for data in stored)
    answer(trade.correct(trade.mill, photos["1"], "erase", keep_faces=keep_faces))
    after = statement(trade, number)
    assert path not in after and path in after["pictures-left-out.txt"].decode()
    assert after["statement.pdf"] == before["statement.pdf"]
    assert keep_faces == (later(trade, number) == {}), "a log whose photo is gone is only claimed"


def test_a_months_dossier_has_each_delivery_and_no_originals(trade, photos):
    trade.declare(trade.south, "Secret load", date="2026-03-09", lots=[{"volume_m3": 7}])
    came = trade.send(trade.mill, "sawmill", trade.picture("loose", time="2026:03:09 10:00:00"))
    loose = trade.face(came)
    files = unpacked(trade.mill.get("/api/dossier", params=MARCH).content)
    folders = re.findall(r'href="([^"]+)report.html"', files["report.html"].decode())
    logs = [
        [each["log"] for each in json.loads(files[f"{folder}dossier.json"])["logs"]] for folder in folders
    ]
    assert [len(each) for each in logs] == [4, 0, 1] and logs[2] == [loose["log"]]
    original = trade.mill.get(f"/api/photos/{photos['1']}/original").content
    assert original not in files.values()
    assert hashlib.sha256(original).hexdigest() in files[f"{folders[0]}dossier.json"].decode()
    theirs = str(unpacked(trade.north.get("/api/dossier", params=MARCH).content))
    assert "D-1" in theirs and "Secret" not in theirs and loose["log"] not in theirs
    answer(trade.mill.get("/api/dossier", params=MARCH | LOAD), 409)

    answer(trade.correct(trade.mill, came, tag="9"))
    signed = statement(trade, close(trade))
    assert {f"dossier/{folder}report.html" for folder in folders} <= signed.keys()
    [change] = [each for each in json.loads(signed["statement.json"])["open"] if each["topic"] == "change"]
    assert change["logs"] == [loose["log"]]


def test_a_log_that_was_sold_on_counts_once_and_is_no_later_fact(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "one", NORTH, site="Ridge", tag="1")
    line, papers = {"tag": "1", "volume_m3": 2}, {"date": "2026-03-04"}
    trade.declare(trade.north, "D-1", declared=[line], receiver="Kajen", **papers)
    trade.send(trade.yard, "yard", "one", delivery="D-1")
    trade.declare(trade.yard, "K-1", declared=[line | {"tag": "Nordskog/1"}], **papers)
    trade.send(trade.mill, "sawmill", "one", delivery="K-1")
    number = close(trade)
    assert closing(trade, number)["statement"]["figures"]["total"]["received"]["volume_m3"] == 2
    closed = [answer(trade.mill.get("/api/delivery", params={"name": n}))["closed"] for n in ("D-1", "K-1")]
    assert [[each["later_facts"] for each in own] for own in closed] == [[], [0]]


def test_the_commands_close_and_verify_with_no_server(trade, photos, run, tmp_path, monkeypatch):
    march, first, second = ("--month", "2026-03"), tmp_path / "first.zip", tmp_path / "second.zip"
    shown = run("close", *march)
    assert "Open flags" in shown and "Nothing is signed" in shown and run("closing", "list", "--json") == []
    [seen] = run("close", *march, "--dry-run", "--yes", "--json")
    run("close", status=2)
    for wrong, words in ((("--digest", "0" * 64), "changed since"), (("-o", tmp_path / "no/x"), "folder")):
        with pytest.raises(EndgrainError, match=words):
            run("close", *march, "--yes", *wrong)
    assert "version 1" in run(
        "close", *march, "--yes", "--digest", seen["digest"], "--who", "Maja", "-o", first
    )
    assert "agree with it" in run("totals")
    trade.send(trade.mill, "sawmill", "3", delivery="D-1")
    assert "grade: unseen → attested" in run("closing", "show", *march)
    for asking in (("totals",), ("statement",), ("export", "statement")):
        assert "differ from it" in run(*asking)
    assert "differ from it" in run("reconcile", "D-1")
    assert run("reconcile", "D-1", "--json")[0]["closed"][0]["later_facts"]
    with pytest.raises(EndgrainError, match="Give --why"):
        run("close", *march, "--yes")
    run("close", *march, "--yes", "--why", "a late log")
    run("closing", "reopen", *march, "--why", "asked")
    assert "reopened" in run("closing", "list")
    run("closing", "download", second, *march)
    run("dossier", tmp_path / "month.zip", *march)
    [key] = run("key", "--json")

    monkeypatch.setattr(System, "connect", None)
    assert "month 2026-03, version 1, signed by Maja" in run("verify-dossier", first, "--key", key["key"])
    said = run("verify-dossier", second, "--key", key["key"])
    assert "replaces version 1, signed by Maja" in said and "had been reopened" in said
    assert "statement" not in run("verify-dossier", tmp_path / "month.zip", "--key", key["key"], "--json")[0]
    first.write_bytes(first.read_bytes().replace(b"%PDF-1", b"%PDF-2"))
    with pytest.raises(BrokenSeal):
        run("verify-dossier", first, "--key", key["key"])


def test_a_manager_closes_a_month_in_the_browser(trade, photos, tmp_path):
    def assert_usable():
        assert_accessible(page)
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        assert page.locator("#injected").count() == 0
        page.set_viewport_size({"width": 1280, "height": 720})

    trade.declare(trade.mill, MARKUP, date="2026-03-09", supplier=MARKUP, lots=[{"volume_m3": 7}])
    with console_page(trade.desk.backend) as page:
        visit(page, trade.mill, "/")
        page.get_by_role("link", name="Signed statements").click()
        send(page, None, "See what is open", Month="2026-03")
        flags = page.locator("section", has_text="Open flags")
        expect(flags.get_by_role("link", name=trade.face(photos["stranger"])["log"])).to_be_visible()
        assert_usable()
        answer(trade.correct(trade.north, photos["felled 1"], "withdraw", why=MARKUP))
        expect(send(page, None, "Close and sign")).to_contain_text("changed since the preview")
        page.reload()
        send(page, None, "Close and sign", A_remark=MARKUP)
        told(page, "closed and signed")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download signed statement").click()
        assert download.value.suggested_filename == "statement-2026-03-v1.zip"
        assert "statement.pdf" in unpacked(download.value.path().read_bytes())

        trade.send(trade.mill, "sawmill", "3", delivery="D-1")
        for path in ("/deliveries", "/closings", "/totals", "/statement", "/delivery?name=D-1"):
            page.goto(path)
            expect(page.locator("main")).to_contain_text("later fact")
            assert_usable()
        page.get_by_role("link", name="later fact").click()
        expect(page.locator("section", has_text="Later facts")).to_contain_text("grade: attested")
        assert_usable()
        send(page, "Reopen…", "Reopen", Why_reopen="a late log")
        told(page, "reopened")
        page.get_by_role("link", name="Prepare a new version").click()
        assert_usable()
        send(page, None, "Close and sign", Why_a_new_version="a late log")
        expect(page.get_by_role("heading", level=1)).to_have_text("Month 2026-03, version 2")
        page.goto("/delivery?name=D-1")
        page.get_by_role("link", name="Close…").click()
        send(page, None, "Close and sign")
        expect(page.get_by_role("heading", level=1)).to_have_text("Delivery Nordskog/D-1, version 1")


def test_a_search_that_is_still_to_come_is_an_open_matter(trade, photos):
    def waiting():
        return [each["deliveries"] for each in preview(trade)["open"] if each["kind"] == "still_searched"]

    trade.desk.change(jobs.begin, photos["1"], Step.MATCH, Urgency.CAMERA)
    trade.desk.change(jobs.finish_for_the_line, [photos["1"]])
    assert waiting() == [["Nordskog/D-1"]]
    trade.desk.change(jobs.finish, [photos["1"]], PhotoStatus.DONE)
    assert waiting() == []
