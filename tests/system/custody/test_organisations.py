import hashlib
import io
import itertools
import re
import zipfile

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import insert

from endgrain.custody.common.naming import collisions
from endgrain.db.custody_tables import names, sites
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from trade import FAR, NORTH, SOUTH, answer


def test_a_week_with_two_suppliers_a_yard_and_a_mill(trade):
    north, south, yard, mill = trade.north, trade.south, trade.yard, trade.mill

    # Monday: both fell at a site called Ridge, and use the same tags and the same delivery number.
    trade.site(north, "Ridge", NORTH), trade.site(south, "Ridge", SOUTH)
    felled = {
        f"{letter}{tag}": trade.send(who, "forest", f"{letter}{tag}", at, site=" ridge ", tag=tag)
        for who, letter, at in ((north, "n", NORTH), (south, "s", SOUTH))
        for tag in ("101", "102", "103", "104")
    }
    assert {trade.verdict(photo) for photo in felled.values()} == {("claimed",)}

    # Tuesday: one load comes before its papers, and the other after them.
    early = [trade.send(mill, "sawmill", log, delivery="d-1") for log in ("n101", "n102")]
    trade.declare(north, "D-1", "101", "102", site="Ridge")
    trade.declare(south, "D-1", "101", site="Ridge")
    assert (
        "Nordskog/D-1 or Sydvirke/D-1"
        in trade.post(mill, "sawmill", trade.picture("s101"), delivery="D-1").text
    )
    late = trade.send(mill, "sawmill", "s101", delivery="sydvirke/D-1")
    assert {trade.verdict(photo) for photo in (*early, late)} == {("attested",)}
    assert trade.lines("D-1", north) == [("matched", "101", "attested"), ("matched", "102", "attested")]
    assert trade.lines("D-1", south) == [("matched", "101", "attested")]
    assert trade.lines("Sydvirke/D-1") == [("matched", "Sydvirke/101", "attested")]
    for who, name in ((north, "ridge"), (mill, "Nordskog/Ridge")):
        report = answer(who.get("/api/site", params={"name": name}))
        assert (report["logs"], report["origin_grades"]["attested"], [*report["deliveries"].values()]) == (
            4,
            2,
            [2],
        )
    assert trade.face(felled["n101"], north)["note"] == "traced to Ridge"

    # Wednesday: a log is sold on through the yard, which learns its origin. Its grower does not learn more.
    trade.declare(north, "D-2", "103", site="Ridge", receiver="kajen")
    at_yard = trade.send(yard, "yard", "n103", delivery="D-2", site="Quay")
    trade.declare(yard, "K-1", "Nordskog/103")
    resold = trade.send(mill, "sawmill", "n103", delivery="K-1")
    assert trade.verdict(resold) == trade.verdict(at_yard, yard) == ("attested",)
    assert trade.lines("D-2", yard) == trade.lines("K-1", yard) == [("matched", "Nordskog/103", "attested")]
    assert answer(yard.get("/api/exports/eudr?delivery=K-1"))["features"]
    assert answer(north.get("/api/search?tag=103"))["items"][0]["stages"] == ["forest", "yard"]
    assert answer(mill.get("/api/search?flagged=true"))["items"] == []

    # Thursday: frauds that are refused.
    camera = trade.client("camera", name="gate", organisation="Sydvirke")
    with trade.desk.database.transaction() as connection:
        register_cameras(connection, {"line": Profile(stage="sawmill", site="Mill", time_zone="UTC")})
    for who, stage in itertools.product((south, camera), ("yard", "sawmill", "disc")):
        assert trade.post(who, stage, trade.picture("s102"), delivery="D-1").status_code == 403
    assert camera.post("/api/frames?camera=line", content=trade.picture("s102")).status_code == 404
    assert trade.correct(south, felled["s102"], stage="sawmill").status_code == 403
    assert trade.correct(south, felled["n104"], "withdraw").status_code == 404
    assert south.patch("/api/site", json={"name": "Ridge", "margin_m": 9000}).status_code == 403
    assert south.patch("/api/site", json={"name": "Ridge", "organisation": "Nordskog"}).status_code == 403
    assert (
        south.post("/api/delivery/rename", json={"name": "D-1", "to": "D-9", "why": "?"}).status_code == 403
    )

    # Friday: frauds that are flagged, or prove nothing.
    poached = trade.send(south, "forest", "x1", NORTH, site="Nordskog/Ridge")
    assert trade.face(poached)["sites"] == ["Sydvirke/Nordskog/Ridge"]
    trade.declare(south, "D-3", "104", trade.face(felled["n104"])["log"])
    trade.send(mill, "sawmill", "n104", delivery="D-3")
    assert [line[0] for line in trade.lines("D-3")] == ["missing", "other_site"]
    for claims in ({"site": "Ridge"}, {}):
        rival = trade.send(south, "forest", "n102", SOUTH, **claims)
        assert "two_sites" in trade.verdict(rival, south) and "two_sites" in trade.verdict(
            felled["n102"], north
        )
        dismissal = {
            "action": "dismiss",
            "face": trade.face(rival)["face"],
            "flag": "two_sites",
            "why": "mine",
        }
        assert south.post("/api/reviews", json=dismissal).status_code == 403
        answer(trade.correct(mill, rival, "withdraw"))
        assert trade.correct(south, rival, "restore").status_code == 403
        assert trade.verdict(felled["n102"], north) == ("attested",)
    typed = trade.send(south, "forest", "x2", FAR, site="Ridge", latitude=SOUTH[0], longitude=SOUTH[1])
    assert trade.verdict(typed) == ("claimed", "contradicts_file", "outside_plot")
    stem = f"tag,site,latitude,longitude\n102,Ridge,{FAR[0]},{FAR[1]}"
    imported = answer(south.post("/api/imports", data={"kind": "logs"}, files={"file": ("s.csv", stem)}))
    assert "outside the site's plot" in imported["notes"][0]
    assert trade.verdict(felled["s102"], south) == ("claimed", "outside_plot")
    trade.declare(north, "D-4", "101")
    assert trade.verdict(trade.send(mill, "sawmill", "n101", delivery="D-4")) == ("claimed", "two_deliveries")
    trade.site(yard, "Copse", FAR)
    trade.send(yard, "forest", "k1", FAR, site="Copse")
    assert trade.face(trade.send(yard, "yard", "k1"))["origin_reasons"] == ["one_sender"]

    # Saturday: two logs under one tag, and a flag beside a mismatch with the papers.
    trade.send(south, "forest", "x3", SOUTH, site="Ridge", tag="103")
    trade.declare(south, "D-5", "103", site="Ridge")
    for log in ("s103", "x3", "s102"):
        trade.send(mill, "sawmill", log, delivery="D-5")
    assert [line[0] for line in trade.lines("D-5")] == ["extra", "extra", "matched"]

    # Sunday: the auditor.
    assert answer(mill.get("/api/audit"))["problems"] == []
    entries = answer(mill.get("/api/history?limit=1000"))["items"]
    sent = {
        (each["who"], each["row"]["channel"])
        for each in entries
        if (each["subject"], each["change"]) == ("photos", "insert")
    }
    assert sent == {(who, "api") for who in ("norther", "souther", "yarder", "miller")}


