import csv
import io
import json
import re
import zipfile
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts
from markupsafe import escape
from sqlalchemy import insert, select, update

from endgrain.access.organisations import Organisation, add_organisation
from endgrain.access.tokens import revoke_token
from endgrain.basics.domain import PhotoStatus
from endgrain.console.service import create_app
from endgrain.db.access_tables import sessions, tokens
from endgrain.db.custody_tables import history
from endgrain.db.tables import leaves
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.cameras import register_cameras
from endgrain.ingest.intake import insert_photo
from endgrain.queues import jobs
from endgrain.servers.backend import Backend

ROLES = ("camera", "auditor", "manager", "admin")
PARTIES = ("supplier", "another's manager")
HOSTS_OWN = r"/review|/retry|/erase|/species|/dimensions|/cut|^/logs/.*/tag"
PHONES = ("forester", "receiver", "inspector")
PUBLIC = {
    *(("GET", path) for path in ("/api/health", "/sign-in", "/static/{name:path}", "/capture/{name:path}")),
    *(("GET", path) for path in ("/sign-in/provider", "/sign-in/callback")),
    *(("POST", path) for path in ("/sign-in", "/capture/enrol")),
}
UPLOADS = {
    ("POST", "/api/photos"),
    ("POST", "/api/frames"),
    ("POST", "/api/leaves"),
    ("POST", "/api/announcements"),
}
CHANGE_NOTHING = {("POST", "/api/search"), ("POST", "/find"), ("POST", "/sign-out")}
FILTERS = {
    "/flags": ["site"],
    "/logs": ["tag"],
    "/logs/{log_id}/cut": ["tag"],
    "/totals": ["site"],
    "/statement": ["delivery"],
    "/supplier": ["name"],
    "/closings/preview": ["delivery"],
    **{path: ["name"] for path in ("/site", "/site/plot", "/delivery", "/tag", "/leaves/lessons")},
}
"""The pages that take a name, and the parameter that it goes in."""


def allowed(method, path):
    """The rules as the manual gives them, apart from how the routes are built."""
    if path.startswith("/api/capture/"):
        return {"search": {"inspector"}}.get(path.split("/")[-1], {*PHONES})
    if "/tokens" in path or "/staff" in path or "/organisations" in path:
        return {"admin"}
    if path.startswith("/api/line/"):
        return {"camera", "manager", "admin", "another's manager", *(["auditor"] if method == "GET" else [])}
    if (method, path) in UPLOADS:
        return {"camera", "manager", "admin", *PARTIES}
    if path.startswith(("/leaves/", "/layers", "/api/layers")):
        return {"manager", "admin"}
    if "/closings" in path:
        return {"manager", "admin", *(["auditor"] if method == "GET" else [])}
    if path == "/api/audit" or path.endswith("/plots/waiting"):
        return {"auditor", "manager", "admin"}
    if (method == "GET" and not path.endswith(("/import", "/cut", "/phones", "/plot"))) or (
        method,
        path,
    ) in CHANGE_NOTHING:
        return {"auditor", "manager", "admin", *PARTIES}
    if "/approve" in path:
        return {"manager", "admin"}
    if re.search(r"/unload|/accept|/refuse|/camera", path):
        return {"manager", "admin", "another's manager"}
    if re.search(HOSTS_OWN, path):
        return {"manager", "admin"}
    return {"manager", "admin", *PARTIES}


def routes(app):
    return sorted(
        {
            (method, route.path)
            for route in iter_route_contexts(app.routes)
            for method in route.methods - {"HEAD"}
        }
    )


def signed_in(client, secret):
    browser = client()
    assert browser.post("/sign-in", data={"token": secret}).status_code == 303
    return browser


def form_key(browser):
    return re.search(r'name="form_key" value="(\w+)"', browser.get("/").text)[1]


