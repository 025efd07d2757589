"""The commands that read and write the custody records."""

import typer

from endgrain.cli.custody import (
    access,
    corrections,
    imports,
    layers,
    proofs,
    queries,
    registry,
    reports,
    reviewing,
)


def register(app: typer.Typer) -> None:
    for commands in (queries, imports, layers, registry, reports, reviewing, corrections, proofs, access):
        commands.register(app)