def test_one_camera_at_both_ends_proves_nothing_and_the_hosts_photo_at_a_suppliers_site_does(trade):
    camera = trade.client("camera", name="gate")
    trade.site(trade.mill, "Own", NORTH), trade.site(trade.north, "Ridge", NORTH)
    trade.send(camera, "forest", "a", NORTH, site="Own")
    trade.send(trade.mill, "forest", "b", NORTH, site="Nordskog/Ridge")
    assert trade.face(trade.send(camera, "sawmill", "a"))["origin_reasons"] == ["one_sender"]
    assert trade.verdict(trade.send(camera, "sawmill", "b")) == ("proven",)
    assert trade.verdict(trade.send(trade.mill, "sawmill", "a")) == ("proven",)


def test_a_hash_that_came_first_makes_a_late_photo_timely(trade):
    trade.site(trade.north, "Ridge", NORTH)
    pictures = [trade.picture(log, at=NORTH) for log in "abc"]
    hashes = [hashlib.sha256(each).hexdigest() for each in pictures]
    for who, sha256 in ((trade.north, hashes[0]), (trade.south, hashes[1])):
        answer(who.post("/api/announcements", json={"sha256": [sha256]}))
    for log in "abc":
        trade.send(trade.mill, "sawmill", log)
    reasons = [
        trade.face(trade.send(trade.north, "forest", each, site="Ridge"))["origin_reasons"]
        for each in pictures
    ]
    assert reasons == [[], ["received_late"], ["received_late"]]


