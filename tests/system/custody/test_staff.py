"""Staff sign in through a real OpenID Connect provider."""

import re
import socket
import subprocess
from contextlib import contextmanager
from copy import copy
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey
from playwright.sync_api import expect
from sqlalchemy import delete
from tenacity import Retrying, stop_after_delay, wait_fixed

from browsing import assert_accessible, browsing, serving
from console_use import send, told
from endgrain.access import provider as oidc
from endgrain.basics.errors import EndgrainError
from endgrain.console.service import create_app
from endgrain.db.access_tables import sessions
from endgrain.local import https
from endgrain.local.ports import passing_ports
from endgrain.local.system import RECORDED
from endgrain.running.settings import Settings, load_settings
from identity_provider import PASSWORD, glewlwyd
from trade import answer

CONSOLE = "http://localhost"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with glewlwyd(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


def with_settings(backend, **settings):
    changed = copy(backend)
    changed.settings = backend.settings.model_copy(update=settings)
    return changed


class Office:
    def __init__(self, desk, provider, client):
        self.provider, self.admin = provider, client("admin")
        self.app = self.admin.app
        self.app.state.backend = with_settings(desk.backend, **provider.register(CONSOLE))

    def browser(self):
        return TestClient(self.app, base_url=CONSOLE, follow_redirects=False)

    def way_back(self, browser, username):
        return self.provider.authorize(username, browser.get("/sign-in/provider").headers["location"])

    def sign_in(self, username, name=None, groups=None, status=303):
        if name:
            self.provider.set_user(username, name, groups)
        browser = self.browser()
        self.page = browser.get(self.way_back(browser, username))
        assert self.page.status_code == status, self.page.text[-1500:]
        return browser


@pytest.fixture
def office(desk, provider, client):
    return Office(desk, provider, client)


def submit(browser, path, **fields):
    key = re.search(r'name="form_key" value="(\w+)"', browser.get("/").text)[1]
    return browser.post(path, data=fields | {"form_key": key})


def save_site(browser, name):
    return submit(browser, "/site", name=name).status_code


@contextmanager
def behind_caddy(settings, address, folder):
    environment = settings.as_environment() | https.caddy_environment(settings)
    environment |= {"API_ADDRESS": address, "HOME": str(folder)}
    command = https.caddy_command(settings, print)
    with subprocess.Popen(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL) as caddy:
        try:
            patiently = Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.1), reraise=True)
            patiently(httpx.get, f"{settings.https_url}/sign-in", verify=False, trust_env=False)
            yield
        finally:
            caddy.kill()


def test_a_person_signs_in_behind_the_https_proxy_and_a_form_outlasts_the_session(desk, provider, tmp_path):
    provider.set_user("ada", "Ada", ["it"])
    port, flower = passing_ports(2)
    proxy = {"https_host": "localhost", "https_listen": "127.0.0.1", "flower_port": flower}
    proxy |= {"https_port": port, "https_flower_port": flower}
    backend = with_settings(desk.backend, **proxy, **provider.register(base := f"https://localhost:{port}"))
    with (
        serving(lambda _: create_app(backend)) as address,
        behind_caddy(backend.settings, address, tmp_path),
        browsing(base, others=[provider.base], ignore_https_errors=True) as browser,
    ):
        page = browser.pages[0]
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/tokens?utm_source=mail")
        assert_accessible(page)
        page.get_by_role("link", name="Sign in with your work account").click()
        page.locator("#username").fill("ada")
        page.locator("#password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Continue").click()
        expect(page).to_have_url(f"{base}/tokens")
        expect(page.get_by_role("row").filter(has_text="Ada [staff #")).to_contain_text("admin")
        [cookie] = browser.cookies(base)
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")

        with desk.database.transaction() as connection:
            connection.execute(delete(sessions))
        send(page, None, "Make a token", Person_or_device="gate", Expires_on="2090-01-01")
        with page.expect_popup() as tab:
            page.get_by_role("link", name="in a new tab").click()
        tab.value.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("status")).to_contain_text("The token of gate")
        page.get_by_role("button", name="Replace").click()
        expect(page.get_by_role("row").filter(has_text="gate")).to_have_count(2)
        assert_accessible(page)
        page.get_by_role("row").filter(has_text="replaced").get_by_role("button", name="Revoke").click()
        told(page, "is revoked")

        # Caddy also stands in for a provider with a private authority: only a trusted one is asked at all.
        authority = https.own_authority(backend.settings.model_copy(update={"home": tmp_path}))
        for ca_file, fault in ((None, "CERTIFICATE_VERIFY_FAILED"), (authority, "404")):
            private = backend.settings.model_copy(update={"oidc_issuer": base, "oidc_ca_file": ca_file})
            with pytest.raises(oidc.ProviderFailure, match=fault):
                oidc.check_provider(private)


