"""Run in a network and mount namespace of its own, this is a mill behind a router, and an ACME authority.

The namespace has only loopback, so no public authority or name server can be reached.
"""

import asyncio
import json
import os
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread

import httpx
import psutil

from endgrain.local import https
from endgrain.running.settings import LOOPBACK, Settings
from harness import eventually
from hosts import running, shell

ROUTER = "127.0.0.2"
AUTHORITY = """
{
	admin off
	skip_install_trust
	auto_https disable_redirects
	default_bind 127.0.0.1
}
https://localhost:9000 {
	acme_server
}
http://:8000, http://:5555 {
	respond "port {http.request.local.port}"
}
"""
WITHOUT_PRIVILEGES = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


async def forward(port: int, to_port: int) -> None:
    async def copy(reader, writer) -> None:
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer) -> None:
        inner_reader, inner_writer = await asyncio.open_connection(LOOPBACK, to_port)
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    await (await asyncio.start_server(relay, ROUTER, port)).serve_forever()


def main(folder: Path, host: str) -> None:
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == [], "not a new namespace"
    os.chdir(folder)
    Path("hosts").write_text(f"{LOOPBACK} localhost\n{ROUTER} {host}\n")
    Path("Caddyfile").write_text(AUTHORITY)
    shell("ip link set lo up; mount --bind hosts /etc/hosts")
    root = folder / "authority/caddy/pki/authorities/local/root.crt"
    settings = Settings(
        home=folder,
        api_port=8000,
        flower_port=5555,
        https_host=host,
        https_port=8443,
        https_public_port=443,
        https_acme_url="https://localhost:9000/acme/local/directory",
        https_acme_ca_file=root,
    )

    def answer(url: str) -> str | None:
        with suppress(OSError, httpx.TransportError):
            return httpx.get(url, verify=ssl.create_default_context(cafile=root), trust_env=False).text
        return None

    Thread(target=asyncio.run, args=[forward(443, settings.https_port)], daemon=True).start()
    Thread(target=asyncio.run, args=[forward(6443, settings.https_flower_port)], daemon=True).start()
    with ExitStack() as held:
        places = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder / "authority"))
        program = https.installed_caddy(settings, print)
        held.enter_context(running(program, "run", env=places, stderr=subprocess.DEVNULL))
        eventually(lambda: answer(settings.https_acme_url), 30)
        environment = os.environ | settings.as_environment() | https.caddy_environment(settings)
        command = (*WITHOUT_PRIVILEGES, *https.caddy_command(settings, print))
        caddy = psutil.Process(held.enter_context(running(*command, env=environment)).pid)
        seen = {
            "url": settings.https_url,
            "console": eventually(lambda: answer(settings.https_url), 30),
            "flower": answer(f"https://{host}:6443"),
            "ports": sorted(each.laddr.port for each in caddy.net_connections() if each.status == "LISTEN"),
            "own_authority": https.own_authority(settings.model_copy(update={"https_acme_url": None})),
        }
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
