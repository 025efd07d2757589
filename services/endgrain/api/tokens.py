"""Routes for tokens, staff and organisations."""

from endgrain.access import tokens as access
from endgrain.access.organisations import Organisation, add_organisation, list_organisations
from endgrain.access.staff import StaffMember, list_staff, set_blocked
from endgrain.access.tokens import IssuedToken, NewToken, Replacement, Token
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


@router.post("/tokens/{token}/replace", status_code=201)
def replace_token(
    backend: Servers, caller: Caller, token: Id, asked: Replacement | None = None
) -> IssuedToken:
    """Make a token of the same name and rights. The old one works until the overlap ends."""
    with writing(backend.database, caller.name) as connection:
        return access.replace_token(connection, token, asked or Replacement())


@router.get("/staff")
def staff(backend: Servers) -> list[StaffMember]:
    """Everyone who has signed in through the provider."""
    with backend.database.snapshot() as connection:
        return list_staff(connection)


@router.post("/staff/{number}/block")
def block(backend: Servers, caller: Caller, number: Id) -> StaffMember:
    """End a person's sessions, and refuse their sign-ins."""
    with writing(backend.database, caller.name) as connection:
        return set_blocked(connection, number, True)


@router.post("/staff/{number}/unblock")
def unblock(backend: Servers, caller: Caller, number: Id) -> StaffMember:
    """Let a person sign in again."""
    with writing(backend.database, caller.name) as connection:
        return set_blocked(connection, number, False)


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
