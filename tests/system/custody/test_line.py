import re

from endgrain.access.tokens import revoke_token
from endgrain.api import live
from trade import NORTH


def shown(viewer, **asked):
    """Each section's cards, as their classes and headlines."""
    sections = viewer.get("/line/results", params=asked).text.split('<section class="')[1:]
    return {
        section.partition('"')[0]: re.findall(r'class="result (.*?)".*?<h3>\s*(.*?)\s*</h3>', section, re.S)
        for section in sections
    }


def test_a_flagged_log_stays_large_and_only_a_proven_one_is_green(desk, client):
    viewer = client("auditor")
    forest = desk.see("forest", site="A")
    desk.see("sawmill", camera="line 2")
    desk.see("sawmill", [forest])
    desk.see("forest", site="A")
    assert shown(viewer) == {
        "now": [("plain large", "Origin claimed")],
        "flagged": [("bad large", "No forest origin")],
        "earlier": [("plain", "Recorded")] * 2,
    }
    assert shown(viewer, camera="line 2") == {"now": [("bad large", "No forest origin")]}
    moment = re.search(r'data-moment="(.*?)"', viewer.get("/line/results").text)[1]
    desk.see("sawmill", maybe=[forest])
    assert shown(viewer, shown=moment)["now"] == [("wait large", "In review")]


def test_an_attested_log_is_green_until_a_flag_is_raised_on_it(trade):
    trade.site(trade.north, "Ridge", NORTH)
    trade.send(trade.north, "forest", "a", NORTH, site="Ridge")
    trade.send(trade.mill, "sawmill", "a")
    assert shown(trade.mill)["now"] == [("good large", "Origin attested")]
    trade.send(trade.south, "forest", "a", site="Ridge")
    assert shown(trade.mill)["now"] == [("bad large", "Claimed by two sites")]


def test_a_displays_pass_opens_nothing_else_and_ends_with_signing_out(desk, client):
    face, browser, display = desk.see("sawmill"), client(), client()
    browser.post("/sign-in", data={"token": desk.token("admin").secret})
    [(name, secret)] = browser.get("/line").cookies.items()
    display.cookies.update({name: secret, name.removesuffix("-display"): secret})
    paths = ("/line", "/line/results", f"/api/faces/{face}/picture", "/", "/tokens", "/api/photos")
    assert [display.get(path).status_code == 401 for path in paths] == [False] * 3 + [True] * 3
    key = re.search(r'name="form_key" value="(\w+)"', browser.get("/").text)[1]
    browser.post("/sign-out", data={"form_key": key})
    assert display.get("/line").status_code == 401


def test_a_stream_tells_nothing_that_happens_after_its_token_is_revoked(desk, client, monkeypatch):
    token, viewer, asked, results = desk.token("auditor"), client(), [], live.results

    def revoking(*arguments):
        if asked:
            desk.change(revoke_token, token.id)
            desk.see("sawmill", name="too late")
        asked.append(arguments)
        return results(*arguments)

    monkeypatch.setattr(live, "results", revoking)
    stream = viewer.get("/api/feed/stream?seconds=5", headers={"Authorization": f"Bearer {token.secret}"})
    assert (stream.status_code, "too late" in stream.text, len(asked)) == (200, False, 2)
