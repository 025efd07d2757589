"""Results go to standard output; progress and messages go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from endgrain.basics.text import printable

Item = TypeVar("Item")

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
VerboseOption = Annotated[bool, typer.Option("--verbose", help="Also show scores and raw measures.")]

# Markup is off so that a file name is never interpreted. Style with rich.text.Text or `style=`.
console = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def print_json(record: object) -> None:
    print(json.dumps(record), flush=True)


def print_line(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    """A message of one or more lines, which may quote a user's text."""
    messages.print("\n".join(map(printable, text.split("\n"))), style=style)


def print_error(error: Exception) -> None:
    say(f"Error: {error}", "red")


def progress() -> Progress:
    """Progress bars: live on a terminal, and one closing line each in a log."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=messages,
        redirect_stdout=sys.stdout.isatty(),
    )


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress() as bars:
        yield from bars.track(items, total=total, description=description)
