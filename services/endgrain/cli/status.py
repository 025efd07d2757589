"""The commands that show how the work stands: photos and status."""

from typing import Annotated

import typer

from endgrain.cli.output import JsonOption, VerboseOption, print_json, say
from endgrain.cli.session import home_system, warn_of_outdated
from endgrain.cli.status_views import show_status
from endgrain.cli.tables import counted


def register(app: typer.Typer) -> None:
    for command in (photos, status):
        app.command()(command)


def photos(
    retakes: Annotated[
        bool, typer.Option("--retakes", help="Only those that should be taken again.")
    ] = False,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show each photo's current result."""
    from sqlalchemy import select

    from endgrain.cli.result_views import show_results
    from endgrain.custody.answers.photo_list import needs_retake
    from endgrain.custody.answers.results import photo_results
    from endgrain.custody.linking.settling import reading
    from endgrain.db import tables

    backend = home_system().connect()
    with reading(backend.database) as connection:
        chosen = (
            connection.scalars(select(tables.photos.c.id).where(needs_retake())).all() if retakes else None
        )
        show_results(photo_results(connection, chosen), as_json, verbose=verbose)
    if chosen is not None:
        say(f"{counted(len(chosen), 'photo')} to retake.")


def status(as_json: JsonOption = False) -> None:
    """Show the counts of photos, the backlog, the cameras and the services."""
    from endgrain.monitoring.overview import overview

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
