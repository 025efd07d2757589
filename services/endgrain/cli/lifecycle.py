"""The commands that start and stop the system."""

from typing import Annotated

import typer

from endgrain.cli.demo.command import demo_settings
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.session import home_system
from endgrain.running.settings import FLOWER_USER, load_settings


def register(app: typer.Typer) -> None:
    for command in (up, down):
        app.command()(command)


def up(
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once the system is ready.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the whole system, until Ctrl-C or `down`."""
    from endgrain.ingest.camera_file import read_cameras
    from endgrain.local.https import own_authority

    read_cameras(load_settings())  # a mistake in the file is shown here, not left in a service's log
    system = home_system()
    with system.running(detach) as backend:
        system.await_services(backend)
        settings = backend.settings
        say(
            f"Ready.\n  API     {settings.api_url}\n  Flower  {settings.flower_url} (user {FLOWER_USER})\n"
            f"Generated passwords and the API token are in {system.home.secrets_file}."
        )
        if settings.https_url:
            say(f"Phones and other machines use {settings.https_url}.")
            if authority := own_authority(settings):
                say(f"They must trust the certificate {authority}.")
        if as_json:
            print_json({name: getattr(settings, name) for name in ("api_url", "flower_url", "https_url")})
        if system.started_here and not detach:
            say("Press Ctrl-C to stop.")
            system.wait()


def down(as_json: JsonOption = False) -> None:
    """Stop the system, and the demo if it is running. The data stays."""
    settings = load_settings()
    stopped = [home_system(each).stop() for each in (settings, demo_settings(settings))]
    say("Stopped." if any(stopped) else f"Nothing is running in {settings.home}.")
    if as_json:
        print_json({"stopped": any(stopped)})
