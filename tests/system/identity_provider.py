"""Glewlwyd, a real OpenID Connect provider from Debian, on loopback and with a database of its own."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from joserfc.jwk import RSAKey
from tenacity import Retrying, stop_after_delay, wait_fixed

from endgrain.local.ports import passing_ports

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
SHARED, MODULES = Path("/usr/share/glewlwyd"), "/usr/lib/glewlwyd"
PASSWORD = "password"
"""The schema gives it to the admin, and the tests to everyone else."""
CLIENT_SECRET = "a-secret-for-the-client"


class Provider:
    def __init__(self, base, admin):
        self.base, self._admin, self.key = base, admin, RSAKey.generate_key(2048)
        self._ask("POST", "auth/", {"username": "admin", "password": PASSWORD})
        users = admin.get("mod/user/database").json()
        users["parameters"]["data-format"]["groups"] = {"multiple": True, "read": True, "write": True}
        self._ask("PUT", "mod/user/database", users)
        self._ask("PUT", "mod/user/database/reset")
        self._ask("PUT", "scope/openid", {"password_required": True, "password_max_age": 0, "scheme": {}})
        self._ask("POST", "client/", self._client())
        parameters = {
            "iss": self.issuer,
            **{"jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": True},
            **{
                "key": self.key.as_pem(private=True).decode(),
                "cert": self.key.as_pem(private=False).decode(),
            },
            **{"access-token-duration": 3600, "refresh-token-duration": 3600, "code-duration": 600},
            **{"auth-type-code-enabled": True, "pkce-allowed": True, "pkce-required": True},
            **{"name-claim": "mandatory", "allowed-scope": ["openid"], "secret-type": "public"},
            "claims": [{"name": "groups", "user-property": "groups", "type": "string", "mandatory": True}],
        }
        self._ask("POST", "mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters})

    @property
    def issuer(self):
        return f"{self.base}/api/oidc"

    def register(self, console):
        """Gives endgrain's settings, for a console at this address."""
        self._ask("PUT", "client/endgrain", self._client(f"{console}/sign-in/callback"))
        return {
            **{"oidc_issuer": self.issuer, "oidc_client_id": "endgrain", "oidc_client_secret": CLIENT_SECRET},
            **{"oidc_admin_groups": "it", "oidc_manager_groups": "office; cn=buyers,dc=mill"},
            **{"oidc_auditor_groups": "quality", "oidc_scopes": "openid"},
        }

    def set_user(self, username, name, groups):
        user = {"username": username, "name": name, "groups": groups, "scope": ["openid", "g_profile"]}
        if self._admin.get(f"user/{username}").is_success:
            self._ask("PUT", f"user/{username}", user)
        else:
            self._ask("POST", "user/", user | {"password": PASSWORD})

    def authorize(self, username, url):
        """Signs in and consents, as the provider's own page does. Gives the address of the way back."""
        with httpx.Client(base_url=f"{self.base}/api/", trust_env=False) as person:
            person.post("auth/", json={"username": username, "password": PASSWORD}).raise_for_status()
            person.put("auth/grant/endgrain", json={"scope": "openid"}).raise_for_status()
            return person.get(f"{url}&g_continue").headers["location"]

    def _client(self, *redirect_uris):
        return {
            **{
                "client_id": "endgrain",
                "name": "endgrain",
                "confidential": True,
                "client_secret": CLIENT_SECRET,
            },
            **{"redirect_uri": list(redirect_uris), "authorization_type": ["code"], "scope": []},
            "token_endpoint_auth_method": ["client_secret_basic"],
        }

    def _ask(self, method, path, body=None):
        answer = self._admin.request(method, path, json=body)
        assert answer.is_success, (path, answer.status_code, answer.text)


@contextmanager
def glewlwyd(folder: Path):
    if not shutil.which("glewlwyd"):
        pytest.skip("glewlwyd is not installed")
    [port] = passing_ports(1)
    with closing(sqlite3.connect(folder / "provider.db")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA.read_text()}")
    shutil.copytree(
        SHARED / "webapp", folder / "pages", ignore=shutil.ignore_patterns("config.json", "*.map")
    )
    shutil.copy(SHARED / "templates" / "config.json", folder / "pages")
    settings = {
        **{"port": port, "bind_address": "127.0.0.1", "external_url": (base := f"http://127.0.0.1:{port}")},
        **{"api_prefix": "api", "login_url": "login.html", "static_files_path": f"{folder}/pages/"},
        **{"log_mode": "console", "log_level": "INFO", "cookie_secure": 0, "session_key": "provider"},
        **{"admin_scope": "g_admin", "profile_scope": "g_profile", "hash_algorithm": "SHA512"},
        **{f"{kind}_module_path": f"{MODULES}/{kind}" for kind in ("user", "client", "plugin")},
        "user_auth_scheme_module_path": f"{MODULES}/scheme",
    }
    kinds = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".json": "application/json"}
    types = ", ".join(f'{{extension = "{ending}"; mime_type = "{kind}"}}' for ending, kind in kinds.items())
    (folder / "provider.conf").write_text(
        "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        + f'database = {{type = "sqlite3"; path = "{folder}/provider.db"}}\n'
        + f"static_files_mime_types = ({types})\n"
    )
    with (
        (folder / "provider.log").open("w") as log,
        subprocess.Popen(
            ["glewlwyd", f"--config-file={folder}/provider.conf"], stdout=log, stderr=log
        ) as server,
        httpx.Client(base_url=f"{base}/api/", trust_env=False, timeout=60) as admin,
    ):
        try:
            Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.05), reraise=True)(
                admin.get, f"{base}/config"
            )
            yield Provider(base, admin)
        finally:
            server.kill()
