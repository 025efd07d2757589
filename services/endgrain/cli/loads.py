"""The commands for piles and loads: tally, dimensions, measure and marker."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.cli.custody.asking import DeliveryOption, WhoOption, connected
from endgrain.cli.files import photos_in, whole_file
from endgrain.cli.output import JsonOption, print_json, print_line, say
from endgrain.cli.pictures import PicturesOption
from endgrain.cli.runtime import start_pipeline
from endgrain.custody.formats.faults import blaming
from endgrain.loads.terms import Dimensions, KnownLength

if TYPE_CHECKING:
    from sqlalchemy import Connection

PANEL = "Piles and loads"
STORED = "A photo's file, its id, or its name as `photos` shows it. A video's name stands for its frames."

KnownOption = Annotated[
    str | None,
    typer.Option(metavar="X1,Y1,X2,Y2,MM", help="Two points in pixels, and the millimetres between them."),
]
ScaleOption = Annotated[
    float | None, typer.Option(help="Millimetres per pixel, at the middle of the picture.")
]
LengthOption = Annotated[float | None, typer.Option(help="Of the logs, in metres.")]
TaperOption = Annotated[
    float | None, typer.Option(help="Millimetres per metre by which the logs thicken away from the camera.")
]


def register(app: typer.Typer) -> None:
    for command in (tally, dimensions, measure, marker):
        app.command(rich_help_panel=PANEL)(command)


def tally(
    photos: Annotated[list[str] | None, typer.Argument(metavar="[PHOTO]...", help=STORED)] = None,
    delivery: DeliveryOption = None,
    declared: Annotated[
        int | None, typer.Option(min=0, help="Hold the count against this many logs.")
    ] = None,
    pictures: PicturesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count the logs of a delivery, or of photos of one pile, once each: outcomes, sizes and papers."""
    from endgrain.cli.tally_views import save_answers, show_tally
    from endgrain.custody.answers.papers import delivery_named
    from endgrain.custody.answers.tally import tally_of, tally_of_delivery
    from endgrain.custody.linking.settling import reading

    if bool(photos) == bool(delivery):
        raise typer.BadParameter("Give either --delivery, or one or more photos.")
    backend = connected()
    with reading(backend.database) as connection:
        if delivery is None:
            found = tally_of(connection, _photos_meant(connection, photos or []), declared)
        else:
            found = tally_of_delivery(connection, delivery_named(connection, delivery), declared)
    print_json(found.model_dump(mode="json")) if as_json else show_tally(found)
    if pictures:
        save_answers(backend, [photo.id for photo in found.photos], pictures)


def dimensions(
    photo: Annotated[str, typer.Argument(help=STORED)],
    known_length: KnownOption = None,
    scale: ScaleOption = None,
    length: LengthOption = None,
    taper: TaperOption = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop what was given earlier.")] = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Give a stored photo its scale, or its logs their length, and show its tally."""
    from endgrain.custody.answers.measuring import save_dimensions

    given, backend = _given(known_length, scale, length, taper, clear), connected()
    with backend.database.snapshot() as connection:
        photo_ids = _photos_meant(connection, [photo])
    if len(photo_ids) > 1 and given.known_length:
        raise EndgrainError(f"Two points belong to one photo, and {photo} stands for {len(photo_ids)}.")
    for photo_id in photo_ids:
        save_dimensions(backend, photo_id, given, who)
    tally([photo], as_json=as_json)


def measure(
    photos: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    known_length: KnownOption = None,
    scale: ScaleOption = None,
    length: LengthOption = None,
    taper: TaperOption = None,
    pictures: PicturesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count and measure the faces in photos, by the marker unless a scale is given. It needs no server."""
    from endgrain.cli.measuring import measured, show_measured
    from endgrain.imaging.decode import UnreadablePhoto

    given, paths = _given(known_length, scale, length, taper), photos_in(photos)
    if len(paths) > 1 and given.known_length:
        raise EndgrainError(f"Two points belong to one photo, and these are {len(paths)}.")
    pipeline, _ = start_pipeline()
    for path in paths:
        try:
            result = measured(path, pipeline, given, pictures)
        except UnreadablePhoto as error:
            refusal: dict[str, object] = {
                "photo": path,
                "reason": str(error),
                "scaled_by": None,
                "sizes": None,
                "faces": [],
            }
            print_json(refusal) if as_json else print_line(f"{path}: {error}")
        else:
            print_json(result.model_dump(mode="json")) if as_json else show_measured(result)


def marker(file: Annotated[Path, typer.Argument(dir_okay=False, help="Such as marker.pdf.")]) -> None:
    """Save the sheet that gives a photo its scale, as a PDF to print."""
    from endgrain.loads.marker import marker_pdf

    if file.suffix.lower() != ".pdf":
        raise EndgrainError("The file's name must end in .pdf.")
    if file.exists():
        raise EndgrainError(f"{file} already exists.")
    with whole_file(file) as out:
        out.write(marker_pdf())
    say(f"Saved {file}. Print it at actual size, and check its 150 mm line with a ruler.")


def _given(
    known_length: str | None,
    scale: float | None,
    length: float | None,
    taper: float | None,
    clear: bool = False,
) -> Dimensions:
    numbers = [] if known_length is None else known_length.split(",")
    if known_length is not None and len(numbers) != len(KnownLength.model_fields):
        raise EndgrainError("--known-length takes five numbers, such as 310,880,3650,905,2400.")
    fields: dict[str, Any] = {
        "known_length": dict(zip(KnownLength.model_fields, numbers, strict=False)) or None,
        "millimetres_per_pixel": scale,
        "log_length_m": length,
        "taper_mm_per_m": taper,
    }
    with blaming("The sizes cannot be used"):
        return Dimensions.model_validate(
            {name: value for name, value in fields.items() if clear or value is not None}
        )


def _photos_meant(connection: "Connection", names: Sequence[str]) -> list[int]:
    """A file is found by its bytes, because cameras reuse names. Of several, the latest is meant."""
    from sqlalchemy import select

    from endgrain.db.tables import photos

    found = []
    for name in names:
        ways = [photos.c.name == storable(name)]
        if Path(name).is_file():
            with Path(name).open("rb") as file:
                ways.insert(0, photos.c.sha256 == hashlib.file_digest(file, "sha256").hexdigest())
        if name.isascii() and name.isdigit() and len(name) < 19:
            ways.append(photos.c.id == int(name))
        latest = (
            connection.scalar(select(photos.c.id).where(way).order_by(photos.c.id.desc())) for way in ways
        )
        if photo_id := next(filter(None, latest), None):
            found.append(photo_id)
            continue
        frames = select(*photos.c["name", "id"]).where(
            photos.c.name.startswith(f"{storable(name)}#", autoescape=True)
        )
        by_name = {row.name: row.id for row in connection.execute(frames.order_by(photos.c.id))}
        if not by_name:
            raise EndgrainError(f"No stored photo is known as {name}. See `endgrain photos`.")
        found += by_name.values()
    return found
