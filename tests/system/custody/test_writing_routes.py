"""Every route that changes something, sent a valid request that aims at another organisation's things."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from endgrain.custody.imports.uploads import keep_upload
from endgrain.db import access_tables, camera_tables, custody_tables, tables
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from trade import NORTH, SOUTH, answer, plot

OWNED = (
    *(tables.photos, custody_tables.sites, custody_tables.deliveries, custody_tables.tagged_logs),
    *(custody_tables.imports, custody_tables.proposals, custody_tables.unloadings, access_tables.tokens),
    *(custody_tables.names, custody_tables.announcements, camera_tables.camera_regions),
)
CHANGE_NOTHING = {"/api/search", "/find", "/sign-out", "/sign-in", "/capture/enrol"}
SITE, SPARE, LOAD, TAG = (f"Sydvirke/Hush {each}" for each in ("site", "spare", "load", "tag"))
NO_SUCH_LOG, PREVIEW_REFUSES = "There is no log", "Only the host can keep"
"""These two come with status 400, so their words show that the owner was checked."""
REFUSED, AS_OWN = {403, 404}, {200, 201, 202, 204, 303}
"""A name that begins with another's is taken as the sender's own, so that request succeeds."""


def requests(trade, me, ids):
    """By route: each request, with the statuses that it may get."""
    why, picture = {"why": "w"}, ("a.jpg", trade.picture("theirs"))
    claims = {"stage": "forest", "site": SITE, "delivery": LOAD, "tag": TAG}
    sheet = {"file": ("a.csv", f"site,permit\n{SITE},mine")}
    region = {"left": 0, "top": 0, "right": 1, "bottom": 1}
    as_theirs, chosen = {"organisation": "Sydvirke"}, {"proposals": [ids["proposal"]], **why}
    upload = keep_upload(trade.desk.database, "a.csv", sheet["file"][1].encode())
    corners = "\n".join(f"{north}, {east}" for east, north in plot(NORTH)["coordinates"][0][:4])

    def records(send, key, name, **fields):
        return [
            ({send: {key: name, **fields}}, AS_OWN),
            ({send: {key: "Mine", **fields, **as_theirs}}, {403}),
        ]

    def of_kinds(send, **more):
        theirs = [("site", f"Sydvirke/{name}") for name in ("Hush other", "Hush spare")]
        theirs += [("delivery", "Sydvirke/Hush other")]
        return [({"kind": kind, send: {"name": name, **why, **more}}, REFUSED) for kind, name in theirs]

    def refused(**request):
        return [(request, REFUSED)]

    def uploads(**data):
        return [({"data": data, "files": [("files", picture)]}, AS_OWN)]

    imports = [
        ({"data": {"kind": "sites"}, "files": sheet}, AS_OWN),
        ({"data": {"kind": "sites", **as_theirs}, "files": sheet}, {403}),
    ]
    leaves = [
        ({"data": {"log": ids["log"]}, "files": [("files", picture)]}, NO_SUCH_LOG),
        *uploads(site=SITE),
    ]
    return {
        "POST /api/announcements": [({"json": {"sha256": ["0" * 64]}}, AS_OWN)],
        "POST /api/frames": refused(params={"camera": "theirs"}, content=picture[1]),
        "POST /api/line/logs": refused(data={"camera": "theirs", "number": "1"}, files=[("files", picture)]),
        "PUT /api/cameras/region": refused(json={"camera": "theirs", "region": region}),
        "POST /cameras/region": refused(data={"camera": "theirs", **region}),
        "POST /cameras/region/clear": refused(data={"camera": "theirs"}),
        "POST /api/photos": uploads(**claims),
        "POST /photos": uploads(**claims),
        "POST /api/leaves": leaves,
        "POST /leaves": leaves,
        "PATCH /api/photos/{photo}": refused(json={"tag": "t", **why}),
        "POST /api/photos/{photo}/withdraw": refused(json=why),
        "POST /api/photos/{photo}/restore": refused(json=why),
        "POST /photos/{photo}/amend": refused(data={"stage": "forest", "tag": "t", **why}),
        "POST /photos/{photo}/withdraw": refused(data=why),
        "POST /failed/clear": [({"data": {"photo": ids["failed"]}}, AS_OWN)],
        "PATCH /api/site": records("json", "name", SITE, permit="mine"),
        "POST /site": records("data", "name", SITE, permit="mine"),
        "POST /site/plot": refused(data={"name": "Sydvirke/Hush other", "corners": corners}),
        "PATCH /api/delivery": records("json", "name", LOAD, vehicle="mine"),
        "POST /delivery": records("data", "name", LOAD, vehicle="mine"),
        "PATCH /api/tag": records("json", "tag", TAG, species="oak"),
        "POST /tag": records("data", "tag", TAG, species="oak"),
        "POST /api/{kind}/rename": of_kinds("json", to="Mine now"),
        "POST /api/{kind}/merge": of_kinds("json", to="Own"),
        "POST /api/{kind}/delete": of_kinds("json"),
        "POST /{kind}/correct": [
            (
                {"kind": each["kind"], "data": each["data"]},
                statuses,
            )
            for action in ("rename", "merge", "delete")
            for each, statuses in of_kinds("data", action=action, to="Own")
        ],
        "POST /api/imports": imports,
        "POST /import": [imports[0], (imports[1][0], PREVIEW_REFUSES)],
        "POST /import/preview": [
            ({"data": {"upload": upload, "kind": "sites", "expect": "x", **as_theirs}}, PREVIEW_REFUSES),
        ],
        "POST /api/imports/{number}/undo": refused(number=ids["import"]),
        "POST /import/{number}/undo": refused(number=ids["import"]),
        "POST /api/proposals/accept": refused(json=chosen),
        "POST /api/proposals/refuse": refused(json=chosen),
        "POST /api/proposals/retract": refused(json=chosen),
        **{
            f"POST /proposals/{action}": refused(data={"chosen": ids["proposal"], **why})
            for action in ("accept", "refuse", "retract")
        },
        "POST /phones": refused(data={"name": "p", "role": "forester", **as_theirs}),
        "POST /phones/{token}/revoke": refused(),
        "POST /api/delivery/accept": refused(json={"name": "Sydvirke/Hush other", **why}),
        "POST /delivery/accept": refused(data={"name": "Sydvirke/Hush other"}),
        "POST /api/unloadings": [
            ({"json": {"delivery": LOAD}}, AS_OWN),
            *refused(json={"delivery": "D", "camera": "theirs"}),
        ],
        "POST /delivery/unload": [({"data": {"name": LOAD}}, AS_OWN)],
        "POST /api/unloadings/stop": [({}, AS_OWN)],
        "POST /delivery/unload/stop": [({"data": {"name": LOAD}}, AS_OWN)],
        "DELETE /api/unloadings/{number}": refused(number=ids["unloading"]),
        "POST /delivery/unload/{number}/cancel": refused(number=ids["unloading"]),
    }


@pytest.mark.parametrize("me", ["Nordskog", "Kajen"], ids=["a supplier", "a yard's manager"])
def test_no_valid_request_changes_or_tells_of_what_is_anothers(trade, me, monkeypatch):
    south, mill, intruder = trade.south, trade.mill, trade.north if me == "Nordskog" else trade.yard
    monkeypatch.setattr("endgrain.leaf_intake.photos.active_model", lambda connection: None)
    for name in ("Hush site", "Hush other", "Hush spare"):
        trade.site(south, name, SOUTH, permit="secret permit")
    trade.site(intruder, "Own", NORTH), trade.declare(intruder, "Own"), trade.declare(south, "Hush other")
    note = {"file": ("secret.csv", "delivery,site,tag,vehicle\nHush load,Hush site,Hush tag,secret truck")}
    felled = trade.send(south, "forest", "theirs", SOUTH, site="Hush site", tag="Hush tag", name="secret.jpg")
    ids = {
        "import": answer(south.post("/api/imports", data={"kind": "deliveries"}, files=note))["id"],
        "log": trade.face(trade.send(mill, "sawmill", "theirs", delivery="Hush load"))["log"],
        "proposal": answer(trade.correct(south, felled, "withdraw"))["proposed"][0],
        "failed": answer(trade.post(south, "forest", b"no picture"))[0]["id"],
        "unloading": answer(mill.post("/api/unloadings", json={"delivery": "Hush load"}))["id"],
        "token": trade.desk.token("forester", organisation="Sydvirke").id,
        "photo": felled,
    }
    with trade.desk.database.transaction() as connection:
        register_cameras(connection, {"theirs": Profile(stage="sawmill", site="Mill", time_zone="UTC")})

    def theirs(connection):
        return [
            connection.execute(
                select(table).where(table.c.organisation != me).order_by(*table.primary_key)
            ).all()
            for table in OWNED
        ]

    routes = {
        f"{method} {route.path}": re.sub(r"\{\w+\}", "site" if "{kind}" in route.path else "999", route.path)
        for route in iter_route_contexts(intruder.app.routes)
        for method in route.methods - {"GET", "HEAD"}
        if route.path not in CHANGE_NOTHING
    }
    # The guard answers before any body is read, in its own words.
    guarded = re.compile(r"role may not do this|Only the (host|receiver) may do this")
    reached = {
        route
        for route, url in routes.items()
        if not guarded.search(intruder.request(route.split()[0], url).text)
    }
    known, before = requests(trade, me, ids), trade.desk.ask(theirs)
    assert reached - known.keys() == set(), "a new route needs a valid request here"
    assert len(reached) > 30
    for route in sorted(reached):
        method, path = route.split()
        for request, statuses in known[route]:
            given = {name: value for name, value in request.items() if name not in ("kind", "number")}
            response = intruder.request(method, path.format(**ids | request), **given)
            is_right = (
                statuses in response.text if isinstance(statuses, str) else response.status_code in statuses
            )
            assert is_right, (route, response.status_code, response.text[-500:])
            assert "secret " not in response.text and "secret." not in response.text, route
            assert trade.desk.ask(theirs) == before, (route, request)
