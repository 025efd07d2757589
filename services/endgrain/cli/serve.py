"""One service in the foreground, as the supervisor and the containers run it."""

from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.output import say
from endgrain.running.settings import load_settings
from endgrain.running.starting import importing

if TYPE_CHECKING:
    from endgrain.servers.backend import Backend


class ServiceKind(StrEnum):
    INGEST = "ingest"
    VISION = "vision"
    MATCHER = "matcher"
    LEAF = "leaf"
    API = "api"
    API_JOBS = "api-jobs"
    FLOWER = "flower"


WORKERS = {
    ServiceKind.VISION: "endgrain.vision_worker.service",
    ServiceKind.MATCHER: "endgrain.matcher.service",
    ServiceKind.LEAF: "endgrain.leaf_worker.service",
    ServiceKind.API_JOBS: "endgrain.api_worker.service",
}
OTHERS = {
    ServiceKind.INGEST: "endgrain.duties.service",
    ServiceKind.API: "endgrain.console.service",
    ServiceKind.FLOWER: "endgrain.api.flower",
}

NameOption = Annotated[str | None, typer.Option(help="Tells apart two workers of one kind on one host.")]


def register(app: typer.Typer) -> None:
    for command in (serve, health, systemd):
        app.command(rich_help_panel="Deployment")(command)


def serve(kind: ServiceKind, name: NameOption = None) -> None:
    """Run one service against the servers that the ENDGRAIN_* URLs name."""
    with importing():
        from endgrain.local.health import node_name
        from endgrain.running.journal import start_journal
        from endgrain.servers.backend import Backend

        start_journal(name or kind)
        backend = Backend(load_settings())
        if kind in WORKERS:
            run = partial(import_module(WORKERS[kind]).serve, backend, node_name(name or kind))
        else:
            run = partial(import_module(OTHERS[kind]).serve, backend)
        _add_duties(backend, kind)
    run()


def _add_duties(backend: "Backend", kind: ServiceKind) -> None:
    """Those that lie in other layers than the service itself."""
    from endgrain.local.gpu import gpu_problem

    settings = backend.settings
    # With `auto`, each worker tries the GPU itself, and does without one that fails.
    if (
        kind in (ServiceKind.VISION, ServiceKind.LEAF)
        and settings.device.startswith("cuda")
        and (problem := gpu_problem(settings))
    ):
        raise EndgrainError(problem)
    if kind is ServiceKind.VISION:
        import_module("endgrain.custody.answers.costly").serve_costly_work(backend)
    if kind is ServiceKind.INGEST and settings.backup_folder is not None:
        import_module("endgrain.operations.schedule").start_schedule(backend)


def systemd() -> None:
    """Print a systemd unit for this home, and save the ENDGRAIN_* settings of this shell for it."""
    from endgrain.local.systemd import unit_for, write_environment

    settings = load_settings()
    say(f"The settings are in {write_environment(settings)}.")
    print(unit_for(settings), end="")


def health(kind: ServiceKind, name: NameOption = None) -> None:
    """Exit with 0 if a service on this host is ready."""
    from endgrain.local.health import check
    from endgrain.servers.backend import Backend

    check(Backend(load_settings()), kind, name or kind)
