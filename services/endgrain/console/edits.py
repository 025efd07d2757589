"""What a person has changed in a record's form.

A form sends every field. Saving the untouched ones too would propose values that the page only filled in, and
take a supplier's earlier changes out of its open proposal.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Connection

from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.records import Delivery, Record
from endgrain.custody.linking.settling import reading
from endgrain.custody.registry.catalogue import QUALIFIERS
from endgrain.servers.backend import Backend

Given = TypeVar("Given", bound=Record)


def edits_in(backend: Backend, given: Given, key: str, read: Callable[[Connection, str], Record]) -> Given:
    """`key` is the field that names the record, and `read` gives the record as its page shows it."""
    try:
        with reading(backend.database) as connection:
            shown = _comparable(read(connection, getattr(given, key)))
    except (NotFound, Conflict):  # it is new, though others may have one of that name
        return given
    sent = _comparable(given)
    if shown[key] != sent[key]:
        return given
    edited = {name for name in given.model_fields_set if name not in shown or sent[name] != shown[name]}
    for name in list(edited):  # the form shows them beside it, so they hold for its new value too
        edited |= given.model_fields_set.intersection(QUALIFIERS.get(name, ()))
    return given.model_validate({name: getattr(given, name) for name in {key, *edited}})


def _comparable(record: Record) -> dict[str, Any]:
    fields = record.model_dump(mode="json")
    if isinstance(record, Delivery):  # its form leaves out a line's site where that is the delivery's
        fields["declared"] = [
            line | {"site": line["site"] or record.site} for line in fields["declared"] or ()
        ]
    return fields
