"""Phones that run the capture app. Each has a token, whose secret it gets for a code that works once."""

import secrets
from enum import StrEnum

from sqlalchemy import Connection, func, select, update

from endgrain.access.names import key_of
from endgrain.access.organisations import organisation_named
from endgrain.access.tokens import (
    TICKET_LIFE,
    NewToken,
    Token,
    create_token,
    digest_of,
    is_unexpired,
    new_secret,
    revoke_token,
)
from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.permissions import require_stage
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.words import PHONE_ROLES, Right, Role
from endgrain.db.access_tables import tokens

UNCLAIMED = "code:"
"""Begins a token's digest until a phone takes it. No secret has such a digest, so the code opens nothing."""


class Standing(StrEnum):
    INVITED = "invited"
    EXPIRED = "expired"
    SIGNED_IN = "signed_in"
    REVOKED = "revoked"


class Phone(Token):
    standing: Standing


def roles_given_by(giver: Token) -> list[Role]:
    """Nobody lets a phone attest what they may not attest themselves."""

    def gains(role: Role) -> bool:
        return not set(giver.model_copy(update={"role": role}).stages) <= set(giver.stages)

    return [
        role
        for role in PHONE_ROLES
        if not gains(role) and (role is not Role.RECEIVER or giver.may(Right.ATTEST_RECEIPT))
    ]


def invite(connection: Connection, giver: Token, asked: NewToken) -> str:
    """Returns the code. Left out, the organisation is the giver's. Call it inside `writing`."""
    if asked.role not in roles_given_by(giver):
        raise Forbidden(f"You can sign in a phone as one of {', '.join(roles_given_by(giver))}.")
    if giver.organisation != HOST and asked.organisation not in (None, giver.organisation):
        raise Forbidden("Only the host can sign in another organisation's phone.")
    organisation = organisation_named(connection, asked.organisation or giver.organisation)
    if asked.role is Role.RECEIVER:
        require_stage(connection, Stage.SAWMILL, organisation)
    asked = asked.model_copy(update={"organisation": organisation})
    for phone in list_phones(connection, giver):  # a new code takes the place of one that was not used
        is_same = (phone.organisation, key_of(phone.name)) == (organisation, key_of(asked.name))
        if is_same and phone.standing is Standing.INVITED:
            revoke_token(connection, phone.id)
    code = secrets.token_urlsafe(24)
    this = tokens.c.id == create_token(connection, asked).id
    unclaimed = {"digest": UNCLAIMED + digest_of(code), "expires_at": func.now() + TICKET_LIFE}
    connection.execute(update(tokens).where(this).values(unclaimed))
    return code


def enrol(connection: Connection, code: str) -> tuple[Token, str] | None:
    """The phone's token and its secret, unless the code is used up or too old."""
    secret = new_secret()
    invited = update(tokens).where(
        tokens.c.digest == UNCLAIMED + digest_of(code), is_unexpired, tokens.c.revoked_at.is_(None)
    )
    claimed = invited.values(digest=digest_of(secret), expires_at=None)
    row = connection.execute(claimed.returning(tokens)).one_or_none()
    return (Token(**row._mapping), secret) if row else None


def list_phones(connection: Connection, giver: Token) -> list[Phone]:
    """Those that the giver could have signed in, newest first."""
    query = select(tokens, is_unexpired.label("is_unexpired")).where(tokens.c.role.in_(roles_given_by(giver)))
    if giver.organisation != HOST:
        query = query.where(tokens.c.organisation == giver.organisation)
    phones = []
    for row in connection.execute(query.order_by(tokens.c.id.desc())):
        live = Standing.INVITED if row.digest.startswith(UNCLAIMED) else Standing.SIGNED_IN
        standing = live if row.is_unexpired else Standing.EXPIRED
        phones.append(Phone(standing=Standing.REVOKED if row.revoked_at else standing, **row._mapping))
    return phones
