"""One service in the foreground, as the supervisor and the containers run it."""

from enum import StrEnum
from typing import Annotated

import typer

from endgrain.settings import load_settings


class Kind(StrEnum):
    INGEST = "ingest"
    VISION = "vision"
    MATCHER = "matcher"
    LEAF = "leaf"
    API = "api"
    FLOWER = "flower"


NameOption = Annotated[str | None, typer.Option(help="Tells apart two workers of one kind on one host.")]


def register(app: typer.Typer) -> None:
    for command in (serve, health):
        app.command(rich_help_panel="Deployment")(command)


def serve(kind: Kind, name: NameOption = None) -> None:
    """Run one service against the servers that the ENDGRAIN_* URLs name."""
    from endgrain.backend import Backend
    from endgrain.journal import start_journal
    from endgrain.local.health import node_name

    start_journal(name or kind)
    backend, node = Backend(load_settings()), node_name(name or kind)
    match kind:
        case Kind.INGEST:
            from endgrain.ingest import service as ingest

            ingest.serve(backend)
        case Kind.VISION:
            from endgrain.vision_worker import service as vision

            vision.serve(backend, node)
        case Kind.MATCHER:
            from endgrain.matcher import service as matcher

            matcher.serve(backend, node)
        case Kind.LEAF:
            from endgrain.leaf_worker import service as leaf

            leaf.serve(backend, node)
        case Kind.API:
            from endgrain.api import service as api

            api.serve(backend)
        case Kind.FLOWER:
            from endgrain.api import flower

            flower.serve(backend)


def health(kind: Kind, name: NameOption = None) -> None:
    """Exit with 0 if a service on this host is ready."""
    from endgrain.backend import Backend
    from endgrain.local.health import check

    check(Backend(load_settings()), kind, name or kind)