@pytest.mark.parametrize(
    ("first", "second", "papers", "is_honest"),
    [
        (("yard", None), ("sawmill", None), {}, True),
        (("sawmill", "Mill A"), ("sawmill", "Mill B"), {"sent_from": "mill a"}, True),
        (("sawmill", "Mill A"), ("yard", "Quay"), {"sent_from": "Mill A"}, True),
        (("sawmill", "Mill A"), ("sawmill", "Mill B"), {}, False),
        (("sawmill", "Mill A"), ("sawmill", "Mill A"), {"sent_from": "Mill A"}, False),
        (("yard", "Quay"), ("yard", "Quay"), {}, False),
    ],
)
def test_a_resale_within_the_host_is_told_from_a_second_delivery(trade, first, second, papers, is_honest):
    felled = trade.send(trade.mill, "forest", "a")
    for (stage, site), name in ((second, "D-2"), (first, "D-1")):
        trade.send(trade.mill, stage, "a", delivery=name, site=site or "")
    trade.declare(trade.mill, "D-2", **papers)
    assert trade.verdict(felled)[1:] == (() if is_honest else ("two_deliveries",))


def test_cut_logs_cannot_outgrow_their_parent_or_change_species(trade):
    def load(rows):
        answer(
            trade.north.post(
                "/api/imports",
                data={"kind": "logs"},
                files={"file": ("a.csv", f"tag,parent,species,volume\n{rows}")},
            )
        )

    first, second = (trade.send(trade.north, "forest", tag, tag=tag) for tag in ("1", "2"))
    load("S,,Picea abies,1.0\n1,S,gran,0.5\n2,S,spruce,0.52")
    assert trade.verdict(first)[1:] == trade.verdict(second)[1:] == ()
    load("2,S,oak,0.9")
    assert (trade.verdict(first)[1:], trade.verdict(second)[1:]) == (
        ("exceeds_parent",),
        ("exceeds_parent", "unlike_parent"),
    )


def texts_in(response):
    """With all that a ZIP file or a workbook holds."""
    if not zipfile.is_zipfile(io.BytesIO(response.content)):
        return [response.content, str(response.headers).encode()]
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return [archive.read(name) for name in archive.namelist()]


