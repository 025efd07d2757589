"""Starting and stopping whole systems, beside the shared one."""

import json
import os
import signal
import socket
import stat

import psutil
import pytest

from endgrain.local.home import read_json
from harness import User, eventually, groups, logs


def test_servers_listen_on_loopback_and_keep_their_secrets(stack):
    secrets_file = stack.home / "secrets.json"
    secrets = read_json(secrets_file).values()
    assert stat.S_IMODE(secrets_file.stat().st_mode) == 0o600
    processes = [psutil.Process(pid) for pid in stack.pids().values()]
    assert not any(secret in " ".join(process.cmdline()) for process in processes for secret in secrets)
    assert psutil.Process(stack.pids()["postgres"]).uids().real != 0
    listening = [
        each.laddr.ip
        for process in processes
        for each in process.net_connections()
        if each.status == "LISTEN"
    ]
    assert len(listening) >= 5
    assert set(listening) <= {"127.0.0.1", "::1"}


def test_trace_and_ctrl_c_stop_what_they_started_and_the_data_survives(user, chain):
    folder, truth = chain
    traced = user.json("trace", folder)
    assert groups(logs(traced)) == groups(truth)
    assert user.processes() == []

    with user.start("up", "--json") as up:
        assert json.loads(up.stdout.readline())["api_url"]
        assert user.json("photos") == traced
        up.send_signal(signal.SIGINT)
        assert up.wait(60) == 130
    assert user.processes() == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_that_is_ended_while_starting_leaves_no_process(user, how):
    with user.start("up") as up:
        eventually((user.home / "postgres/data").exists)
        up.send_signal(how)
        up.wait(60)
    eventually(lambda: user.processes() == [], seconds=0 if how == signal.SIGTERM else 60)


def test_down_clears_up_after_a_killed_supervisor(user):
    with user.start("up") as up:
        eventually((user.home / "postgres/data").exists)
        up.send_signal(signal.SIGSTOP)  # or it would clear up by itself
        os.kill(read_json(user.home / "run/state.json")["pid"], signal.SIGKILL)
        up.kill()
    assert user.processes() != []
    user.run("down")
    assert user.processes() == []


def test_a_service_that_cannot_start_is_named_and_nothing_stays(user):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        blocked = User(user.home, vision_workers=1, flower_port=taken.getsockname()[1])
        errors = blocked.run("up", "--detach", status=1).stderr
    assert "The flower service did not start" in errors
    assert user.processes() == []


def test_with_urls_set_no_server_is_installed_or_started(user, spare_servers, chain, tmp_path):
    names = {"database_url", "redis_url", "s3_url", "s3_access_key", "s3_secret_key", "s3_bucket"}
    servers = spare_servers.model_dump(include=names)
    outside = User(user.home, vision_workers=1, downloads=tmp_path / "downloads", **servers)
    assert groups(logs(outside.json("trace", chain[0]))) == groups(chain[1])
    assert not (tmp_path / "downloads").exists()
    assert not {log.stem for log in (user.home / "service-logs").iterdir()} & {"postgres", "redis", "minio"}
    status = outside.status()
    assert (status["done"], status["services"]) == (len(chain[1]), [])


def test_the_demo_keeps_apart_from_a_users_own_logs_and_ends_by_itself(stack):
    before = stack.status()["received"]
    own = stack.system().connect().settings
    demo = User(stack.home, vision_workers=1, database_url=own.database_url).run(
        "demo", "--logs", "2", "--no-leaves"
    )
    assert "Log L-" in demo.stdout
    assert "0 wrong" in demo.stderr
    assert stack.status()["received"] == before
    assert User(stack.home / "demo").processes() == []


def test_the_demo_never_removes_a_folder_that_it_did_not_make(user):
    (user.home / "demo").mkdir(parents=True)
    (user.home / "demo" / "mine.txt").touch()
    assert "not made by the demo" in user.run("demo", status=1).stderr
    assert (user.home / "demo" / "mine.txt").exists()
