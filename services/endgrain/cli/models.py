"""The commands that put a pipeline in service, and list a site's models."""

import typer
from rich.table import Table

from endgrain.basics.text import printable
from endgrain.cli.output import JsonOption, console, print_json, say
from endgrain.cli.session import home_system


def register(app: typer.Typer) -> None:
    app.command()(models)
    app.command(rich_help_panel="Deployment")(migrate)


def models(as_json: JsonOption = False) -> None:
    """List the models that were trained for this site, with their cards."""
    from sqlalchemy import select

    from endgrain.db import tables
    from endgrain.db.shared_settings import current_settings

    with home_system().connect().database.snapshot() as connection:
        setup = current_settings(connection)
        rows = connection.execute(select(tables.models).order_by(tables.models.c.registered_at)).all()
    table = Table("Version", "Model", "In service", "Started from", "Steps", "Photos")
    for row in rows:
        card, serves = row.card, row.version in (setup.segmenter, setup.embedder)
        if as_json:
            print_json({"version": row.version, "in_service": serves, **card})
        photos = "\n".join(printable(f"{name}: {count:,}") for name, count in card["data"].items())
        kind, start = f"{card['pipeline']} {card['role']}", printable(card["start"])
        table.add_row(row.version, kind, "yes" if serves else "no", start, f"{card['steps']:,}", photos)
    if not as_json:
        console.print(
            table if rows else "No model has been trained for this site. The shipped ones are in use."
        )


def migrate() -> None:
    """Bring the servers up to date, and put the site's settings and models in service."""
    from endgrain.running.patience import patiently

    backend = home_system().connect()
    patiently(backend.prepare, backend.settings.patience_seconds)
    backend.in_service.follow(backend.settings)
    say("The servers are up to date.")
