"""What the custody commands share. The heavy imports wait until a command runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, TypeAdapter

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.cli.files import whole_file
from endgrain.cli.output import print_json
from endgrain.cli.session import home_system
from endgrain.custody.common.months import Month
from endgrain.custody.common.words import FlagKind, Name, Note, OriginGrade
from endgrain.custody.formats.faults import blaming

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from endgrain.custody.answers.search import LogFilter
    from endgrain.servers.backend import Backend

Model = TypeVar("Model", bound=BaseModel)

PANEL = "Custody"


def checked_name(text: str | None) -> str | None:
    with blaming("An argument is not a name"):
        return None if text is None else TypeAdapter(Name).validate_python(text)


def _month(text: str | None) -> str | None:
    with blaming("--month is wrong"):
        return None if text is None else TypeAdapter(Month).validate_python(text)


def _author(text: str) -> str | None:
    from endgrain.db.actors import login_name

    return checked_name(text or login_name())


def _reason(text: str) -> str:
    with blaming("--why is not a reason"):
        return TypeAdapter(Note).validate_python(text)


def _named(meaning: str) -> Any:
    return typer.Option(callback=checked_name, help=meaning)


WhoOption = Annotated[
    str, typer.Option(callback=_author, help="For the history. Left out, it is your login name.")
]
LogOption = Annotated[str | None, _named("A log id.")]
TagOption = Annotated[str | None, _named("Your own tag.")]
SiteOption = Annotated[str | None, _named("A harvest site.")]
SupplierOption = Annotated[str | None, _named("A supplier.")]
OrgOption = Annotated[str | None, _named("An organisation. Left out, it is the host.")]
WhyOption = Annotated[str, typer.Option(callback=_reason, help="The reason, for the history.")]
DeliveryOption = Annotated[str | None, _named("A delivery.")]
MonthOption = Annotated[str | None, typer.Option(callback=_month, help="A month, such as 2026-03.")]
StageOption = Annotated[Stage | None, typer.Option(case_sensitive=False, help="Seen at this stage.")]
DayOption = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The first or last day of a span.")
]
GradeOption = Annotated[
    OriginGrade | None, typer.Option(case_sensitive=False, help="With this grade of origin.")
]
FlagOption = Annotated[FlagKind | None, typer.Option(help="With this flag open.")]


def log_filter(since: datetime | None = None, until: datetime | None = None, **given: Any) -> "LogFilter":
    from endgrain.custody.answers.search import LogFilter

    return LogFilter(since=since.date() if since else None, until=until.date() if until else None, **given)


def connected() -> "Backend":
    return home_system().connect()


@contextmanager
def read_records() -> Iterator["Connection"]:
    from endgrain.custody.linking.settling import reading

    with reading(connected().database) as connection:
        yield connection


@contextmanager
def read_accounts() -> Iterator["Connection"]:
    """For deliveries' states and for volumes."""
    from endgrain.custody.reports.accounts import accounting

    with accounting(connected().database) as connection:
        yield connection


@contextmanager
def write_records(who: str, why: str | None = None) -> Iterator["Connection"]:
    from endgrain.custody.linking.settling import writing

    with writing(connected().database, who, why) as connection:
        yield connection


def new_file(path: Path) -> AbstractContextManager[IO[bytes]]:
    if path.exists():
        raise EndgrainError(f"{path} already exists.")
    return whole_file(path)


def show(items: Iterable[Model], as_json: bool, view: Callable[[Iterable[Model]], None]) -> None:
    if as_json:
        for item in items:
            print_json(item.model_dump(mode="json"))
    else:
        view(items)
