import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from endgrain.local.install import installed_servers
from endgrain.running.settings import Settings
from harness import groups, logs


def has_namespaces():
    if os.geteuid() != 0 or not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        return False
    trial = "ip link add type veth; echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"
    return subprocess.run(["unshare", "--net", "sh", "-ec", trial], capture_output=True).returncode == 0


@pytest.mark.skipif(not has_namespaces(), reason="network namespaces need root and iproute2")
def test_two_hosts_give_one_hosts_result_even_when_one_is_cut_off_holding_a_lock(chain, tmp_path):
    folder, truth = chain
    installed_servers(Settings().downloads, print)  # the namespace cannot download them
    site = [
        "unshare",
        "--net",
        sys.executable,
        Path(__file__).with_name("hosts.py"),
        tmp_path / "home",
        folder,
    ]
    finished = subprocess.run(site, capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    results = json.loads(finished.stdout)
    assert {(each["stage"], each["status"]) for each in results["while_cut_off"]} == {
        ("forest", "done"),
        ("sawmill", "pending"),
    }
    assert groups(logs(results["afterwards"])) == groups(truth)
