"""The box "Declared logs", in which tags are typed, or columns are pasted from a spreadsheet."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.console.problems import at_field
from endgrain.console.translation import _
from endgrain.custody.common.naming import names_meant
from endgrain.custody.common.records import Declared
from endgrain.custody.common.words import ImportKind, NameKind
from endgrain.custody.formats.layouts import LAYOUTS
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.rows import read_rows
from endgrain.custody.formats.volumes import for_papers
from endgrain.custody.registry.changes import held_records
from endgrain.db.custody_tables import deliveries

FIELD = "declared"
NUMBER_AFTER_SEMICOLON = re.compile(r";(?=\s*\d+[.,]\d+\s*(;|$))")

Line = dict[str, Any]


def declared_in(connection: Connection, delivery: str, text: str) -> list[Line]:
    """The box shows no species or sizes, so a tag keeps those that it has."""
    held = held_records(connection, deliveries, [delivery]).values()
    known = {line["tag"]: line for each in held for line in each["declared"] or ()}
    lines = storable(text).splitlines()
    meanings = [
        LAYOUTS[ImportKind.LOGS].meaning(cell) for line in lines[:1] for cell in re.split(r"[\t;]", line)
    ]
    has_headings = any(each and each.column == "tag" for each in meanings)
    given = _under_headings("\n".join(lines)) if has_headings else _typed(connection, lines, known)
    return [known.get(line["tag"], {}) | {"site": None} | line for line in given]


def _under_headings(text: str) -> list[Line]:
    try:
        rows = list(read_rows(text.encode(), _("The list"), ImportKind.LOGS, Options(), Reading()))
    except EndgrainError as error:
        raise at_field(FIELD, str(error)) from None
    lines = [for_papers(row.cells) for row in rows]
    # A new volume does not have the bark of the one that it replaces.
    return [
        ({"bark": None} if "volume_m3" in line else {})
        | {name: line[name] for name in Declared.model_fields if name in line}
        for line in lines
    ]


def _typed(connection: Connection, lines: list[str], known: Mapping[str, Line]) -> Iterator[Line]:
    """Without headings, nothing says what a column holds. So only a site on record may follow a tag."""
    sites = {line.get("site") for line in known.values()}
    for number, line in enumerate(lines, start=1):
        row = line if line.strip() in known else NUMBER_AFTER_SEMICOLON.sub("\t", line)
        cells = [cell.strip() for cell in row.split("\t")]
        tag, others = cells[0], [cell for cell in cells[1:] if cell]
        if others and (others[0] in sites or names_meant(connection, NameKind.SITE, others[0])):
            sites.add(site := others.pop(0))
        else:
            site = None
        if others:
            problem = _(
                'Line %(number)d has "%(cell)s" after its tag, and no site has that name. '
                "Paste only the tags, or paste the columns with their headings, such as Tag and Volume."
            )
            raise at_field(FIELD, problem % {"number": number, "cell": others[0][:60]})
        if tag or site:
            yield {"tag": tag, "site": site}
