"""The organisations beside the host. What each may see is decided in `db/visibility.py`."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import HOST
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.words import Name
from endgrain.db.custody_tables import names, organisations
from endgrain.db.database import Database
from endgrain.db.locks import Lock, hold

LONGEST_NAME = 60


class Organisation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[Name, Field(description=f"At most {LONGEST_NAME} characters, and no slash")]
    receives: bool = Field(False, description="It has a yard or a mill, and so may attest that wood came")


def add_organisation(connection: Connection, asked: Organisation) -> Organisation:
    """One that exists can be made a receiver, and otherwise stays as it is. Call it inside `writing`."""
    plain = folded(asked.name)
    if "/" in plain or plain == HOST or len(asked.name) > LONGEST_NAME:
        raise Conflict(
            f"An organisation's name has at most {LONGEST_NAME} characters and no slash, and is not {HOST}."
        )
    hold(connection, Lock.NAMES)
    known = Owners(connection).by_folded_name.get(plain)
    alike = select(names).where(names.c.organisation == HOST, func.starts_with(names.c.folded, f"{plain}/"))
    if not known and (taken := connection.execute(alike.limit(1)).first()):
        raise Conflict(f"The {taken.kind} {taken.name} would pass for one of its own. Give it another name.")
    saving = insert(organisations).values(name=known or asked.name, receives=asked.receives)
    connection.execute(
        saving.on_conflict_do_update(
            index_elements=["name"],
            set_={"receives": True},
            where=saving.excluded.receives & ~organisations.c.receives,
        )
    )
    return next(each for each in list_organisations(connection) if folded(each.name) == plain)


def list_organisations(connection: Connection) -> list[Organisation]:
    return [
        Organisation(**row) for row in connection.execute(select(organisations).order_by("name")).mappings()
    ]


def organisation_named(connection: Connection, name: str) -> str:
    """As it is spelled on record."""
    if found := ({HOST: HOST} | Owners(connection).by_folded_name).get(folded(name)):
        return found
    raise NotFound(f"There is no organisation named {name}. `endgrain org add` makes one.")


def on_behalf_of(database: Database, organisation: str | None) -> Database:
    """The host may keep another organisation's records for it."""
    if organisation is None or folded(organisation) == folded(database.actor.organisation):
        return database
    if database.actor.organisation != HOST:
        raise Forbidden("Only the host can keep another organisation's records.")
    with database.snapshot() as connection:
        named = organisation_named(connection, organisation)
    return database.acting_as(replace(database.actor, organisation=named, is_hosts_proxy=True))
