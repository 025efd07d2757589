import hashlib
import re
from datetime import timedelta
from uuid import uuid4

from sqlalchemy import select, update

from endgrain.db.access_tables import tokens
from endgrain.db.tables import photos
from trade import FAR, NORTH, SOUTH, answer


def invite(giver, role="forester", name="phone", **more):
    page = giver.post("/phones", data={"name": name, "role": role, **more})
    return re.search(r"#code=([\w-]+)", page.text)[1] if page.is_success else page.status_code


def enrolled(trade, giver, role="forester", **more):
    phone = trade.client()
    secret = answer(phone.post("/capture/enrol", json={"code": invite(giver, role, **more)}))["secret"]
    phone.headers["Authorization"] = f"Bearer {secret}"
    return phone


def send(phone, data, key=None, **claims):
    given = {"key": str(key or uuid4()), "sha256": hashlib.sha256(data).hexdigest(), "stage": "forest"}
    given |= {"taken_at": "2026-03-01T12:00:00+01:00", **claims}
    return phone.post("/api/capture/photos", data=given, files={"file": ("photo.jpg", data)})


def test_a_code_works_once_for_ten_minutes_and_opens_nothing_by_itself(trade):
    def enrol(code):
        return stranger.post("/capture/enrol", json={"code": code}).status_code

    stranger = trade.client()
    used, old, revoked = (invite(trade.north, name=name) for name in ("used", "old", "revoked"))
    for secret in (used, f"code:{used}"):
        assert (
            stranger.get("/api/capture/setup", headers={"Authorization": f"Bearer {secret}"}).status_code
            == 401
        )
    aged = update(tokens).values(expires_at=tokens.c.expires_at - timedelta(minutes=11))
    trade.desk.change(lambda connection: connection.execute(aged.where(tokens.c.name == "old")))
    ids = {each["name"]: each["id"] for each in answer(trade.mill.get("/api/tokens"))}
    refused = [(trade.south, ids["revoked"]), (trade.north, ids["souther"]), (trade.north, ids["norther"])]
    assert {who.post(f"/phones/{token}/revoke").status_code for who, token in refused} == {404}
    assert trade.north.post(f"/phones/{ids['revoked']}/revoke").status_code == 303
    admins = trade.mill.headers["Authorization"].split()[1]
    assert [enrol(code) for code in (used, used, old, revoked, admins, "")] == [200, 401, 401, 401, 401, 401]

    def listed(who):
        return re.findall(r'<span class="pill">(.*?)</span>', who.get("/phones").text)

    assert listed(trade.north) == listed(trade.mill) == ["revoked", "code expired", "signed in"]
    assert (listed(trade.south), answer(trade.mill.get("/api/audit"))["problems"]) == ([], [])


def test_a_phone_gets_no_right_that_its_giver_or_its_organisation_lacks(trade):
    for giver, role, organisation in [
        (trade.client("supplier", organisation="Kajen"), "receiver", ""),
        (trade.north, "forester", "Sydvirke"),
        (trade.north, "inspector", "host"),
        (trade.yard, "manager", ""),
        (trade.mill, "admin", ""),
        (trade.mill, "receiver", "Nordskog"),
    ]:
        assert invite(giver, role, organisation=organisation) == 403, (role, organisation)


def test_a_phone_is_told_only_what_its_job_needs(trade):
    for who, name, position in ((trade.north, "Ridge", NORTH), (trade.south, "Bog", SOUTH)):
        trade.site(who, name, position)
        trade.declare(who, f"From {name}", receiver="Kajen" if name == "Bog" else None)
    answer(
        trade.north.patch(
            "/api/site", json={"name": "Dot", "plot": {"type": "Point", "coordinates": [15, 61]}}
        )
    )

    def told(giver, role):
        setup = answer(enrolled(trade, giver, role, name=f"phone {uuid4()}").get("/api/capture/setup"))
        return (
            setup["stages"],
            [site["name"] for site in setup["sites"] if site["polygons"]],
            setup["deliveries"],
        )

    assert told(trade.north, "forester") == (["forest"], ["Dot", "Ridge"], ["From Ridge"])
    assert told(trade.mill, "forester") == (["forest"], [], [])
    assert told(trade.yard, "receiver") == (["sawmill", "yard"], [], ["Sydvirke/From Bog"])
    assert told(trade.mill, "receiver") == (["sawmill", "yard"], [], ["Nordskog/From Ridge"])
    trade.site(trade.mill, "Home wood", FAR)
    answer(trade.south.patch("/api/site", json={"name": "Unmapped"}))
    everyones = ["Home wood", "Nordskog/Dot", "Nordskog/Ridge", "Sydvirke/Bog"]
    assert told(trade.mill, "inspector") == (["stump"], everyones, [])
    assert told(trade.north, "inspector") == ([], [], [])
    assert told(trade.yard, "inspector") == (["stump"], [], [])
    trade.send(trade.south, "forest", "a", at=SOUTH, site="Bog")
    trade.send(trade.yard, "yard", "a", delivery="From Bog")
    assert told(trade.yard, "inspector") == (["stump"], ["Sydvirke/Bog"], [])


