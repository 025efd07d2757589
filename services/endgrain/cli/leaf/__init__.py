"""The `endgrain leaf` commands."""

import typer

from endgrain.cli.leaf.classifying import classify
from endgrain.cli.leaf.evaluating import evaluate
from endgrain.cli.leaf.service import activate, models, results
from endgrain.cli.leaf.training import train

leaf = typer.Typer(no_args_is_help=True, help="Name tree species from photos of their leaves.")
for command in (train, classify, evaluate, activate, models, results):
    leaf.command()(command)


def register(app: typer.Typer) -> None:
    app.add_typer(leaf, name="leaf")