def test_every_route_with_every_role_and_with_none(desk, client):
    revoked = desk.token("admin")
    desk.change(add_organisation, Organisation(name="Other", receives=True))
    callers = {role: client(role) for role in (*ROLES, *PHONES)}
    callers |= {party: client(party.split()[-1], organisation="Other") for party in PARTIES}
    strangers = [client(), client(), client(), signed_in(client, revoked.secret)]
    strangers[1].headers["Authorization"], strangers[2].headers["Authorization"] = (
        "Bearer wrong",
        f"Bearer {revoked.secret}",
    )
    desk.change(revoke_token, revoked.id)
    without_key = signed_in(client, desk.token("admin").secret)
    walked = routes(strangers[0].app)
    assert len(walked) > 70
    for method, path in set(walked) - PUBLIC:
        url = re.sub(r"\{\w+\}", "999", path) + "?seconds=0" * path.endswith("/stream")
        assert [each.request(method, url).status_code for each in strangers] == [401] * 4, (method, path)
        statuses = {role: each.request(method, url).status_code for role, each in callers.items()}
        assert {role for role, status in statuses.items() if status != 403} == allowed(method, path), (
            method,
            path,
        )
        assert not {status for status in statuses.values() if status == 401 or status >= 500}, (method, path)
        if method != "GET":
            assert without_key.request(method, url).status_code == 403, (method, path)
    opened = ("/api/health", "/sign-in", "/static/line.js", "/capture/")
    assert {strangers[0].get(path).status_code for path in opened} == {200}


def test_a_form_needs_its_own_sessions_key_and_sign_in_resists_other_sites(desk, client):
    secret = desk.token("manager").secret
    ours, theirs = signed_in(client, secret), signed_in(client, secret)
    assert ours.post("/site", data={"name": "A", "form_key": form_key(theirs)}).status_code == 403
    assert ours.post("/site", data={"name": "A", "form_key": form_key(ours)}).status_code == 303
    for header in (
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "null"},
    ):
        assert client().post("/sign-in", data={"token": secret}, headers=header).status_code == 403
    for back in (
        "//elsewhere.invalid",
        "/\\elsewhere.invalid",
        "/\t/elsewhere.invalid",
        "http://elsewhere.invalid",
    ):
        answer = client().post("/sign-in", data={"token": secret, "back": back})
        assert (answer.headers["location"], "HttpOnly" in answer.headers["set-cookie"]) == ("/", True)

    copied = dict(ours.cookies)
    ours.post("/sign-out", data={"form_key": form_key(ours)})
    ours.cookies.update(copied)
    assert (ours.get("/").status_code, theirs.get("/").status_code) == (401, 200)
    stored = desk.ask(
        lambda connection: str(
            [connection.execute(select(table)).all() for table in (tokens, sessions, history)]
        )
    )
    assert not [each for each in (secret, *theirs.cookies.values()) if each in stored]
    with desk.database.transaction() as connection:
        connection.execute(update(sessions).values(expires_at="2000-01-01"))
    assert theirs.get("/").status_code == 401


def test_sign_in_is_rate_limited_and_refuses_a_camera(desk, client):
    def status(secret):
        return browser.post("/sign-in", data={"token": secret}).status_code

    browser = client()
    assert status(desk.token("camera").secret) == 403
    assert [status(f"guess {number}") for number in range(11)] == [401] * 10 + [429]
    assert status(desk.token("admin").secret) == 429


def test_the_configured_token_ends_when_the_setting_changes(desk, client):
    old = {"Authorization": f"Bearer {desk.backend.settings.api_token}"}
    browser = client()
    assert browser.get("/api/tokens", headers=old).status_code == 200
    restarted = Backend(desk.backend.settings.model_copy(update={"api_token": "another"}))
    assert type(browser)(create_app(restarted)).get("/api/tokens", headers=old).status_code == 401
    restarted.database.engine.dispose()


