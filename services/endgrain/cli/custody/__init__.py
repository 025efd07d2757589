"""The commands that read and write the custody records."""

import typer

from endgrain.cli.custody import access, proofs, queries, records, reviewing


def register(app: typer.Typer) -> None:
    for commands in (queries, records, reviewing, proofs, access):
        commands.register(app)