def test_no_route_tells_a_supplier_of_another(trade):
    north, south, mill = trade.north, trade.south, trade.mill
    trade.site(north, "Ridge", NORTH), trade.site(south, "Hush site", SOUTH, permit="hush permit")
    answer(
        south.post(
            "/api/imports",
            data={"kind": "logs"},
            files={"file": ("hush.csv", "tag,site\nhush tag,Hush site")},
        )
    )
    trade.declare(south, "Hush load", "hush tag", site="Hush site", vehicle="hush truck")
    trade.declare(north, "D-1", "101", "102", "103", site="Ridge")
    secret = {"site": "Hush site", "tag": "hush tag", "name": "hush.jpg"}
    stolen = trade.picture("theirs")
    theirs = [
        trade.send(south, "forest", each, SOUTH, **secret) for each in (stolen, "contested", "mixed in")
    ]
    ours = [
        trade.send(north, "forest", each, NORTH, site="Ridge", tag=tag)
        for each, tag in (("ours", "101"), ("contested", "102"), ("astray", "103"), (stolen, "104"))
    ]
    pile = trade.send(
        mill,
        "sawmill",
        trade.picture("ours", "mixed in"),
        delivery="D-1",
        name="hush pile.jpg",
        tag="Sydvirke/hush tag",
    )
    theirs += [
        trade.send(mill, "sawmill", log, delivery="Hush load") for log in ("astray", "contested", "ours")
    ]
    answer(
        mill.post(
            "/api/reviews",
            json={
                "action": "reject",
                "face": trade.face(ours[1])["face"],
                "log": trade.face(theirs[1])["log"],
                "why": "hush",
            },
        )
    )
    assert answer(south.patch("/api/delivery", json={"name": "Hush load", "claim": "hush claim"}))["proposed"]
    assert answer(trade.correct(south, theirs[1], "withdraw"))["proposed"]
    trade.send(mill, "stump", "~astray", SOUTH, site="Hush site", name="hush stump.jpg")
    answer(trade.correct(mill, trade.send(south, "forest", "ours", SOUTH, **secret), "withdraw", why="hush"))
    answer(mill.get("/api/exports/epcis"))
    before, hidden = trade.answers(south), {trade.face(photo)["log"] for photo in theirs[:3]}
    hidden -= {card["log"] for card in answer(north.get("/api/search"))["items"]}
    assert len(hidden) == 3

    numbers = [str(number) for number in range(1, pile + 6)]
    asked = [
        *hidden,
        "Hush site",
        "Sydvirke/Hush site",
        "Hush load",
        "Sydvirke/Hush load",
        "Sydvirke/hush tag",
        "Sydvirke",
    ]
    own = [trade.face(photo)["log"] for photo in ours]
    values = {
        "log": [*hidden, *own],
        "log_id": own[:1],
        "kind": ["site", "delivery"],
        "path": ["x"],
        "other": numbers[:9:2],
    }
    values["form"] = ["csv", "xlsx", "eudr", "epcis", "statement", "reconciliation"]
    queries = [
        {},
        {"name": "D-1"},
        {"name": "Ridge"},
        {"name": "101"},
        {"delivery": "D-1"},
        *({"log": each} for each in own),
    ]
    queries += [{key: each} for key in ("name", "delivery", "site", "supplier") for each in asked[3:]] + [
        {"log": each} for each in hidden
    ]
    document = answer(north.get("/api/openapi.json"))
    routes = {
        (method, route.path) for route in iter_route_contexts(north.app.routes) for method in route.methods
    }
    assert {(method.upper(), path) for path, each in document["paths"].items() for method in each} <= routes
    answered = set()
    for method, path in sorted(each for each in routes if each[0] == "GET"):
        parts = re.findall(r"\{(\w+)[^}]*\}", path)
        operation = document["paths"].get(path, {}).get(method.lower(), {})
        taken = (
            {each["name"] for each in operation.get("parameters", ())}
            if operation
            else {"name"}
            if path in ("/site", "/site/plot", "/delivery", "/tag", "/supplier")
            else set()
        ) - set(parts)
        extra = {"seconds": 0, "after": 0} if "/feed" in path else {}
        for chosen in itertools.product(*(values.get(part, numbers) for part in parts)):
            url = re.sub(r"\{[^}]*\}", "{}", path).format(*chosen)
            for query in (each for each in queries if each.keys() <= taken):
                response = north.request(method, url, params=query | extra)
                assert response.status_code < 500, (method, url, query)
                if response.is_success:
                    answered.add(path)
                typed = " ".join([url, *query.values()]).lower()
                told = b" ".join(texts_in(response)).decode(errors="ignore").lower()
                for word in (
                    "hush",
                    "sydvirke",
                    "souther",
                    str(SOUTH[0]) + ",",
                    *hidden,
                ):
                    assert word.lower() in typed or word.lower() not in told, (word, method, url, query)
                if set(chosen) & hidden or (query.get("name") in asked and "/unloadings" not in path):
                    assert response.status_code >= 400, (method, url, query)
                if response.status_code == 403:
                    break
    assert len(answered) > 50
    assert trade.answers(south) == before
    for photo in (*theirs, pile):
        assert {
            north.get(f"/api/photos/{photo}/{part}").status_code for part in ("original", "picture", "answer")
        } == {404}
    assert [len(answer(who.get(f"/api/photos/{pile}"))["faces"]) for who in (north, mill)] == [1, 2]
    assert not any(
        "errorDeclaration" in event
        for event in answer(mill.get("/api/exports/epcis"))["epcisBody"]["eventList"]
    )


