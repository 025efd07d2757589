"""The commands, against the shared running system."""

import os
import subprocess
import sys
from unittest.mock import ANY

import pytest
import urllib3
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.text import printable, storable
from endgrain.custody.common.log_ids import new_log_id, parse_log_id
from endgrain.queues.steps import Step
from endgrain.simulate.chain import write_chain
from endgrain.workers.worker import queues_of
from harness import SURFACE_STAGES, User, eventually, groups, logs, plain_picture

COUNTS = ("done", "duplicate", "rejected", "failed", "pending")


@pytest.fixture(scope="module")
def traced(stack, chain):
    return stack.json("trace", chain[0])


def test_trace_links_the_stages_and_leaves_a_running_system_running(stack, chain, traced):
    assert groups(logs(traced)) == groups(chain[1])
    for result in traced:
        assert (result["status"], result["reason"]) == ("done", None)
        assert result["photo"].startswith(result["stage"] + "/")
        assert result["faces"][0].keys() >= {"log", "verdict", "score", "polygon"}
    assert stack.system().is_running()


def test_tracing_again_shows_the_same_faces(stack, chain, traced):
    assert stack.json("trace", chain[0]) == [
        result | {"status": "duplicate", "id": ANY, "upload": ANY, "received_at": ANY} for result in traced
    ]
    readable = stack.run("trace", chain[0])
    assert all(log in readable.stdout for log in logs(traced).values())
    assert "3 logs: forest -> sawmill" in readable.stderr


def test_custody_finds_a_log_by_id_name_or_file(stack, chain, traced):
    photo, log = next(iter(logs(traced).items()))
    [found] = stack.json("custody", log.lower())
    assert [each["stage"] for each in found["sightings"]] == ["forest", "sawmill"]
    [link] = found["links"]
    assert (sorted(link["faces"]), link["verdict"]) == (
        sorted(each["face"] for each in found["sightings"]),
        "match",
    )
    assert stack.json("custody", photo) == stack.json("custody", chain[0] / photo) == [found]
    assert "same cut" in stack.run("custody", log).stdout
    assert "No log" in stack.run("custody", "L-00000000", status=1).stderr


def test_forest_photos_that_arrive_last_still_link(stack, tmp_path):
    truth = write_chain(tmp_path, logs=2, seed=12, stages=SURFACE_STAGES)
    early = stack.json("ingest", "sawmill", "--stage", "Sawmill", "--wait", cwd=tmp_path)
    assert {result["faces"][0]["verdict"] for result in early} == {"no_match"}
    late = stack.run("ingest", "forest/", "--stage", "forest", "--wait", cwd=tmp_path)
    assert "2 logs: forest -> sawmill" in late.stderr
    assert groups(logs(result for result in stack.json("photos") if result["photo"] in truth)) == groups(
        truth
    )


def test_odd_names_stay_text_and_a_refused_photo_is_a_result(stack, tmp_path):
    names = ["[red]'; DROP TABLE photos; --", "line\nbreak\x1b[2J", "träd 木.png", os.fsdecode(b"latin\xe4")]
    for name in names:
        (tmp_path / name).write_text("not a picture")
    (tmp_path / "good.png").write_bytes(plain_picture(1))
    results = stack.json("ingest", ".", "--stage", "disc", "--wait", cwd=tmp_path)
    expected = {f"./{storable(name)}": "rejected" for name in names} | {"./good.png": "done"}
    assert {result["photo"]: result["status"] for result in results} == expected
    shown = stack.run("photos").stdout
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_a_mistyped_path_stores_nothing(stack, tmp_path):
    (tmp_path / "a.png").write_bytes(plain_picture(2))
    before = stack.status()["received"]
    assert "b.png" in stack.run("ingest", "a.png", "b.png", "--stage", "disc", status=1, cwd=tmp_path).stderr
    assert stack.status()["received"] == before


