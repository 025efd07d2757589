"""No route ignores what it is sent."""

import re

from fastapi.routing import iter_route_contexts

from trade import NORTH, answer

FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
BROWSER = {"Accept": "text/html,application/xhtml+xml"}


def refusals(response):
    return {(each["type"], *each["loc"]): each["msg"] for each in answer(response, 422)["detail"]}


def listed(message):
    return set(re.search(r"It takes (.*) in its", message)[1].split(", ")) - {"nothing"}


def test_every_documented_route_refuses_unknown_and_repeated_names(client):
    admin, phone = client("admin"), client("inspector")
    document = answer(admin.get("/api/openapi.json"))

    def fields(schema):
        if "$ref" in schema:
            return fields(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        return fields(schema["anyOf"][0]) if "anyOf" in schema else schema.get("properties", {})

    def singles(schemas):
        return [name for name, schema in schemas.items() if "'array'" not in str(schema)]

    routes = [
        (method, path, each) for path, some in document["paths"].items() for method, each in some.items()
    ]
    assert len(routes) > 90
    for method, path, operation in routes:

        def refused(method=method, path=path, **request):
            caller = phone if path.startswith("/api/capture/") else admin
            return refusals(caller.request(method, re.sub(r"\{\w+\}", "1", path), **request))

        query = {
            each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"
        }
        found = refused(params=[("odd", ""), *[(name, "1") for name in singles(query)] * 2])
        assert listed(found.pop(("extra_forbidden", "query", "odd"))) == set(query), path
        assert set(found) == {("repeated", "query", name) for name in singles(query)}, path

        bodies = operation.get("requestBody", {}).get("content", {"application/json": {}, FORMS[0]: {}})
        for kind in bodies.keys() - {"application/octet-stream"}:
            known = fields(bodies[kind].get("schema", {}))
            repeated = singles(known) if kind in FORMS else list(known)
            names = ["odd", *repeated * 2]
            if kind in FORMS:
                found = refused(files=[(name, (None, "1")) for name in [*names, "form_key"]])
            else:
                text = ", ".join(f'"{name}": 1' for name in names)
                found = refused(content=f"{{{text}}}", headers={"Content-Type": kind})
            assert listed(found.pop(("extra_forbidden", "body", "odd"))) == set(known), path
            assert set(found) == {("repeated", "body", name) for name in repeated}, path


def test_a_refused_request_stores_nothing_and_answers_can_be_sent_back(trade):
    mill, picture = trade.mill, trade.picture("a")
    frame = mill.post("/api/frames", params={"camera": "c", "length_cm": 420}, content=picture)
    assert list(refusals(frame)) == [("extra_forbidden", "query", "length_cm")]
    assert list(refusals(trade.post(mill, "sawmill", picture, delivry="D"))) == [
        ("extra_forbidden", "body", "delivry")
    ]
    assert answer(mill.get("/api/photos"))["items"] == []
    nested = refusals(
        mill.patch("/api/delivery", json={"name": "D", "declared": [{"tag": "t", "volume": 1}]})
    )
    assert "volume_m3" in nested["extra_forbidden", "body", "declared", "0", "volume"]

    trade.site(mill, "Ridge", NORTH)
    answer(mill.patch("/api/delivery", json={"name": "D", "site": "Ridge", "declared": [{"tag": "t"}]}))
    for kind, listing in (("site", "sites"), ("delivery", "deliveries")):
        [item] = answer(mill.get(f"/api/{listing}"))["items"]
        answer(mill.patch(f"/api/{kind}", json=item))


def test_pages_refuse_a_filter_that_they_lack_and_open_from_a_decorated_link(desk, client):
    browser = client()
    browser.headers.update(BROWSER)
    assert browser.get("/sign-in?odd=1").status_code == 200
    browser.post("/sign-in", data={"token": desk.token("admin").secret})
    pages = {each.path for each in iter_route_contexts(browser.app.routes) if "GET" in each.methods}
    for path in (each for each in pages if not each.startswith(("/api", "/static", "/capture", "/sign-in"))):
        page = browser.get(re.sub(r"\{\w+\}", "1", path), params={"<b>odd": "1"})
        assert (page.status_code, "&lt;b&gt;odd: This page takes no such" in page.text) == (422, True), path
    assert "only once" in browser.get("/logs?site=a&site=b").text
    tracking = "utm_source=mail&fbclid=1&mc_eid=2"
    for link in (f"/logs?site=a&{tracking}", f"/?{tracking}", f"/api/exports/csv?{tracking}"):
        assert browser.get(link).status_code == 200
    assert client("auditor").get(f"/api/logs?{tracking}").status_code == 422