def test_uploads_give_receipts_and_a_tied_token_only_sends_its_cameras_frames(desk, client):
    with desk.database.transaction() as connection:
        register_cameras(
            connection,
            dict.fromkeys(("line 1", "line 2"), Profile(stage="sawmill", site="M", time_zone="UTC")),
        )
    tied, manager = client("camera", camera="line 1"), client("manager")
    files = [("files", ("good.png", desk.picture())), ("files", ("notes.txt", b"text"))]
    claims = {"stage": "forest", "site": "A", "tag": "", "latitude": "60", "longitude": "15"}
    assert tied.post("/api/photos", files=files, data=claims).status_code == 403
    good, bad = manager.post("/api/photos", files=files, data=claims).json()
    assert (good["status"], bad["status"], "not a picture" in bad["reason"]) == ("pending", "rejected", True)
    assert manager.get(f"/api/photos/{good['id']}/original").content == files[0][1][1]

    def send(sender, camera):
        return sender.post(
            "/api/frames",
            params={"camera": camera},
            content=desk.picture(),
            headers={"Content-Type": "image/png"},
        )

    assert [send(*each).status_code for each in ((tied, "line 2"), (manager, "line 3"))] == [403, 404]
    frame = manager.get(f"/api/photos/{send(tied, 'line 1').json()['id']}").json()
    assert (frame["stage"], frame["camera"]) == ("sawmill", "line 1")
    assert manager.patch("/api/site", content=b" " * 11_000_000).status_code == 413
    assert manager.patch("/api/site", json={"name": "A", "plot": [[]] * 400_000}).status_code == 413
    faulty = manager.patch("/api/delivery", json={"name": "A", "declared": [{}] * 20_000})
    assert len(faulty.json()["detail"]) == 50

    assert manager.post(f"/api/photos/{good['id']}/retry").status_code == 409
    with desk.database.transaction() as connection:
        jobs.finish(connection, [good["id"]], PhotoStatus.FAILED, "the worker died")
    assert "the worker died" in manager.get("/failed").text
    assert manager.post(f"/failed/{good['id']}/retry").status_code == 303
    assert [each["id"] for each in manager.get("/api/photos?trouble=true").json()["items"]] == [bad["id"]]
    assert manager.post("/api/photos", files=files, data=claims).json()[0]["status"] == "duplicate"
    assert manager.get("/api/audit").json()["problems"] == []


def test_the_feed_tells_of_each_result_and_changed_verdict_and_resumes(desk, client):
    auditor = client("auditor")
    start = auditor.get("/api/feed").json()["next"]
    mill = desk.see("sawmill", name="mill")
    first = auditor.get("/api/feed", params={"after": start}).json()
    assert [(each["photo"], each["faces"][0]["flags"]) for each in first["items"]] == [
        ("mill", ["no_origin"])
    ]
    desk.see("forest", [mill], name="forest", site="A")
    stream = auditor.get(
        "/api/feed/stream?seconds=0&after=0", headers={"Last-Event-ID": str(first["next"])}
    ).text
    events = [json.loads(line) for line in re.findall(r"^data: (.*)", stream, re.MULTILINE)]
    assert [(each["photo"], each["faces"][0]["sites"]) for each in events] == [
        ("mill", ["A"]),
        ("forest", ["A"]),
    ]
    assert (
        auditor.get("/api/feed", params={"after": re.search(r"id: (\d+)", stream)[1]}).json()["items"] == []
    )


def test_markup_and_formulas_in_names_stay_text(desk, client):
    name = "=1+1;@x\"'></textarea><b id=injected>{{7*7}}/../%s&a=#"
    admin = client("admin", name=name)
    forest = desk.see("forest", site=name, tag=name, name=name, camera=name)
    decided, _ = (desk.see("sawmill", maybe=[forest], delivery=name, tag=name, name=name) for _ in range(2))
    desk.see("forest", [forest], site=f"{name}2", name=name)
    point = {"type": "Point", "coordinates": [15, 60]}
    for path, record in {
        "/api/site": {
            "name": name,
            "supplier": name,
            "permit": name,
            "eudr_reference": name,
            "country": "SE",
            "plot": point,
        },
        "/api/delivery": {
            "name": name,
            "site": name,
            "vehicle": name,
            "supplier": name,
            "declared": [{"tag": name}],
        },
        "/api/tag": {"tag": name, "species": name, "parent": f"{name}0"},
    }.items():
        assert admin.patch(path, json=record).status_code == 200
    assert (
        admin.post("/api/reviews", json={"action": "confirm", "face": decided, "why": name}).status_code
        == 201
    )
    admin.post("/api/photos", files={"files": (name, b"")}, data={"stage": "disc", "delivery": name})
    preview = admin.get("/api/closings/preview", params={"delivery": name}).json()
    closed = admin.post("/api/closings", json={"delivery": name, "digest": preview["digest"], "why": name})
    assert closed.status_code == 201, closed.text

    pages = [
        path
        for method, path in routes(admin.app)
        if method == "GET" and not path.startswith("/api") and (method, path) not in PUBLIC
    ]
    for path in pages:
        asked = dict.fromkeys(FILTERS.get(path, ()), name)
        answer = admin.get(
            path.format(log=desk.log(forest), log_id=desk.log(forest), photo=1, number=1), params=asked
        )
        assert (answer.status_code, "<b id" in answer.text, escape(name) in answer.text) == (
            200,
            False,
            True,
        ), path
    missing = admin.get("/site", params={"name": f"{name}?"})
    assert (missing.status_code, "<b id" in missing.text) == (404, False)
    archive = zipfile.ZipFile(io.BytesIO(admin.get("/api/dossier", params={"delivery": name}).content))
    report = archive.read("report.html").decode()
    assert ("<b id" in report, escape(name) in report, "injected" in str(archive.namelist())) == (
        False,
        True,
        False,
    )
    for form in ("csv", "reconciliation"):
        sheet = admin.get(f"/api/exports/{form}", params={"delivery": name}).content.decode("utf-8-sig")
        assert "injected" in sheet
        for separator in ",;":
            cells = [cell for row in csv.reader(io.StringIO(sheet), delimiter=separator) for cell in row]
            assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    plots = admin.get("/api/exports/eudr", params={"site": name}).json()
    assert plots["features"][0]["properties"]["ProductionPlace"] == name


