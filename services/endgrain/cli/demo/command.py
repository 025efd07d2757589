"""`endgrain demo`, which runs in a home of its own."""

import os
import shlex
import shutil
import sys
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody.access import sign_in_link
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.session import await_results, home_system
from endgrain.running.settings import ENV_PREFIX, FLOWER_USER, Settings, load_settings

if TYPE_CHECKING:
    from endgrain.cli.demo.chain import Case
    from endgrain.cli.demo.truck import PileShot
    from endgrain.local.system import System
    from endgrain.servers.backend import Backend

NOT_SHARED = (
    *("database_url", "redis_url", "s3_url", "api_port", "flower_port", "metrics_port"),
    *("cameras_file", "webhook_url", "api_token", "https_host"),
)


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo_settings(settings: Settings) -> Settings:
    """Simulated logs never reach a user's own servers or webhook, and none of their cameras is read."""
    return settings.model_copy(update={"home": settings.home / "demo", **dict.fromkeys(NOT_SHARED)})


def demo(
    logs: Annotated[int, typer.Option(min=1, help="How many honest logs go with the planted cases.")] = 4,
    truck: Annotated[int, typer.Option(min=7, max=80, help="How many logs are on the truck.")] = 28,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same photos.")] = 1,
    leaves: Annotated[bool, typer.Option(help="Also learn some species, and name two leaves.")] = True,
    photos_only: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Save the photos in this new folder, and start nothing."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Trace a simulated truck load and a supply chain with frauds, sign their month and open the console."""
    if photos_only:
        _save_photos(photos_only, seed, logs, truck)
        return

    from endgrain.cli.demo.month import sign_month
    from endgrain.cli.demo.run import CAMERAS, learning_leaves, send_chain, send_truck
    from endgrain.cli.demo.truck import TRUCK

    system = home_system(demo_settings(load_settings()))
    _clear(system)
    for name in NOT_SHARED:  # or the services would inherit it
        os.environ.pop(f"{ENV_PREFIX}{name.upper()}", None)
    root, stays_open = system.home.root, sys.stdin.isatty() and sys.stdout.isatty()
    (root / "cameras.toml").write_text(CAMERAS)
    with system.running() as backend:
        say("Simulating a truck load, and logs in the forest and at the sawmill, a disc and a stump...")
        with learning_leaves(backend, root / "leaves", seed) if leaves else nullcontext():
            sent = send_chain(backend, root / "photos", seed, logs)
            piles = send_truck(backend, root / "photos", seed, truck)
            await_results(backend, [*sent, *piles])
            _report_truck(backend, piles, root / "answers", as_json)
            _report(backend, sent, as_json)
        sign_month(backend, root / "answers")
        say(f"\nThe photos are in {root / 'photos'}.")
        say("To ask about them (in a checkout, `./run` stands for `endgrain`):")
        say(f"  export ENDGRAIN_HOME={shlex.quote(str(root))}")
        say(
            f"  endgrain tally --delivery {TRUCK}\n  endgrain flags"
            if stays_open
            else "  endgrain up --detach && endgrain console"
        )
        if stays_open:
            system.await_services(backend)
            _open_console(backend)
            system.wait()


def _save_photos(folder: Path, seed: int, honest: int, on_truck: int) -> None:
    from endgrain.cli.demo import chain, truck

    if folder.exists() and any(folder.iterdir()):
        raise EndgrainError(f"{folder} is not empty. Name a new folder for the simulated photos.")
    say("Simulating a truck load, and logs in the forest and at the sawmill, a disc and a stump...")
    shots = [shot for case in chain.cases(seed, honest) for shot in case.shots]
    shots += [each.shot for each in truck.photos(seed, on_truck)]
    for shot in shots:
        shot.save(folder)
    say(f"{len(shots)} simulated photos are in {folder}.")


def _report_truck(backend: "Backend", sent: Mapping[int, "PileShot"], pictures: Path, as_json: bool) -> None:
    from endgrain.cli.demo.run import WHO, truck_against_truth
    from endgrain.cli.demo.truck import LOG_LENGTH_M, TRUCK
    from endgrain.cli.tally_views import save_answers, show_totals
    from endgrain.custody.answers.measuring import save_dimensions
    from endgrain.custody.answers.papers import delivery_named
    from endgrain.custody.answers.results import photo_results, photos_numbered
    from endgrain.custody.answers.tally import tally_of_delivery
    from endgrain.custody.linking.settling import reading
    from endgrain.loads.terms import Dimensions

    save_dimensions(backend, max(sent), Dimensions(log_length_m=LOG_LENGTH_M), WHO)
    with reading(backend.database) as connection:
        if as_json:
            for result in photo_results(connection, list(sent)):
                print_json(result.model_dump(mode="json"))
        else:
            say(f"\nThe truck, delivery {TRUCK}:")
            show_totals(tally_of_delivery(connection, delivery_named(connection, TRUCK)))
        say(truck_against_truth(photos_numbered(connection, list(sent)), sent))
    save_answers(backend, [max(sent)], pictures)


def _report(backend: "Backend", sent: Mapping[int, "Case"], as_json: bool) -> None:
    from endgrain.cli.custody.log_views import show_cards, show_chains
    from endgrain.cli.demo.run import against_truth, whose_word
    from endgrain.custody.answers.log_chain import chain_of
    from endgrain.custody.answers.results import photo_results, photos_numbered
    from endgrain.custody.answers.search import cards_of
    from endgrain.custody.linking.settling import reading

    with reading(backend.database) as connection:
        photos = photos_numbered(connection, list(sent))
        if as_json:
            for result in photo_results(connection, list(sent)):
                print_json(result.model_dump(mode="json"))
        else:
            logs = [face.log for photo in photos for face in photo.faces]
            show_cards(
                sorted(cards_of(connection, logs).values(), key=lambda card: card.seen_at, reverse=True)
            )
            show_chains(chain_of(connection, face.log) for face in photos[0].faces if face.log)
    say("\n".join((*whose_word(photos, sent), *against_truth(photos, sent))))


def _open_console(backend: "Backend") -> None:
    """A link works once, so the browser gets one of its own."""
    from endgrain.cli.demo.truck import TRUCK

    def link() -> str:
        return f"{sign_in_link(backend)}&{urlencode({'back': f'/delivery?name={TRUCK}'})}"

    settings = backend.settings
    say(f"\nThe truck in the console, signed in: {link()}", "bold")
    say(f"Flower: {settings.flower_url} (user {FLOWER_USER}, password {settings.flower_password})")
    say("Press Ctrl-C to stop.")
    if (
        sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    ):  # never a text browser
        threading.Thread(target=webbrowser.open, args=[link()], daemon=True).start()


def _clear(system: "System") -> None:
    """Each demo starts empty, but only a folder that a demo made is ever removed."""
    root = system.home.root
    if system.is_running():
        raise EndgrainError("The demo is already running. Stop it with `endgrain down`.")
    if root.exists():
        if not system.home.demo_marker.exists():
            raise EndgrainError(f"{root} was not made by the demo. Move it, or use another ENDGRAIN_HOME.")
        system.stop()
        shutil.rmtree(root)
    system.home.create()
    system.home.demo_marker.touch()
