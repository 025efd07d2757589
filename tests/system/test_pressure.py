"""The running API with a paused server, a full disk or a huge picture."""

import io
import re
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from endgrain.console.service import create_app
from endgrain.imaging.cost import is_light
from endgrain.running import disks
from harness import eventually, plain_picture

ALERTS = Path(__file__).parents[2] / "infra/alerts.yml"


@pytest.fixture
def api(stack):
    settings = stack.system().connect().settings
    with httpx.Client(
        base_url=settings.api_url, headers={"Authorization": f"Bearer {settings.api_token}"}, timeout=60
    ) as client:
        yield client


@contextmanager
def paused(pid):
    (server := psutil.Process(pid)).suspend()
    children = server.children()
    try:
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.suspend()
        yield
    finally:
        for process in (server, *children):
            with suppress(psutil.NoSuchProcess):
                process.resume()


def upload(api, data):
    return api.post("/api/photos", data={"stage": "disc"}, files={"files": ("a.png", data)})


def gauges(url):
    families = text_string_to_metric_families(httpx.get(url, timeout=30).text)
    return {family.name: [sample.value for sample in family.samples] for family in families}


def test_paused_servers_are_reported_and_waiting_uploads_hold_up_no_other_route(stack, api):
    pids, metrics = stack.pids(), stack.system().connect().settings.metrics_url
    well = gauges(metrics)
    assert set(re.findall(r"endgrain_\w+", ALERTS.read_text())) <= well.keys()
    assert well["endgrain_database_up"] == well["endgrain_store_up"] == well["endgrain_redis_up"] == [1]

    with ThreadPoolExecutor(47) as pool, paused(pids["minio"]):
        uploads = [pool.submit(upload, api, plain_picture(201)) for _ in range(45)]
        assert api.get("/api/health").status_code == 503
        assert (api.get("/api/status").status_code, any(each.done() for each in uploads)) == (200, False)
        with paused(pids["postgres"]):
            health, scraped = pool.submit(api.get, "/api/health"), gauges(metrics)
            assert health.result().status_code == 503
        assert scraped["endgrain_database_up"] == scraped["endgrain_store_up"] == [0]
    assert {each.result().status_code for each in uploads} == {202}
    eventually(lambda: api.get("/api/health").status_code == 200)


def test_a_costly_picture_is_left_to_the_workers(stack, api):
    file = io.BytesIO()
    Image.new("L", (6000, 4500), 90).save(file, "PNG", compress_level=1)
    data = file.getvalue()
    assert not is_light(data)
    whole, cut = (upload(api, each).json()[0] for each in (data, data[: len(data) // 2]))
    assert (whole["status"], cut["status"]) == ("pending", "pending")
    picture = Image.open(io.BytesIO(api.get(f"/api/photos/{whole['id']}/picture?side=200").content))
    assert (picture.size, picture.getpixel((9, 9))) == ((200, 150), (90, 90, 90))
    assert api.get(f"/api/photos/{whole['id']}/size").json() == {"width": 6000, "height": 4500}
    assert api.get(f"/api/photos/{cut['id']}/picture").status_code == 409
    eventually(lambda: api.get(f"/api/photos/{cut['id']}").json()["status"] == "rejected")


@pytest.mark.parametrize(
    "path", ["/api/photos", "/api/frames?camera=a", "/api/search", "/api/reviews", "/photos"]
)
def test_an_oversized_body_is_refused_before_it_is_sent(api, path):
    with socket.create_connection((api.base_url.host, api.base_url.port), 30) as connection:
        head = [f"POST {path} HTTP/1.1", "Host: mill", f"Authorization: {api.headers['Authorization']}"]
        connection.sendall("\r\n".join([*head, "Content-Length: 1000000001", "", ""]).encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_full_disk_refuses_uploads_at_once_and_leaves_the_records_readable(bench, monkeypatch):
    api = TestClient(
        create_app(bench.backend), headers={"Authorization": f"Bearer {bench.backend.settings.api_token}"}
    )
    with monkeypatch.context() as patch:
        patch.setattr(disks, "RESERVE_BYTES", 10**18)
        for answer in (upload(api, plain_picture()), api.get("/api/health")):
            assert (answer.status_code, "disk is full" in answer.text) == (503, True)
        assert api.get("/api/photos").json()["items"] == []
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b", buffering=0))  # noqa: SIM115
        assert upload(api, bytes(2_000_000)).status_code == 503
    assert (upload(api, plain_picture()).status_code, api.get("/api/health").status_code) == (202, 200)
