"""Where Caddy gets its certificate. No test here can reach a public authority."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from endgrain.local import https
from endgrain.running.settings import Settings

APART = ("unshare", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child")


def has_namespaces():
    has_programs = all(map(shutil.which, ("ip", "unshare", "setpriv")))
    return has_programs and subprocess.run([*APART, "true"], capture_output=True).returncode == 0


def adapt(folder, **given):
    """Caddy only reads its configuration, and serves nothing."""
    settings = Settings(api_port=8000, flower_port=5555, **given)
    environment = settings.as_environment() | https.caddy_environment(settings)
    command = [*https.caddy_command(settings, print)[:-1], "adapt"]
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)


@pytest.mark.skipif(not has_namespaces(), reason="it needs namespaces and iproute2")
def test_behind_a_forwarded_port_caddy_gets_its_certificate_with_no_privilege(tmp_path):
    https.installed_caddy(Settings(), print)  # the namespace cannot download it
    (folder := tmp_path / 'an "odd" home').mkdir()
    site = [*APART, sys.executable, Path(__file__).with_name("acme_site.py"), folder, "mill.example.com"]
    finished = subprocess.run(site, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    assert "permission denied" not in finished.stderr
    assert json.loads(finished.stdout) == {
        "url": "https://mill.example.com",
        "console": "port 8000",
        "flower": "port 5555",
        "ports": [5443, 8443],
        "own_authority": None,
    }


@pytest.mark.parametrize(
    ("host", "directory", "module"),
    [
        ("mill.example.com", None, "acme"),
        ("10.mill.local.example.com", None, "acme"),
        ("mill.internal", "https://ca.internal/acme/directory", "acme"),
        *((host, None, "internal") for host in ("localhost", "Mill.LOCAL", "a.internal", "a.home.arpa")),
        *((host, None, "internal") for host in ("192.168.1.9", "203.0.113.9")),
    ],
)
def test_the_host_decides_the_issuer_and_acme_uses_only_caddys_own_port(tmp_path, host, directory, module):
    adapted = adapt(tmp_path, https_host=host, https_port=8443, https_acme_url=directory)
    [policy] = json.loads(adapted.stdout)["apps"]["tls"]["automation"]["policies"]
    [issuer] = policy["issuers"]
    assert (issuer["module"], issuer.get("ca")) == (module, directory)
    if module == "acme":
        challenges = issuer["challenges"]
        assert (challenges["http"], challenges["tls-alpn"]) == ({"disabled": True}, {"alternate_port": 8443})


def test_a_missing_certificate_of_the_authority_is_named(tmp_path):
    refused = adapt(tmp_path, https_host="mill.internal", https_acme_ca_file=tmp_path / "root.crt")
    assert (refused.returncode, "ENDGRAIN_HTTPS_ACME_CA_FILE" in refused.stderr) == (1, True)