def test_names_match_without_case_and_old_ones_that_collide_stay_apart(trade):
    trade.site(trade.mill, "North ridge", NORTH)
    photo = trade.send(trade.mill, "forest", "a", NORTH, site="NORTH  ridge ", tag="t-1", delivery="D-1")
    trade.declare(trade.mill, "d-1", "T-1")
    trade.send(trade.mill, "sawmill", "a", delivery="D-1 ")
    assert (trade.face(photo)["sites"], trade.lines("D-1")) == (
        ["North ridge"],
        [("matched", "t-1", "proven")],
    )

    def store_as_before(connection):
        connection.execute(insert(sites).values(name="North Ridge"))
        connection.execute(insert(names).values(kind="site", name="North Ridge", folded="north ridge"))

    trade.desk.change(store_as_before)
    other = trade.send(trade.mill, "forest", "b", NORTH, site="North Ridge")
    assert trade.face(other)["sites"] == ["North Ridge"]
    assert trade.desk.ask(collisions) == [("site", ["North Ridge", "North ridge"])]
    answer(
        trade.mill.post("/api/site/merge", json={"name": "North Ridge", "to": "North ridge", "why": "one"})
    )
    assert (trade.face(other)["sites"], trade.desk.ask(collisions)) == (["North ridge"], [])
    trade.site(trade.mill, "Lund/2", SOUTH)
    assert trade.mill.post("/api/organisations", json={"name": "lund"}).status_code == 409


def test_a_yards_photos_and_papers_may_come_in_any_order(trade):
    north, yard, mill = trade.north, trade.yard, trade.mill
    trade.site(north, "Ridge", NORTH), trade.declare(north, "D-2", receiver="Kajen")
    trade.declare(yard, "K-2", "Nordskog/2")
    for log in "12":
        trade.send(north, "forest", log, NORTH, site="Ridge", tag=log)
        trade.send(yard, "yard", log, delivery="D-2")
        trade.send(yard, "yard", log, delivery=f"K-{log}")
        assert trade.verdict(trade.send(mill, "sawmill", log, delivery=f"K-{log}")) == ("attested",)
    trade.declare(yard, "K-1", "Nordskog/1", sent_from="Quay")
    for log in "12":
        assert trade.lines(f"K-{log}") == [("matched", f"Nordskog/{log}", "attested")]


def test_a_supplier_cannot_reroute_a_received_delivery_in_any_way(trade):
    north = trade.north
    trade.send(north, "forest", "a", delivery="D-1")
    received = trade.send(trade.mill, "sawmill", "a", delivery="D-1")
    assert north.patch("/api/delivery", json={"name": "D-1", "receiver": "Kajen"}).status_code == 403
    trade.declare(north, "D-1"), trade.declare(north, "X", sent_from="Quay")
    assert north.post("/api/delivery/merge", json={"name": "X", "to": "D-1", "why": "w"}).status_code == 403
    answer(trade.correct(trade.mill, received, "withdraw"))
    answer(north.post("/api/delivery/rename", json={"name": "D-1", "to": "D-2", "why": "w"}))