def test_the_role_is_read_at_each_sign_in_and_an_admin_can_end_access(office, run):
    first = office.sign_in("bo", "Bo", ["quality", "cn=buyers,dc=mill"])
    assert (save_site(first, "A"), first.get("/tokens").status_code) == (303, 403)
    office.sign_in("bo", "Bo", ["quality"])
    assert save_site(first, "B") == 403
    assert first.get("/line").status_code == 200
    office.sign_in("bo", "Bo", ["IT", "offices", "cn=buyers"], status=403)
    assert ("none of the groups" in office.page.text, first.get("/line").status_code) == (True, 401)

    second, display = office.sign_in("bo", "Bo", ["office"]), office.browser()
    display.cookies.update(dict(second.get("/line").cookies))
    assert display.get("/line").status_code == 401, "a display's pass would outlast the account"
    [person] = answer(office.admin.get("/api/staff"))
    assert (person["role"], person["issuer"]) == ("manager", office.provider.issuer)
    assert office.admin.post(f"/staff/{person['id']}/block").status_code == 303
    office.sign_in("bo", status=403)
    assert ("has blocked" in office.page.text, second.get("/").status_code) == (True, 401)
    assert run("staff", "unblock", person["id"], "--json")[0]["blocked_at"] is None
    assert [each.get("/").status_code for each in (second, office.sign_in("bo"))] == [401, 200]
    assert "Bo [staff #" in run("staff", "list")

    [token] = answer(office.admin.get("/api/tokens"))
    mixed_up = (f"/api/tokens/{person['id']}/replace", f"/api/staff/{token['id']}/block")
    assert [office.admin.post(path).status_code for path in mixed_up] == [404, 404]
    assert answer(office.admin.get("/api/audit"))["problems"] == []


def test_sessions_end_when_the_settings_that_gave_their_roles_change(desk, office):
    person, guest = office.sign_in("al", "Al", ["it"]), office.browser()
    guest.post("/sign-in", data={"token": desk.token("auditor").secret})
    before = office.app.state.backend
    for changed, status in (
        ({"oidc_client_secret": "renewed"}, 200),
        ({"oidc_admin_groups": "directors"}, 401),
        ({"oidc_groups_claim": "roles"}, 401),
        ({"oidc_issuer": "https://other.invalid"}, 401),
        ({"oidc_issuer": None}, 401),
    ):
        office.app.state.backend = with_settings(before, **changed)
        assert [each.get("/api/status").status_code for each in (person, guest)] == [status, 200], changed

    office.app.state.backend, kept = before, dict(person.cookies)
    assert submit(person, "/sign-out").status_code == 303
    person.cookies.update(kept)
    assert person.get("/api/status").status_code == 401


