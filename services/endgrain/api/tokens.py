"""Routes for credentials and organisations."""

from endgrain.access import tokens as access
from endgrain.access.organisations import Organisation, add_organisation, list_organisations
from endgrain.access.tokens import IssuedToken, NewToken, Token
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.custody.common.words import Right
from endgrain.custody.linking.settling import writing

router = guarded(Right.ADMINISTER, tags=["Tokens"])


@router.get("/tokens")
def tokens(backend: Servers) -> list[Token]:
    """Every token, without its secret."""
    with backend.database.snapshot() as connection:
        return access.list_tokens(connection)


@router.post("/tokens", status_code=201)
def create_token(backend: Servers, caller: Caller, asked: NewToken) -> IssuedToken:
    """Make a token. Its secret is given only in this answer."""
    with writing(backend.database, caller.name) as connection:
        return access.create_token(connection, asked)


@router.delete("/tokens/{token}")
def revoke_token(backend: Servers, caller: Caller, token: Id) -> Token:
    """Revoke a token, and end its sessions."""
    with writing(backend.database, caller.name) as connection:
        return access.revoke_token(connection, token)


@router.get("/organisations")
def organisations(backend: Servers) -> list[Organisation]:
    """The organisations beside the host."""
    with backend.database.snapshot() as connection:
        return list_organisations(connection)


@router.post("/organisations", status_code=201)
def create_organisation(backend: Servers, caller: Caller, asked: Organisation) -> Organisation:
    """Add an organisation, or make one a receiver."""
    with writing(backend.database, caller.name) as connection:
        return add_organisation(connection, asked)
