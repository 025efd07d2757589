"""The commands that read and write the custody records."""

import typer

from endgrain.cli.custody import (
    access,
    approvals,
    closing,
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
    for commands in (queries, imports, layers, registry, reports, reviewing):
        commands.register(app)
    for commands in (approvals, corrections, closing, proofs, access):
        commands.register(app)
