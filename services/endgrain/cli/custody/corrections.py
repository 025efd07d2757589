"""The commands that correct photos, sites and deliveries, and that say which delivery is being unloaded."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.cli.custody.asking import (
    PANEL,
    StageOption,
    WhoOption,
    WhyOption,
    checked_name,
    connected,
    read_records,
    show,
    write_records,
)
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.tables import counted, print_table
from endgrain.custody.common.words import NameKind
from endgrain.custody.formats.faults import blaming

if TYPE_CHECKING:
    from endgrain.custody.corrections.unloading import Unloading
    from endgrain.servers.backend import Backend

photo = typer.Typer(no_args_is_help=True, help="Amend, withdraw, restore or erase photos.")
site = typer.Typer(no_args_is_help=True, help="Approve suppliers' plots; rename, merge or delete a site.")
delivery = typer.Typer(
    no_args_is_help=True, help="Unload a delivery at a line camera; rename, merge or delete one."
)

Photos = Annotated[
    list[str], typer.Argument(metavar="PHOTO...", help="Names as `photos` shows them, or ids.")
]
WholeUpload = Annotated[
    bool, typer.Option("--whole-upload", help="Also every photo that was sent with them.")
]
Claim = Annotated[str | None, typer.Option(help="An empty one clears it.")]
NameArgument = Annotated[str, typer.Argument(callback=checked_name)]
CameraOption = Annotated[
    str | None, typer.Option(callback=checked_name, help="Left out, it is every camera.")
]
TimeOption = Annotated[
    str | None, typer.Option(help="Such as 2026-03-04 14:30. With no offset, it is this machine's time.")
]


def register(app: typer.Typer) -> None:
    for name, commands in (("photo", photo), ("site", site), ("delivery", delivery)):
        app.add_typer(commands, name=name, rich_help_panel=PANEL)


@photo.command()
def amend(
    photos: Photos,
    why: WhyOption,
    stage: StageOption = None,
    site: Claim = None,
    delivery: Claim = None,
    tag: Claim = None,
    number: Claim = None,
    taken_at: Annotated[str | None, typer.Option(help="An empty one gives back the file's own.")] = None,
    position: Annotated[
        str | None, typer.Option(help="Latitude and longitude. An empty one gives back the file's own.")
    ] = None,
    whole_upload: WholeUpload = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Replace some of the claims that photos were sent with. Links and flags follow."""
    from endgrain.basics.dates import read_time
    from endgrain.custody.corrections import amending
    from endgrain.ingest.bulk.positions import read_angle, split_position

    typed = {"stage": stage, "site": site, "delivery": delivery, "tag": tag, "number": number}
    given: dict[str, Any] = {name: text.strip() or None for name, text in typed.items() if text is not None}
    with blaming("Nothing is amended"):
        if taken_at is not None:
            given["taken_at"] = read_time(taken_at, None) if taken_at.strip() else None
        if position is not None:
            angles = (
                map(read_angle, split_position(position), ("NS", "EW")) if position.strip() else (None, None)
            )
            given |= zip(("latitude", "longitude"), angles, strict=True)
        amendment = amending.Amendment(**given)
    _correct(
        photos,
        "Amended",
        as_json,
        lambda backend, ids: amending.amend(backend, ids, amendment, who, why, whole_upload).photos,
    )


