import hashlib
import io
import json
import random
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select, text, update

from endgrain.custody.corrections.removing import remove_erased
from endgrain.custody.corrections.same_bytes import hold_bytes
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos
from endgrain.ingest import intake
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from endgrain.operations.backup import back_up
from endgrain.operations.verify import verify
from harness import eventually
from trade import FAR, NORTH, SOUTH, answer

SEEDS = range(4)


def honest_load(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.declare(trade.north, "D-1", "1", "2", site="Ridge")
    pictures = {(stage, log): trade.picture(log, at=NORTH) for stage in ("forest", "sawmill") for log in "12"}
    felled = [
        trade.send(trade.north, "forest", pictures["forest", log], site="Ridge", tag=log) for log in "12"
    ]
    received = [trade.send(trade.mill, "sawmill", pictures["sawmill", log], delivery="D-1") for log in "12"]
    return pictures, felled, received


def test_each_mistake_once_corrected_leaves_the_answers_as_they_were(trade):
    north, mill = trade.north, trade.mill
    pictures, felled, received = honest_load(trade)
    right = trade.answers(), trade.answers(north)

    def mended(mend):
        trade.accept_all()
        assert (trade.answers(), trade.answers(north)) != right
        answer(mend())
        trade.accept_all()
        assert (trade.answers(), trade.answers(north)) == right

    for who, photo, wrong, back in (
        (north, felled[0], {"site": "Rigde"}, {"site": "Ridge"}),
        (mill, felled[0], {"tag": "2", "delivery": "D-7"}, {"tag": "1", "delivery": None}),
        (north, felled[1], {"latitude": FAR[0], "longitude": FAR[1]}, {"latitude": None, "longitude": None}),
        (
            mill,
            received[0],
            {"taken_at": "2026-01-05T10:00Z", "delivery": "D-2"},
            {"taken_at": None, "delivery": "D-1"},
        ),
        (mill, received[1], {"stage": "forest", "site": "Mill"}, {"stage": "sawmill", "site": None}),
    ):
        answer(trade.correct(who, photo, **wrong))
        mended(partial(trade.correct, who, photo, **back))
    answer(trade.correct(north, felled[0], "withdraw"))
    trade.accept_all()
    assert trade.verdict(received[0]) == ("none", "no_origin")
    mended(partial(trade.correct, north, felled[0], "restore"))

    again = trade.send(mill, "forest", pictures["sawmill", "1"], site="Elsewhere")
    mended(partial(trade.correct, mill, again, "withdraw"))
    again = trade.send(mill, "sawmill", pictures["sawmill", "2"], delivery="D-11")
    mended(partial(trade.correct, mill, again, delivery="D-1"))
    assert answer(mill.get(f"/api/photos/{again}"))["status"] == "duplicate"
    upload = answer(
        trade.post(north, "forest", *(trade.picture(log) for log in "xyz"), site="Other", delivery="D-1")
    )
    trade.work()
    mended(partial(trade.correct, north, upload[1]["id"], "withdraw", whole_upload=True))

    answer(north.post("/api/site/rename", json={"name": "ridge", "to": "Rigde", "why": "w"}))
    mended(partial(north.post, "/api/site/rename", json={"name": "Rigde", "to": "Ridge", "why": "w"}))
    trade.declare(north, "D1", "2", site="Ridge"), trade.declare(north, "D-1", "1")
    answer(trade.correct(mill, received[1], delivery="D1"))
    assert mill.post("/api/delivery/delete", json={"name": "D1", "why": "w"}).status_code == 409
    mended(partial(mill.post, "/api/delivery/merge", json={"name": "D1", "to": "D-1", "why": "w"}))
    trade.site(north, "Spare", SOUTH)
    mended(partial(north.post, "/api/site/delete", json={"name": "Spare", "why": "not ours"}))

    assert answer(mill.get("/api/audit"))["problems"] == []
    told = {(each["who"], each["why"]) for each in answer(north.get("/api/history?limit=1000"))["items"]}
    assert told >= {("norther", "a mistake"), ("miller", "a mistake"), ("norther", "not ours")}


def test_links_and_flags_are_the_same_for_any_order_of_photos_claims_and_corrections(trade):
    """Each round has names and logs of its own. Its pictures' hashes, which break ties, rank alike."""

    def outcome(seed, order):
        chance, mark = random.Random(seed), f"r{seed}x{order}x"
        sites, loads = [f"{mark}A", f"{mark}B"], [f"Nordskog/{mark}D1", f"Nordskog/{mark}D2", None]
        pictures = []
        for number in range(5):
            at = chance.choice([NORTH, NORTH, FAR])
            tries = iter(partial(trade.picture, f"{mark}{number % 2}", at=at), None)
            pictures.append(
                next(each for each in tries if hashlib.sha256(each).digest()[0] * 5 // 256 == number)
            )

        def claims(who):
            if who is trade.mill and chance.random() < 0.8:
                return {
                    "stage": chance.choice(["yard", "sawmill", "sawmill"]),
                    "site": None,
                    "delivery": chance.choice(loads),
                }
            return {"stage": "forest", "site": chance.choice(sites), "delivery": None}

        photos = {}

        def life(number, who, data, first, then):
            photo = photos[number] = trade.send(
                who, picture=data, **{name: value or "" for name, value in first.items()}
            )
            trade.accept_all()
            for action, given in then:
                yield
                answer(trade.correct(who, photo, action, **given))
                trade.accept_all()

        def once(action, *arguments, **options):
            yield
            action(*arguments, **options)

        lives = [
            once(trade.site, trade.north, sites[0], NORTH),
            once(trade.declare, trade.north, f"{mark}D1"),
        ]
        lives.append(once(trade.declare, trade.north, f"{mark}D2"))
        senders = [trade.north, trade.north, trade.mill, trade.mill, trade.mill, trade.south]
        sent = [(chance.choice(senders), data) for data in (*pictures, *chance.sample(pictures, 2))]
        for number, (who, data) in enumerate(sent):
            first, last = claims(who), claims(who)
            then = chance.choice([[], [(None, last)], [("withdraw", {}), (None, last), ("restore", {})]])
            # A correction is also for the duplicates that a photo has by then, and for no later one.
            lives.append(life(number, who, data, first, then if sent.count((who, data)) == 1 else []))
        shuffling = random.Random(order)
        while lives:
            if next(chosen := shuffling.choice(lives), "ended") == "ended":
                lives.remove(chosen)
        faces = [trade.face(photo) for photo in photos.values()]
        logs = [face["log"] for face in faces]
        named = sorted(zip(photos, faces, strict=True), key=lambda each: each[0])
        return [
            (
                sorted(key for key, log in zip(photos, logs, strict=True) if log == face["log"]),
                face["verdict"],
                sorted(set(face["flags"])),
            )
            for _, face in named
        ]

    seen = ""
    for seed in SEEDS:
        first, *others = (outcome(seed, order) for order in range(3))
        assert others == [first, first], seed
        seen += str(first)
    assert all(kind in seen for kind in ("two_sites", "outside_plot", "reused_photo", "match", "review"))


@pytest.mark.parametrize("keep_faces", [False, True])
def test_an_erased_photo_leaves_the_store_dossiers_and_the_next_backup(trade, tmp_path, keep_faces):
    backend, mill = trade.desk.backend, trade.mill
    pictures, felled, received = honest_load(trade)
    original = pictures["forest", "1"]
    twin = trade.send(trade.north, "forest", original, site="Ridge", tag="1")
    back_up(backend, tmp_path, lambda keys, _: keys, print)
    before = set(backend.store.listing())
    assert trade.correct(trade.north, felled[0], "erase").status_code == 403
    assert answer(trade.correct(mill, twin, "erase", keep_faces=keep_faces))["photos"] == [felled[0], twin]
    assert answer(trade.post(trade.north, "forest", original))[0]["reason"] == "this file has been erased"
    remove_erased(backend)

    gone = before - set(backend.store.listing())
    assert sorted(key.split("/")[0] for key in gone) == ["originals", "patches"]
    back_up(backend, tmp_path, lambda keys, _: keys, print)
    assert not any((tmp_path / "objects" / key).exists() for key in gone)
    assert (verify(backend).problems, verify(backend).orphans) == ([], [])
    with zipfile.ZipFile(io.BytesIO(mill.get("/api/dossier?delivery=D-1").content)) as archive:
        assert original not in map(archive.read, archive.namelist())
    left = mill.get(f"/api/photos/{felled[0]}/original")
    if keep_faces:
        pixels = np.asarray(Image.open(io.BytesIO(left.content))).astype(int)
        assert abs(pixels[8, 32] - (0, 90, 40)).max() < 5 and abs(pixels[40:, 48:] - 96).max() < 3
    else:
        assert left.status_code == 404
    assert trade.face(received[0])["origin_reasons"] == ([] if keep_faces else ["erased"])
    for path in (f"/photos/{felled[0]}", f"/logs/{trade.face(received[0])['log']}", "/delivery?name=D-1"):
        assert mill.get(path).status_code == 200


def test_a_dossier_holds_only_its_own_logs(trade):
    _, felled, _ = honest_load(trade)
    trade.site(trade.south, "Hush", SOUTH, supplier="Hush AB")
    rival, pile = trade.picture("1", at=SOUTH), trade.picture("1", "other", "third")
    trade.send(trade.south, "forest", rival, site="Hush", name="hush.jpg")
    trade.send(trade.mill, "sawmill", pile, delivery="D-1")
    log = trade.face(felled[0])["log"]
    assert answer(trade.mill.get(f"/api/logs/{log}"))["candidates"]
    with zipfile.ZipFile(io.BytesIO(trade.mill.get(f"/api/dossier?log={log}").content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert not {rival, pile} & set(files.values())
    told = (files["dossier.json"] + files["report.html"]).decode().lower()
    assert "two_sites" in told
    assert not [
        word for word in ("hush", "sydvirke", "57.00", hashlib.sha256(rival).hexdigest()) if word in told
    ]
    assert len(json.loads(files["dossier.json"])["logs"]) == 1

    trade.declare(trade.south, "D-2", trade.face(felled[1])["log"])
    with zipfile.ZipFile(io.BytesIO(trade.mill.get("/api/dossier?delivery=D-2").content)) as archive:
        assert json.loads(archive.read("dossier.json"))["logs"] == [], "declaring a rival's log gains nothing"


def test_a_repeated_submit_acts_once_and_a_stale_form_is_refused(trade):
    _, felled, _ = honest_load(trade)
    browser = trade.client()
    browser.post("/sign-in", data={"token": trade.desk.token("admin").secret})

    def form(**fields):
        return {"form_key": re.search(r'name="form_key" value="(\w+)"', browser.get("/").text)[1], **fields}

    asked, count = form(name="gate", role="camera"), len(answer(trade.mill.get("/api/tokens")))
    with ThreadPoolExecutor() as pool:
        pages = list(pool.map(lambda _: browser.post("/tokens", data=asked).text, range(3)))
    assert len({re.search(r"eg_[\w-]+", page)[0] for page in pages}) == 1
    for _ in range(2):
        answer(
            trade.mill.post(
                "/api/tokens", json={"name": "a", "role": "auditor"}, headers={"Idempotency-Key": "k"}
            )
        )
    assert len(answer(trade.mill.get("/api/tokens"))) == count + 2

    ruling = {"action": "reject", "face": trade.face(felled[0])["face"], "why": "another pith"}
    asked = form(**ruling)
    assert [browser.post("/review", data=asked).status_code for _ in range(2)] == [303, 303]
    ruling = {"action": "confirm", "face": trade.face(felled[1])["face"], "why": "the same"}
    assert len({answer(trade.mill.post("/api/reviews", json=ruling))["id"] for _ in range(2)}) == 1
    assert len(answer(trade.mill.get("/api/reviews"))["items"]) == 2

    old = form(name="Nordskog/D-1", vehicle="old", declared="1")
    amendment, seen = (
        form(why="w", stage="forest", tag="9"),
        trade.mill.get("/api/sites").headers["Endgrain-Seen"],
    )
    trade.declare(trade.north, "D-1", "1", "2", "3")
    answer(trade.correct(trade.north, felled[0], tag="3"))
    trade.accept_all()
    assert browser.post("/delivery", data=old).status_code == 409
    assert browser.post(f"/photos/{felled[0]}/amend", data=amendment).status_code == 409
    stale = trade.mill.patch(
        "/api/delivery", json={"name": "Nordskog/D-1", "declared": []}, headers={"Endgrain-Seen": seen}
    )
    assert (stale.status_code, len(trade.lines("D-1"))) == (409, 4)
    assert browser.post("/delivery", data=form(name="Nordskog/D-1", vehicle="new")).status_code == 303


def test_a_line_cameras_frames_belong_to_the_delivery_that_is_unloaded(trade):
    north, mill, camera = trade.north, trade.mill, trade.client("camera", name="line", camera="line")
    with trade.desk.database.transaction() as connection:
        register_cameras(connection, {"line": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    for log in "abcd":
        trade.send(north, "forest", log, tag=log)
        trade.declare(north, f"D-{log}", log)

    def frame(log, **query):
        sent = answer(
            camera.post("/api/frames", params={"camera": "line", **query}, content=trade.picture(log))
        )
        trade.work()
        return sent["id"]

    def states():
        return [[line[0] for line in trade.lines(f"D-{log}")] for log in "abcd"]

    @contextmanager
    def waiting_for_an_import(path, **given):
        with ThreadPoolExecutor(1) as thread, trade.desk.database.transaction() as importing:
            hold(importing, Lock.RECORDS)
            asked = thread.submit(mill.post, path, **given)
            blocked = text(
                "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            eventually(lambda: importing.scalar(blocked))
            yield
        answer(asked.result())

    with waiting_for_an_import("/api/unloadings", json={"delivery": "d-a"}):
        frame("a"), frame("b", delivery="D-b")
    with waiting_for_an_import("/api/unloadings/stop"):
        since = datetime.now(UTC)
        frame("c")
    window = {"since": since.isoformat(), "until": datetime.now(UTC).isoformat(), "camera": "line"}
    last = frame("d")
    assert states() == [["matched"], ["matched"], ["missing"], ["missing"]]
    assert trade.face(last)["proposed_delivery"] == "Nordskog/D-d"

    wrong = answer(mill.post("/api/unloadings", json={"delivery": "D-a", **window}))
    assert states()[0] == ["extra", "matched"]
    answer(mill.delete(f"/api/unloadings/{wrong['id']}"))
    answer(mill.post("/api/unloadings", json={"delivery": "D-c", **window}))
    assert "Count them for this delivery" in mill.get("/delivery?name=D-d").text
    assert answer(mill.post("/api/delivery/accept", json={"name": "D-d", "why": "w"}))["photos"] == [last]
    assert states() == [["matched"]] * 4
    backwards = {"delivery": "D-a", "since": since.isoformat(), "until": (since - timedelta(1)).isoformat()}
    assert mill.post("/api/unloadings", json=backwards).status_code == 422
    assert north.post("/api/unloadings", json={"delivery": "D-a"}).status_code == 403
    assert answer(mill.get("/api/audit"))["problems"] == []


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_a_suppliers_load_that_was_sent_as_forest_photos_still_finds_its_papers(trade, is_sent_again):
    north, mill = trade.north, trade.mill
    trade.site(north, "Ridge", NORTH), trade.declare(north, "D-1", "1", "2", site="Ridge")
    for log in "12":
        trade.send(north, "forest", log, NORTH, site="Ridge", tag=log)
    picture = trade.picture("1")
    wrong = trade.send(mill, "forest", picture, site="Ridge", delivery="D-1")
    if is_sent_again:
        trade.send(mill, "sawmill", picture, delivery="D-1")
        answer(trade.correct(mill, wrong, "withdraw"))
    else:
        answer(trade.correct(mill, wrong, stage="sawmill"))
    trade.send(mill, "sawmill", "2", delivery="D-1")
    assert trade.lines("D-1") == [("matched", f"Nordskog/{tag}", "attested") for tag in "12"]
    assert answer(mill.get("/api/site?name=Ridge"))["logs"] == 2


def test_a_withdrawn_photo_keeps_no_name_until_it_is_restored(trade):
    early = trade.send(trade.mill, "sawmill", "a", delivery="d-1", tag="1")
    answer(trade.correct(trade.mill, early, "withdraw"))
    answer(trade.correct(trade.mill, early, delivery="d-2"))
    trade.send(trade.north, "forest", "a", tag="1"), trade.declare(trade.north, "D-2", "1")
    assert answer(trade.mill.get("/api/tag?name=1"))["record"]["tag"] == "Nordskog/1"
    answer(trade.correct(trade.mill, early, "restore"))
    assert trade.lines("D-2") == [("matched", "Nordskog/1", "claimed")]


def test_an_amended_photo_gets_what_it_would_have_had_on_arrival(trade):
    trade.site(trade.yard, "Copse", NORTH)
    announced = trade.picture("a", at=NORTH)
    answer(trade.yard.post("/api/announcements", json={"sha256": [hashlib.sha256(announced).hexdigest()]}))
    trade.send(trade.mill, "sawmill", "a")
    photo = trade.send(trade.yard, "yard", announced, site="Copse")
    answer(trade.correct(trade.yard, photo, stage="forest"))
    trade.accept_all()
    assert trade.verdict(photo) == ("attested",)

    old = trade.send(trade.mill, "forest", trade.picture("b", at=SOUTH, time="2026:03:01 12:00:00"))
    unknown = dict.fromkeys(("sender", "channel", "own_time", "own_latitude", "own_longitude"))
    as_before = update(photos).where(photos.c.id == old).values(is_unread=True, **unknown)
    trade.desk.change(lambda connection: connection.execute(as_before))
    answer(trade.correct(trade.mill, old, taken_at="2026-05-01T12:00", latitude=1, longitude=1))
    answer(trade.correct(trade.mill, old, taken_at=None, latitude=None, longitude=None))
    [seen] = answer(trade.mill.get(f"/api/logs/{trade.face(old)['log']}"))["sightings"]
    assert (seen["captured_at"], seen["latitude"]) == ("2026-03-01T12:00:00", pytest.approx(SOUTH[0]))
    assert answer(trade.mill.get("/api/audit"))["problems"] == []


def test_erasing_takes_nothing_from_other_photos_and_leaves_their_log_findable(trade):
    backend, mill = trade.desk.backend, trade.mill
    first, second = (trade.send(mill, "forest", "a") for _ in range(2))

    def make_spare_twin(connection):
        """Like a copy with other metadata, whose patch is the same object."""
        leader = connection.execute(select(faces).where(faces.c.photo_id == first)).one()
        twin = update(faces).where(faces.c.photo_id == second)
        connection.execute(twin.values(spare_of=leader.id, patch_sha256=leader.patch_sha256))

    trade.desk.change(make_spare_twin)
    for photo in (first, second):
        answer(trade.correct(mill, photo, "erase", keep_faces=True))
    answer(mill.post(f"/api/photos/{first}/erase", json={"why": "w"}))
    assert verify(backend).problems == []
    assert answer(mill.get(f"/api/photos/{second}"))["status"] == "pending", "it is searched for in its place"


def test_an_erased_file_is_refused_as_a_leaf_too(trade, monkeypatch):
    backend, picture = trade.desk.backend, trade.picture("a")
    answer(trade.correct(trade.mill, trade.send(trade.mill, "forest", picture), "erase"))
    monkeypatch.setattr("endgrain.leaf_intake.photos.active_model", lambda connection: None)
    [sent] = answer(trade.mill.post("/api/leaves", files=[("files", ("leaf.jpg", picture))]))
    remove_erased(backend)
    assert (sent["reason"], list(backend.store.listing())) == ("this file has been erased", [])


def test_a_repeated_frame_acts_once_and_another_under_its_key_is_kept(trade):
    camera = trade.client("camera")
    with trade.desk.database.transaction() as connection:
        register_cameras(connection, {"line": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    first, second, third = map(trade.picture, "abc")

    def send(data, kind="image/jpeg"):
        headers = {"Idempotency-Key": "k", "Content-Type": kind}
        return answer(camera.post("/api/frames?camera=line", content=data, headers=headers))["id"]

    assert send(first) == send(first) < send(second) < send(third, "application/x-www-form-urlencoded")


def test_a_stale_form_does_not_bring_back_a_renamed_record(trade):
    trade.site(trade.north, "Rigde", NORTH)
    seen = {"Endgrain-Seen": trade.north.get("/api/sites").headers["Endgrain-Seen"]}
    answer(trade.north.post("/api/site/rename", json={"name": "Rigde", "to": "Ridge", "why": "w"}))
    assert trade.north.patch("/api/site", json={"name": "Rigde"}, headers=seen).status_code == 409


def test_an_unloading_ends_when_the_next_begins_and_none_is_in_another_age(trade):
    later = datetime.now(UTC) + timedelta(minutes=30)
    for window in ({"delivery": "D-1"}, {"delivery": "D-2", "since": later.isoformat()}):
        answer(trade.mill.post("/api/unloadings", json=window))
    for day, zone in (("9999-12-31", "-14:00"), ("0001-01-01", "+14:00")):
        window = {"delivery": "D-3", "since": f"{day}T11:00{zone}", "until": f"{day}T12:00{zone}"}
        assert trade.yard.post("/api/unloadings", json=window).status_code == 422
    _, first = answer(trade.mill.get("/api/unloadings"))
    assert datetime.fromisoformat(first["until"]) == later


def meanwhile(monkeypatch, pool, action):
    """It starts when the next photo is about to be inserted, and gets some time to come first."""
    begun, insert_photo = [], intake.insert_photo

    def waiting(connection, values):
        if not begun:
            begun.append(pool.submit(action))
            wait(begun, timeout=0.7)
        return insert_photo(connection, values)

    monkeypatch.setattr(intake, "insert_photo", waiting)
    return begun


def test_papers_that_come_in_the_middle_of_an_upload_get_all_its_photos(trade, monkeypatch):
    for log in "12":
        trade.send(trade.north, "forest", log, tag=log)
    trade.send(trade.mill, "sawmill", "1", delivery="D-1")
    with ThreadPoolExecutor() as pool:
        begun = meanwhile(monkeypatch, pool, partial(trade.declare, trade.north, "D-1", "1", "2"))
        answer(trade.post(trade.mill, "sawmill", trade.picture("2"), delivery="D-1"))
        begun[0].result()
    trade.work()
    assert [line[0] for line in trade.lines("Nordskog/D-1")] == ["matched"] * 2


def test_a_suppliers_note_that_the_host_took_for_its_own_can_be_imported_anew(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "1", NORTH, site="Ridge", tag="1")

    def load(**given):
        note = {"file": ("note.csv", "delivery,site,tag\nD-1,Ridge,1")}
        return answer(trade.mill.post("/api/imports", data={"kind": "deliveries", **given}, files=note))

    wrong = load()
    trade.send(trade.mill, "sawmill", "1", delivery="D-1")
    answer(trade.mill.post(f"/api/imports/{wrong['id']}/undo"))
    load(organisation="Nordskog")
    assert trade.lines("D-1") == [("matched", "Nordskog/1", "attested")]
    assert len(answer(trade.mill.get("/api/search?tag=1&site=Ridge"))["items"]) == 1


def test_a_correction_of_many_photos_takes_no_more_locks_than_postgres_has_room_for(desk):
    with desk.database.transaction() as connection:
        for number in range(1500):
            hold_bytes(connection, hashlib.sha256(bytes(number)).hexdigest())
        held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        assert connection.exec_driver_sql(held).scalar_one() <= 1024