def test_a_persons_jobs_are_their_own_and_a_closing_is_signed_in_their_name(desk, office):
    person, colleague = (office.sign_in(name, "Gil", ["office"]) for name in ("gil", "hal"))
    answer(office.admin.patch("/api/delivery", json={"name": "D"}))
    desk.see("sawmill", delivery="D")
    job = answer(person.get("/api/exports/csv", headers={"Prefer": "respond-async"}), 202)
    assert [each.get(f"/api/jobs/{job['id']}").status_code for each in (person, colleague)] == [200, 404]

    digest = answer(person.get("/api/closings/preview", params={"delivery": "D"}))["digest"]
    assert submit(person, "/closings", delivery="D", digest=digest).status_code == 303
    [closed], gil = answer(colleague.get("/api/closings"))["items"], answer(office.admin.get("/api/staff"))[0]
    assert closed["signed_by"] == gil["name"] == f"Gil [staff #{gil['id']}]"
    assert answer(colleague.get("/api/history", params={"who": gil["name"]}))["items"]


def test_nobody_takes_over_a_persons_name_in_the_history(office):
    def author(browser, site):
        save_site(browser, site)
        return answer(office.admin.get("/api/history", params={"about": site}))["items"][0]["who"]

    real = author(office.sign_in("cy", "Cy", ["office"]), "A")
    namesake = author(office.sign_in("di", "Cy", ["office"]), "B")
    posing = author(office.sign_in("di", real, ["office"]), "C")
    cy, di = (each["id"] for each in answer(office.admin.get("/api/staff")))
    assert (real, namesake) == (f"Cy [staff #{cy}]", f"Cy [staff #{di}]")
    assert re.findall(r"#\d+", posing) == [f"#{di}"]
    for name in (real, real.upper(), f"Cy (staff \uff03{cy})", real.replace("a", "\u0430"), "End grain"):
        assert office.admin.post("/api/tokens", json={"name": name, "role": "manager"}).status_code == 409


def test_the_way_back_works_once_and_only_in_the_browser_that_left(office):
    office.provider.set_user("ed", "Ed", ["office"])
    mine, other = office.browser(), office.browser()
    one, two, theirs = (office.way_back(browser, "ed") for browser in (mine, mine, other))
    assert mine.get(theirs).status_code == 400
    code, state = (
        dict(parse_qsl(urlsplit(url).query))[key] for url, key in ((one, "code"), (theirs, "state"))
    )
    assert other.get("/sign-in/callback", params={"code": code, "state": state}).status_code == 502  # by PKCE
    assert other.get("/").status_code == 401
    kept = dict(mine.cookies)
    assert mine.get(f"{two}&session_state=x&iss=y").status_code == 303
    other.cookies.update(kept)
    assert [each.get(two).status_code for each in (mine, other)] == [400, 502]

    asked = dict(parse_qsl(urlsplit(mine.get("/sign-in/provider").headers["location"]).query))
    denied = mine.get("/sign-in/callback", params={"state": asked["state"], "error": "<b>access_denied"})
    assert (denied.status_code, "&lt;b&gt;access_denied" in denied.text) == (403, True)
    leaving = mine.get("/sign-in/provider", params={"back": "//elsewhere.invalid"}).headers["location"]
    assert mine.get(office.provider.authorize("ed", leaving)).headers["location"] == "/"


def test_an_id_token_must_pass_every_check_and_userinfo_gives_missing_groups(office, monkeypatch):
    """The provider's own ID token is changed on its way, and signed again."""
    fetch, real_key = oidc._Client.fetch_access_token, office.provider.key

    def sign_in(status, key=real_key, algorithm="RS256", **changes):
        def changed(*arguments, **options):
            token = fetch(*arguments, **options)
            read = jwt.decode(token["id_token"], real_key)
            claims = {name: value for name, value in (read.claims | changes).items() if value is not None}
            return token | {"id_token": jwt.encode(read.header | {"alg": algorithm}, claims, key)}

        monkeypatch.setattr(oidc._Client, "fetch_access_token", changed)
        assert office.sign_in("flo", status=status).get("/").status_code == (200 if status == 303 else 401)

    office.provider.set_user("flo", "Flo", ["office"])
    sign_in(303)
    sign_in(303, groups=None)
    sign_in(502, groups=None, sub="another")
    for wrong in (
        {"iss": "https://other.invalid"},
        {"aud": "other"},
        {"exp": 1},
        {"nonce": "x"},
        {"nonce": None},
    ):
        sign_in(502, **wrong)
    sign_in(502, RSAKey.generate_key(2048))
    sign_in(502, OctKey.generate_key(256), "HS256")


