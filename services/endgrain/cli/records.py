"""The commands for custody records."""

import typer


def register(app: typer.Typer) -> None:
    pass
