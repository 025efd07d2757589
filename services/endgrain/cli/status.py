"""The commands that show how the work stands: photos and status."""

import typer

from endgrain.cli.output import JsonOption, print_json
from endgrain.cli.session import home_system, warn_of_outdated
from endgrain.cli.status_views import show_status


def register(app: typer.Typer) -> None:
    for command in (photos, status):
        app.command()(command)


def photos(as_json: JsonOption = False) -> None:
    """Show each photo's current result."""
    from endgrain.cli.result_views import show_results
    from endgrain.custody.linking.results import photo_results

    with home_system().connect().database.snapshot() as connection:
        show_results(photo_results(connection), as_json)


def status(as_json: JsonOption = False) -> None:
    """Show the counts of photos, the backlog, the cameras and the services."""
    from endgrain.ingest.overview import overview

    system = home_system()
    backend = system.connect()
    with backend.database.snapshot() as connection:
        state = overview(connection)
    state |= {
        name: getattr(backend.settings, name)
        for name in ("api_url", "flower_url", "metrics_url", "https_url")
    }
    state["services"] = [{"name": service.name, "pid": service.pid} for service in system.services()]
    (print_json if as_json else show_status)(state)
    warn_of_outdated(state["outdated"])