def test_a_provider_that_is_down_stops_nothing_else_and_doctor_says_so(desk, office, run, monkeypatch):
    def diagnosis(**changes):
        """In a shell that has none of the provider's settings, as when systemd has started the system."""
        running = with_settings(office.app.state.backend, **changes).settings.model_dump(include=RECORDED)
        with monkeypatch.context() as patch:
            patch.setattr(desk, "backend", with_settings(desk.backend, **running))
            return {each["check"]: each for each in run("doctor", "--json", status=1)}["sign-in provider"]

    assert diagnosis()["ok"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = {"oidc_issuer": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        browser = TestClient(
            create_app(with_settings(office.app.state.backend, **down)), follow_redirects=False
        )
        page = browser.get("/sign-in/provider")
        assert (page.status_code, "sign in with a token" in page.text) == (502, True)
        assert browser.post("/sign-in", data={"token": desk.token("auditor").secret}).status_code == 303
        assert "refused" in diagnosis(**down)["problem"]
    office.app.state.backend = desk.backend
    assert "work account" not in office.browser().get("/sign-in").text
    assert office.browser().get("/sign-in/provider").status_code == 404


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        ({"issuer": None}, "no issuer"),
        *(({name: "http://127.0.0.1:1/"}, "no https") for name in oidc.ENDPOINTS),
    ],
)
def test_a_provider_must_name_itself_and_stay_on_https(wrong, fault, monkeypatch):
    offered = dict.fromkeys(("issuer", *oidc.ENDPOINTS), "https://127.0.0.1:1") | wrong
    monkeypatch.setattr(oidc._Client, "load_server_metadata", lambda _: offered)
    settings = Settings(oidc_client_id="endgrain", oidc_admin_groups="it", oidc_issuer="https://127.0.0.1:1")
    with pytest.raises(oidc.ProviderFailure, match=fault):
        oidc.authorization_url(settings, oidc.Attempt("secret", CONSOLE))


def test_groups_are_found_in_the_shapes_that_providers_give_them():
    def role(claim, claims):
        mapped = {"oidc_admin_groups": "/mill/it;", "oidc_auditor_groups": "a; b"}
        return oidc.role_of(claims, Settings(oidc_groups_claim=claim, **mapped))

    assert role("realm_access.roles", {"realm_access": {"roles": ["b", "/mill/it"]}}) == "admin"
    assert role("https://mill.invalid/groups", {"https://mill.invalid/groups": "b"}) == "auditor"
    assert {role("groups", {"groups": each}) for each in ("ab", [""], {"a": 1}, [["a"]], None)} == {None}
    with pytest.raises(EndgrainError, match="more groups"):
        role("groups", {"_claim_names": {"groups": "src1"}})


def test_settings_that_cannot_work_are_refused(monkeypatch):
    for name, value, fault in [
        ("ISSUER", "http://login.invalid", "https://"),
        ("ISSUER", "https://login.invalid/realms/mill", "OIDC_CLIENT_ID"),
        ("CLIENT_ID", "endgrain", "groups of a role"),
    ]:
        monkeypatch.setenv(f"ENDGRAIN_OIDC_{name}", value)
        with pytest.raises(EndgrainError, match=fault):
            load_settings()
    monkeypatch.setenv("ENDGRAIN_OIDC_AUDITOR_GROUPS", "quality")
    assert load_settings().oidc_issuer == "https://login.invalid/realms/mill"
