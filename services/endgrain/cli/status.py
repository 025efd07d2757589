"""The commands that show how the work stands: photos and status."""

import typer

from endgrain.cli.output import JsonOption, print_json
from endgrain.cli.session import home_system, warn_of_outdated


def register(app: typer.Typer) -> None:
    for command in (photos, status):
        app.command()(command)


def photos(as_json: JsonOption = False) -> None:
    """Show each photo's current result."""
    from endgrain.cli.result_views import show_results
    from endgrain.custody.results import photo_results

    with home_system().connect().database.snapshot() as connection:
        show_results(photo_results(connection), as_json)


def status(as_json: JsonOption = False) -> None:
    """Show the counts of photos, and the services."""
    from endgrain.cli.status_views import show_status
    from endgrain.custody.results import status_counts
    from endgrain.ingest.reprocess import count_outdated
    from endgrain.queues.jobs import backlog

    system = home_system()
    backend = system.connect()
    with backend.database.snapshot() as connection:
        counts, queues, outdated = status_counts(connection), backlog(connection), count_outdated(connection)
    settings, services = backend.settings, system.services()
    if as_json:
        print_json(
            counts
            | {
                "api_url": settings.api_url,
                "flower_url": settings.flower_url,
                "services": [{"name": service.name, "pid": service.pid} for service in services],
                "queues": queues,
                "outdated": outdated,
            }
        )
    else:
        show_status(counts, queues, settings, services)
    warn_of_outdated(outdated)
