"""A month's dossier: a folder for each delivery, gathered one at a time, and a page that lists them."""

import re
import unicodedata
from collections.abc import Iterator

from sqlalchemy import Connection

from endgrain.custody.common.months import days_of
from endgrain.custody.proof.dossier.archive import File
from endgrain.custody.proof.dossier.contents import Contents, gather, gather_logs
from endgrain.custody.proof.dossier.pages import templates
from endgrain.custody.reports.selecting import wood_in
from endgrain.custody.reports.statement import Statement
from endgrain.custody.reports.wood import Scope

LOGS_A_FOLDER = 200
"""Of those that were received in no delivery."""


def scope_of(month: str) -> Scope:
    since, until = days_of(month)
    return Scope(since=since, until=until)


def parts_of(
    connection: Connection, month: Statement, who: str, signer: str
) -> Iterator[tuple[str, Contents]]:
    """Each with its folder."""
    for number, delivery in enumerate(month.deliveries, 1):
        # A name may hold anything, and must not lead out of the folder when the file is unpacked.
        plain = unicodedata.normalize("NFKD", delivery.name).encode("ascii", "ignore").decode()
        folder = "-".join([f"{number:03}", *re.findall(r"\w+", plain)])[:60]
        yield f"deliveries/{folder}/", gather(connection, None, delivery.name, who, signer)
    loose = sorted({wood.log for wood in wood_in(connection, month.scope) if wood.log and not wood.delivery})
    for number, start in enumerate(range(0, len(loose), LOGS_A_FOLDER), 1):
        logs = loose[start : start + LOGS_A_FOLDER]
        yield f"no-delivery/{number:03}/", gather_logs(connection, logs, who, signer)


class Index:
    def __init__(self, month: str) -> None:
        self._month, self._parts = month, list[tuple[str, str, int]]()

    def add(self, folder: str, contents: Contents) -> None:
        self._parts.append((folder, contents.subject, len(contents.logs)))

    def page(self) -> File:
        page = templates.get_template("month.html").render(month=self._month, parts=self._parts)
        return "report.html", page.encode()