@photo.command()
def withdraw(
    photos: Photos,
    why: WhyOption,
    whole_upload: WholeUpload = False,
    undo: Annotated[bool, typer.Option("--undo", help="The same as `photo restore`.")] = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Stop photos from counting. They stay stored, and can be restored."""
    from endgrain.custody.corrections import amending

    done = "Restored" if undo else "Withdrew"
    _correct(
        photos,
        done,
        as_json,
        lambda backend, ids: amending.withdraw(backend, ids, who, why, whole_upload, undo).photos,
    )


@photo.command()
def restore(
    photos: Photos,
    why: WhyOption,
    whole_upload: WholeUpload = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Let withdrawn photos count again."""
    withdraw(photos, why, whole_upload, True, who, as_json)


@photo.command()
def erase(
    photos: Photos,
    why: WhyOption,
    keep_faces: Annotated[
        bool,
        typer.Option("--keep-faces", help="Erase all but the log ends, which still prove what they did."),
    ] = False,
    whole_upload: WholeUpload = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Delete photos' pixels for good. Their links and their history stay."""
    from endgrain.custody.answers.costly import store_only_faces
    from endgrain.custody.corrections import erasing

    def run(backend: "Backend", ids: Sequence[int]) -> list[int]:
        if sys.stdin.isatty() and not yes:
            which = counted(len(ids), "photo") + " and all that were sent with them" * whole_upload
            typer.confirm(f"Erase {which} for good?", abort=True, err=True)
        masker = (lambda photo_id: store_only_faces(backend, photo_id).decode()) if keep_faces else None
        return erasing.erase(backend, ids, who, why, masker, whole_upload)

    _correct(photos, "Erased", as_json, run)


def _correct(
    names: Sequence[str], done: str, as_json: bool, change: Callable[["Backend", Sequence[int]], list[int]]
) -> None:
    from endgrain.cli.result_views import show_results
    from endgrain.custody.answers.results import photo_results

    backend = connected()
    changed = change(backend, [photo_id for name in names for photo_id in _photos_meant(backend, name)])
    say(f"{done} {counted(len(changed), 'photo')}.")
    with read_records() as connection:
        show_results(photo_results(connection, changed), as_json)


def _photos_meant(backend: "Backend", name: str) -> list[int]:
    """Cameras use their names again, and a correction must not reach another photo."""
    from sqlalchemy import select

    from endgrain.db.tables import photos

    with backend.database.snapshot() as connection:
        found = connection.execute(
            select(photos).where(photos.c.name == storable(name)).order_by(photos.c.id)
        ).all()
    if len({row.duplicate_of or row.id for row in found}) > 1:
        listed = (
            f"{row.id} ({', '.join(filter(None, (row.stage, row.site, row.delivery)))})"
            for row in found[-10:]
        )
        raise EndgrainError(f"More than one photo is named {name}. Give its id: {'; '.join(listed)}.")
    if not found and not (name.isascii() and name.isdigit() and len(name) < 19):
        raise EndgrainError(f"No photo is named {name}. See `endgrain photos`.")
    return [row.id for row in found] or [int(name)]


def _add_renaming(commands: typer.Typer, kind: NameKind) -> None:
    def tell(name: str, as_json: bool) -> None:
        print_json({"name": name}) if as_json else say(f"The {kind} is now {name}.")

    @commands.command(help=f"Give a {kind} another name, also in its photos and in other records.")
    def rename(
        name: NameArgument,
        new_name: NameArgument,
        why: WhyOption,
        who: WhoOption = "",
        as_json: JsonOption = False,
    ) -> None:
        from endgrain.custody.registry import renaming

        with write_records(who, why) as connection:
            stored = renaming.rename(connection, kind, name, new_name)
        tell(stored.name, as_json)

    @commands.command(help=f"Make a {kind} part of another, whose record wins where the two differ.")
    def merge(
        name: NameArgument,
        into: NameArgument,
        why: WhyOption,
        who: WhoOption = "",
        as_json: JsonOption = False,
    ) -> None:
        from endgrain.custody.registry import renaming

        with write_records(who, why) as connection:
            stored = renaming.merge(connection, kind, name, into)
        tell(stored.name, as_json)

    @commands.command(help=f"Delete a {kind} that no photo or other record names.")
    def delete(name: NameArgument, why: WhyOption, who: WhoOption = "") -> None:
        from endgrain.custody.registry import renaming

        with write_records(who, why) as connection:
            renaming.remove(connection, kind, name)
        say(f"The {kind} {name} is deleted.")


_add_renaming(site, NameKind.SITE)
_add_renaming(delivery, NameKind.DELIVERY)


@delivery.command()
def unload(
    name: NameArgument,
    camera: CameraOption = None,
    since: TimeOption = None,
    until: TimeOption = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Count line cameras' frames for this delivery: from now until the next one, or between two times."""
    from endgrain.basics.dates import read_time
    from endgrain.custody.corrections import unloading

    def zoned(text: str | None) -> datetime | None:
        return read_time(text, None).astimezone() if text else None

    with blaming("The unloading is not recorded"):
        window = unloading.Window(delivery=name, camera=camera, since=zoned(since), until=zoned(until))
    with write_records(who) as connection:
        made = unloading.unload(connection, window)
    show([made], as_json, _show_unloadings)


@delivery.command()
def stop(camera: CameraOption = None, who: WhoOption = "") -> None:
    """End the unloading. Frames from now on belong to no delivery."""
    from endgrain.custody.corrections.unloading import stop_unloading

    with write_records(who) as connection:
        count = stop_unloading(connection, camera)
    say(f"Ended {counted(count, 'unloading')}.")


@delivery.command()
def unloadings(as_json: JsonOption = False) -> None:
    """List the latest unloadings."""
    from endgrain.custody.corrections.unloading import list_unloadings

    with read_records() as connection:
        show(list_unloadings(connection), as_json, _show_unloadings)


@delivery.command()
def cancel_unloading(number: Annotated[int, typer.Argument(min=1, max=10**18)], who: WhoOption = "") -> None:
    """Take an unloading back, and with it the delivery that it gave its frames."""
    from endgrain.custody.corrections import unloading

    with write_records(who) as connection:
        unloading.cancel_unloading(connection, number)
    say(f"Unloading {number} is taken back.")


@delivery.command()
def accept(
    name: NameArgument, why: WhyOption = "the delivery declares its logs", who: WhoOption = ""
) -> None:
    """Give a delivery the photos that have none and show logs which it declares."""
    from endgrain.custody.corrections.unloading import accept_proposed

    say(f"{name} has {counted(len(accept_proposed(connected(), name, who, why)), 'photo')} more.")


def _show_unloadings(found: Iterable["Unloading"]) -> None:
    rows = (
        (
            each.id,
            each.delivery,
            each.camera,
            *(time.astimezone().isoformat(" ", "minutes") for time in (each.since, each.until)),
        )
        for each in found
    )
    print_table(("Unloading", "Delivery", "Camera", "From", "Until"), rows, "No delivery has been unloaded.")
