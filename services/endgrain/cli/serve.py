"""One service in the foreground, as the supervisor and the containers run it."""

from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from endgrain.settings import load_settings
from endgrain.starting import importing


class Kind(StrEnum):
    INGEST = "ingest"
    VISION = "vision"
    MATCHER = "matcher"
    LEAF = "leaf"
    API = "api"
    FLOWER = "flower"


WORKERS = {
    Kind.VISION: "endgrain.vision_worker.service",
    Kind.MATCHER: "endgrain.matcher.service",
    Kind.LEAF: "endgrain.leaf_worker.service",
}
OTHERS = {
    Kind.INGEST: "endgrain.ingest.service",
    Kind.API: "endgrain.console.service",
    Kind.FLOWER: "endgrain.api.flower",
}

NameOption = Annotated[str | None, typer.Option(help="Tells apart two workers of one kind on one host.")]


def register(app: typer.Typer) -> None:
    for command in (serve, health):
        app.command(rich_help_panel="Deployment")(command)


def serve(kind: Kind, name: NameOption = None) -> None:
    """Run one service against the servers that the ENDGRAIN_* URLs name."""
    with importing():
        from endgrain.backend import Backend
        from endgrain.journal import start_journal
        from endgrain.local.health import node_name

        start_journal(name or kind)
        backend = Backend(load_settings())
        if kind in WORKERS:
            run = partial(import_module(WORKERS[kind]).serve, backend, node_name(name or kind))
        else:
            run = partial(import_module(OTHERS[kind]).serve, backend)
    run()


def health(kind: Kind, name: NameOption = None) -> None:
    """Exit with 0 if a service on this host is ready."""
    from endgrain.backend import Backend
    from endgrain.local.health import check

    check(Backend(load_settings()), kind, name or kind)