def test_a_photo_is_stored_once_under_its_key_with_the_phones_own_position(trade):
    trade.site(trade.north, "Ridge", NORTH)
    phone, rival = enrolled(trade, trade.north), enrolled(trade, trade.south)
    receiver, key, data = enrolled(trade, trade.mill, "receiver"), uuid4(), trade.picture("a")
    place = {"site": "Ridge", "latitude": NORTH[0], "longitude": NORTH[1], "accuracy_m": 7.5}
    for who, wrong, status in [
        (phone, {"stage": "sawmill"}, 403),
        (receiver, {}, 403),
        (phone, {"sha256": "0" * 64}, 400),
        (phone, {"latitude": 60}, 400),
        (phone, {"taken_at": "2026-03-01T12:00:00"}, 422),
    ]:
        assert send(who, data, key, **wrong).status_code == status
    first, again = (answer(send(phone, data, key, **place), 202) for _ in range(2))
    assert first == again == {**first, "sha256": hashlib.sha256(data).hexdigest(), "status": "pending"}
    [row] = trade.desk.ask(lambda connection: connection.execute(select(photos)).all())
    assert (row.organisation, row.sender, row.channel) == ("Nordskog", "phone", "app")
    assert (row.own_time, row.own_latitude, row.own_accuracy_m) == (
        "2026-03-01T12:00:00+01:00",
        NORTH[0],
        7.5,
    )
    trade.work()
    for who in (rival, receiver):
        assert answer(who.post("/api/capture/results", json={"keys": [str(key)]})) == []
    assert answer(send(rival, b"no picture", key), 202)["sha256"] is None
    answer(send(receiver, trade.picture("a"), stage="sawmill", taken_at="2026-03-05T12:00:00Z"), 202)
    trade.work()
    assert trade.verdict(row.id) == ("attested",)


def check_stump(trade, phone, log, position, site):
    """Returns a function that asks what the check shows by then."""
    key, place = uuid4(), {"latitude": position[0], "longitude": position[1], "accuracy_m": 5}
    sent = answer(send(phone, trade.picture(f"~{log}"), key, stage="stump", site=site, **place), 202)
    assert sent["stumps"] == []
    trade.work()

    def showed():
        [result] = answer(phone.post("/api/capture/results", json={"keys": [str(key)]}))
        [stump] = result["stumps"]
        return stump["spot_check"], stump["sites"], stump["flags"]

    return showed


def test_an_inspectors_phone_is_told_what_each_stump_showed(trade):
    for who, name, position in ((trade.north, "Ridge", NORTH), (trade.south, "Bog", SOUTH)):
        trade.site(who, name, position)
    trade.site(trade.mill, "Ridge", FAR)
    trade.declare(trade.north, "Load", site="Ridge")
    phone = enrolled(trade, trade.mill, "inspector")
    places = [("a", NORTH, "Nordskog/Ridge"), ("b", SOUTH, "Sydvirke/Bog"), ("c", FAR, "Ridge")]
    honest, astray, own = (check_stump(trade, phone, *each) for each in places)
    assert honest() == astray() == own() == ("unmatched", [], [])
    trade.send(trade.mill, "sawmill", "a", delivery="Load")
    trade.send(trade.mill, "sawmill", "b", delivery="Load")
    trade.send(trade.mill, "sawmill", "c")
    assert honest() == ("proved", ["Nordskog/Ridge"], [])
    assert astray() == ("elsewhere", ["Sydvirke/Bog"], ["stump_elsewhere"])
    assert own() == ("proved", ["Ridge"], [])


def test_a_yards_inspector_learns_only_of_the_logs_that_the_yard_has_bought(trade):
    trade.site(trade.south, "Bog", SOUTH)
    for log, receiver, name in (("a", trade.yard, "Kajen"), ("b", trade.mill, None)):
        trade.declare(trade.south, f"Load {log}", receiver=name)
        trade.send(trade.south, "forest", log, at=SOUTH, site="Bog")
        trade.send(receiver, "yard", log, delivery=f"Load {log}")
    phone = enrolled(trade, trade.yard, "inspector")
    assert check_stump(trade, phone, "a", SOUTH, "Sydvirke/Bog")() == ("proved", ["Sydvirke/Bog"], [])
    assert check_stump(trade, phone, "b", SOUTH, "Sydvirke/Bog")() == (None, [], [])
    sellers = enrolled(trade, trade.south, "inspector")
    assert send(sellers, trade.picture("~a"), stage="stump").status_code == 403
