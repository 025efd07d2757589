"""A display that nobody attends, behind the HTTPS that `up` serves."""

import os
import signal
import socket
import ssl
import time

import httpx
import psutil
from playwright.sync_api import expect
from sqlalchemy import text

from browsing import assert_accessible, browsing
from endgrain.local.https import own_authority
from endgrain.local.ports import lasting_ports, passing_ports
from endgrain.running.settings import Settings
from harness import User, plain_picture

OUTAGE_SECONDS = float(os.environ.get("OUTAGE_SECONDS", "0"))
"""Beyond the time that the display takes to notice."""


def test_a_home_keeps_its_ports_and_gets_back_one_that_was_taken(tmp_path):
    settings, said = Settings(home=tmp_path), []
    first = lasting_ports(settings, said.append)
    assert (lasting_ports(settings, said.append), len(set(first.values())), said) == (first, 3, [])
    with socket.create_server(("127.0.0.1", first["api_port"])):
        meanwhile = lasting_ports(settings, said.append)
    assert {name for name in first if meanwhile[name] != first[name]} == {"api_port"}
    assert f"Another program has port {first['api_port']}" in said[0]
    assert lasting_ports(settings, said.append) == first
    assert "api_port" not in lasting_ports(Settings(home=tmp_path, api_port=8000), said.append)


def test_a_display_outlives_its_session_a_restart_and_an_outage_and_ends_when_revoked(user):
    port, flower_port = passing_ports(2)
    https = {"https_port": port, "https_flower_port": flower_port, "https_listen": "127.0.0.1"}
    mill = User(user.home, vision_workers=1, https_host="localhost", **https)
    [addresses] = mill.json("up", "--detach")
    backend = mill.system().connect()
    trust = ssl.create_default_context(cafile=own_authority(backend.settings))

    def ask(method, url, **options):
        headers = {"Authorization": f"Bearer {backend.settings.api_token}"}
        return httpx.request(method, url, headers=headers, verify=trust, timeout=60, **options)

    def send(shade):  # as a camera that was given the address once
        claims = {"stage": "sawmill", "delivery": f"Load {shade}"}
        url = f"{addresses['api_url']}/api/photos"
        assert ask("POST", url, files={"files": plain_picture(shade)}, data=claims).status_code == 202
        expect(page.locator(".now")).to_contain_text(f"Load {shade}")
        expect(lost).to_be_hidden()

    base = addresses["https_url"]
    token = ask("POST", f"{base}/api/tokens", json={"name": "line 1", "role": "auditor"}).json()
    with browsing(base, ignore_https_errors=True) as browser:
        page = browser.new_page()
        lost = page.get_by_text("Connection lost")
        page.goto("/")
        page.get_by_label("Your token").fill(token["secret"])
        page.keyboard.press("Enter")
        flower = page.get_by_role("link", name="Flower").first.get_attribute("href")
        login = ("endgrain", backend.settings.flower_password)
        answers = [httpx.get(flower, auth=auth, verify=trust).status_code for auth in (None, login)]
        assert (flower, answers) == (f"https://localhost:{flower_port}", [401, 200])
        page.get_by_role("link", name="Line display").click()
        send(1)
        assert [cookie["secure"] and cookie["httpOnly"] for cookie in browser.cookies()] == [True, True]
        assert_accessible(page)
        page.evaluate("window.neverReloaded = true")

        with backend.database.transaction() as connection:  # a year goes by
            connection.execute(text("UPDATE sessions SET expires_at = expires_at - interval '365 days'"))
        backend.database.engine.dispose()
        assert page.request.get("/logs").status == 401
        mill.run("down")
        expect(lost).to_be_visible()
        assert mill.json("up", "--detach") == [addresses]
        send(2)

        # A smart shutdown refuses new connections, and lasts until this one ends.
        database, postgres = mill.system().connect().database, psutil.Process(mill.pids()["postgres"])
        with database.connect() as held:
            postgres.send_signal(signal.SIGTERM)
            others = "FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'"
            time.sleep(0.5)
            held.execute(text(f"SELECT pg_terminate_backend(pid) {others}"))
            expect(lost).to_be_visible()
            time.sleep(OUTAGE_SECONDS)
            started_meanwhile = browser.new_page()
            assert started_meanwhile.goto("/line").status == 503
        database.engine.dispose()
        expect(started_meanwhile.locator(".now")).to_contain_text("Load 2")
        started_meanwhile.close()
        send(3)
        assert page.evaluate("window.neverReloaded")

        assert ask("DELETE", f"{base}/api/tokens/{token['id']}").status_code == 200
        assert page.request.get("/line/results").status == 401
        expect(page.get_by_label("Your token")).to_be_visible()
