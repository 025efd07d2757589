"""The commands that find logs: custody, search and flags."""

import hashlib
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.cli.custody import asking
from endgrain.cli.custody.asking import PANEL, connected, log_filter, read_records, show
from endgrain.cli.output import JsonOption, VerboseOption, say

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sqlalchemy import ColumnElement, Connection


def register(app: typer.Typer) -> None:
    for command in (custody, search, flags):
        app.command(rich_help_panel=PANEL)(command)


def custody(
    log_or_photo: Annotated[
        str, typer.Argument(help="A log id, a photo's file, its name as `photos` shows it, or a tag.")
    ],
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show a log's sightings in order, with the evidence for each link."""
    from endgrain.cli.custody.log_views import show_chains
    from endgrain.custody.answers.log_chain import chain_of

    with read_records() as connection:
        chains = [chain_of(connection, log) for log in _logs_meant(connection, log_or_photo)]
    if not chains:
        say(f"{log_or_photo} has no log: it is not finished, or shows no usable face. See `endgrain photos`.")
    show(chains, as_json, partial(show_chains, verbose=verbose))


def search(
    log: asking.LogOption = None,
    tag: asking.TagOption = None,
    site: asking.SiteOption = None,
    delivery: asking.DeliveryOption = None,
    supplier: asking.SupplierOption = None,
    origin_grade: asking.GradeOption = None,
    stage: asking.StageOption = None,
    since: asking.DayOption = None,
    until: asking.DayOption = None,
    photo: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A photo of an end. It is not enrolled.")
    ] = None,
    all_ages: Annotated[
        bool, typer.Option("--all-ages", help="With --photo: also the ends that have left the live gallery.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after so many logs.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Find logs, the most recently seen first."""
    from endgrain.cli.custody.log_views import show_cards, show_found
    from endgrain.custody.answers.lookup import look_up
    from endgrain.custody.answers.search import search_logs
    from endgrain.custody.common.paging import every
    from endgrain.imaging.decode import read_limited

    wanted = log_filter(
        since,
        until,
        log=log,
        tag=tag,
        site=site,
        delivery=delivery,
        supplier=supplier,
        origin_grade=origin_grade,
        stage=stage,
    )
    if photo is None:
        with read_records() as connection:
            found = every(lambda after: search_logs(connection, wanted, after, 500))
            show(islice(found, limit), as_json, show_cards)
    elif any(wanted.model_dump(exclude={"stage"}).values()):
        raise typer.BadParameter("--photo goes with no other condition than --stage, where it was taken.")
    else:
        with photo.open("rb") as file:
            show(look_up(connected(), read_limited(file), all_ages, wanted.stage), as_json, show_found)


def flags(
    flag: asking.FlagOption = None,
    site: asking.SiteOption = None,
    delivery: asking.DeliveryOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the logs that show a sign of fraud or error."""
    from endgrain.cli.custody.log_views import show_flags
    from endgrain.custody.answers.search import search_logs
    from endgrain.custody.common.paging import every

    wanted = log_filter(flagged=True, flag=flag, site=site, delivery=delivery)
    with read_records() as connection:
        show(every(lambda after: search_logs(connection, wanted, after, 500)), as_json, show_flags)


def _logs_meant(connection: "Connection", text: str) -> "Sequence[str]":
    """A file is found by its bytes, because cameras reuse names."""
    from sqlalchemy import literal

    from endgrain.custody.answers.evidence import logs_in_photos
    from endgrain.custody.answers.search import cards_under
    from endgrain.custody.common.log_ids import parse_log_id
    from endgrain.custody.common.naming import names_meant
    from endgrain.custody.common.terms import Term
    from endgrain.custody.common.words import NameKind
    from endgrain.custody.linking.names import faces_named
    from endgrain.db import tables

    if (log_id := parse_log_id(text)) and faces_named(connection, log_id):
        return [log_id]
    which: ColumnElement[bool]
    if Path(text).is_file():
        with Path(text).open("rb") as file:
            which = literal(hashlib.file_digest(file, "sha256").hexdigest()).in_(
                list(tables.photos.c["sha256", "erased_sha256"])
            )
    else:
        which = tables.photos.c.name == storable(text)
    if (logs := logs_in_photos(connection, which)) is not None:
        return logs
    if tagged := cards_under(
        connection, map(Term.TAG.of, names_meant(connection, NameKind.TAG, storable(text)))
    ):
        return [card.log for card in tagged]
    raise EndgrainError(f"No log or stored photo is known as {text}.")