def test_every_page_opens_when_there_is_nothing_yet(client):
    admin = client("admin")
    named = (
        "/logs/{log}",
        "/logs/{log_id}/cut",
        "/photos/{photo}",
        "/site",
        "/site/plot",
        "/delivery",
        "/tag",
        "/supplier",
        "/closings/{number}",
    )
    for method, path in routes(admin.app):
        if method == "GET" and not path.startswith(("/api", "/static", "/capture", "/sign-in/")):
            asked = {} if "name" not in FILTERS.get(path, ()) else {"name": "none"}
            asked |= {"month": "2026-03"} if path == "/closings/preview" else {}
            status = admin.get(
                path.format(log="L-00000000", log_id="L-00000000", photo=1, number=1), params=asked
            ).status_code
            assert status == (404 if path in named else 200), path


@pytest.mark.parametrize("page", ["/review", "/logs/{log}"])
@pytest.mark.parametrize("action", ["confirm", "reject"])
def test_a_form_decides_about_the_log_that_it_showed_though_a_likelier_one_has_come(
    desk, client, page, action
):
    manager, shown = client("manager"), desk.see("forest", site="A")
    mill = desk.see("sawmill", maybe=[shown])
    forms = manager.get(page.format(log=desk.log(mill))).text.split("<form")
    [form] = [each for each in forms if f'value="{action}"' in each]
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))
    likelier = desk.see("forest", like=[mill], site="B")
    assert desk.log(mill) == desk.log(likelier)
    assert manager.post("/review", data=fields | {"action": action, "why": "seen"}).status_code == 303
    [review] = desk.story(mill).reviews
    assert {review.joined_to, *review.apart_from} - {None} == {shown}


def test_lists_by_id_give_each_item_once_newest_first_and_a_leaf_follows_its_log(desk, client):
    manager, attached = client("manager"), []
    for number in range(3):
        forest = desk.see("forest", delivery=f"D{number}")
        mill = desk.see("sawmill", maybe=[forest])
        attached.append(desk.log(mill))
        desk.rule("confirm", mill)
    with desk.database.transaction() as connection:
        for log in attached:
            photo = {"receipt": uuid4(), "name": f"leaf of {log}", "stage": "leaf", "status": "pending"}
            connection.execute(insert(leaves).values(photo_id=insert_photo(connection, photo), log=log))
    for path in ("/api/photos", "/api/leaves", "/api/reviews", "/api/deliveries", "/api/history"):
        pages = [manager.get(path, params={"limit": 2}).json()]
        while after := pages[-1]["next"]:
            pages.append(manager.get(path, params={"limit": 2, "after": after}).json())
        paged = [item for page in pages for item in page["items"]]
        order = [item.get("id") or item.get("number") or item["name"] for item in paged]
        assert paged == manager.get(path, params={"limit": 1000}).json()["items"], path
        assert (len(pages) > 1, order) == (True, sorted(set(order), reverse=True)), path
    assert set(re.findall(r"leaf of (L-\w+)", manager.get(f"/logs/{desk.log(forest)}").text)) == {
        attached[-1]
    }


def test_an_imports_own_site_is_read_as_a_name_and_yields_to_any_row_that_gives_one(desk, client):
    desk.load("logs", "tag,site,species\nT,A,\nT,,oak\nU,,oak", site=" A\u030as")
    auditor = client("auditor")
    sites = [auditor.get("/api/tag", params={"name": tag}).json()["record"]["site"] for tag in "TU"]
    assert sites == ["A", "Ås"]