def test_status_counts_photos_and_lists_services(stack, traced):
    status = stack.status()
    assert status["received"] == sum(status[name] for name in COUNTS) >= len(traced)
    assert {service["name"] for service in status["services"] if service["pid"]} == {
        *(
            "postgres",
            "redis",
            "minio",
            "ingest",
            "vision",
            "matcher-1",
            "matcher-2",
            "leaf",
            "api",
            "flower",
        ),
        "api-jobs",
    }
    assert status["flower_url"] in stack.run("status").stdout
    assert stack.json("reprocess") == [{"reprocessed": 0, "failed": 0}]


def test_the_api_needs_its_token(stack, traced):
    settings = stack.system().connect().settings

    def get(path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return urllib3.request("GET", settings.api_url + path, headers=headers)

    assert [get("/api/logs", token).status for token in (None, "wrong", "ä")] == [401] * 3
    assert get("/api/health").status == 200
    listed, after = [], ""
    while after is not None:
        page = get(f"/api/logs?limit=2&after={after}", settings.api_token).json()
        listed, after = listed + page["logs"], page["next"]
    for log in logs(traced).values():
        summary = {"log": log, "sightings": 2, "stages": ["forest", "sawmill"], "origin_grade": "claimed"}
    assert [{name: each[name] for name in summary} for each in listed].count(summary) == 1


def test_flower_needs_its_password_and_shows_every_queue_and_worker(stack, traced):
    settings = stack.system().connect().settings
    assert urllib3.request("GET", settings.flower_url).status == 401
    login = urllib3.make_headers(basic_auth=f"endgrain:{settings.flower_password}")

    def succeeded():
        tasks = urllib3.request("GET", f"{settings.flower_url}/api/tasks", headers=login).json()
        return {task["name"] for task in tasks.values() if task["state"] == "SUCCESS"}

    eventually(lambda: succeeded() >= {"segment", "match"})

    def ask(path):
        return urllib3.request("GET", f"{settings.flower_url}/api/{path}", headers=login).json()

    assert {node.partition("@")[0] for node in ask("workers?refresh=1")} == {
        "vision",
        "vision-line",
        "matcher-1",
        "matcher-2",
        "leaf",
    }
    assert {queue["name"] for queue in ask("queues/length")["active_queues"]} == set(queues_of(Step))


def test_the_commands_and_the_api_load_no_torch(stack, traced, chain):
    script = """
import sys
import endgrain.console.service, endgrain.duties.service
from endgrain.cli.app import app
for arguments in (["--help"], ["status"], ["custody", sys.argv[1]], ["trace", sys.argv[2]]):
    app(arguments, standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    command = [sys.executable, "-c", script, traced[0]["photo"], chain[0]]
    finished = subprocess.run(command, env=stack.environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_a_stricter_setting_is_not_ignored_by_a_running_system(stack, chain):
    strict = User(stack.home, wrong_link_chance=1e-9)
    assert "ENDGRAIN_WRONG_LINK_CHANCE" in strict.run("trace", chain[0], status=1).stderr
    assert stack.system().is_running()


def test_errors_name_their_cause_and_no_secret(tmp_path):
    assert "endgrain up" in User(tmp_path).run("status", status=1).stderr
    assert "no folder named" in User(tmp_path).run("trace", tmp_path, status=1).stderr
    errors = User(tmp_path, database_url="mysql://user:hunter2@host/db").run("status", status=1).stderr
    assert "ENDGRAIN_DATABASE_URL" in errors
    assert "hunter2" not in errors
    assert list(tmp_path.iterdir()) == []


@given(st.binary())
def test_any_file_name_can_be_stored_and_shown(raw):
    name = os.fsdecode(raw)
    assert b"\0" not in storable(name).encode()
    assert printable(name).isprintable()


def test_log_ids_are_read_as_people_type_them():
    log_id = new_log_id()
    assert parse_log_id(f" {log_id.lower()} ") == log_id
    assert parse_log_id("L-OIL23456") == "L-01123456"
    assert parse_log_id("forest/a.jpg") is None
