"""The host's OpenID Connect provider: the authorization code flow with PKCE, and roles from groups."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError

from endgrain.access.staff import Identity
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import _, printable, storable
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.words import Role
from endgrain.running.settings import Settings

TIMEOUT_SECONDS = 5
NAME_CLAIMS = ("name", "preferred_username", "email")
ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


class ProviderFailure(EndgrainError):
    """It is down, or set up wrongly, or its answer does not pass the checks."""


@dataclass(frozen=True)
class Attempt:
    """One sign-in. Its three values follow from a secret that only its browser holds, so none is stored."""

    secret: str
    redirect_uri: str

    @property
    def state(self) -> str:
        return self._derived("state")

    @property
    def nonce(self) -> str:
        return self._derived("nonce")

    @property
    def code_verifier(self) -> str:
        return self._derived("code_verifier")

    def _derived(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.secret}".encode(errors="replace")).hexdigest()


class _Session(OAuth2Session):
    def merge_environment_settings(self, *arguments: Any, **options: Any) -> Any:
        """requests would let REQUESTS_CA_BUNDLE overrule the authority that the settings name."""
        merged = super().merge_environment_settings(*arguments, **options)
        return merged if self.verify is True else {**merged, "verify": self.verify}


class _Client(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = _Session


def authorization_url(settings: Settings, attempt: Attempt) -> str:
    with _asking(settings) as client:
        asked = client.create_authorization_url(
            attempt.redirect_uri,
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.code_verifier,
        )
        return str(asked["url"])


def redeem(settings: Settings, attempt: Attempt, code: str) -> Identity:
    """Authlib checks the ID token's signature, issuer, audience, times and nonce."""
    with _asking(settings) as client:
        token = client.fetch_access_token(
            attempt.redirect_uri, code=code, code_verifier=attempt.code_verifier
        )
        if not (signed := client.parse_id_token(token, attempt.nonce)) or not signed["sub"]:
            raise ValueError("it gave no ID token with a subject")
        claims = dict(signed)
        if groups_in(claims, settings) is None and "userinfo_endpoint" in client.server_metadata:
            # With the ID token's claims beside the token, Authlib checks that both are of one subject.
            claims = client.userinfo(token={**token, "userinfo": signed}) | claims
    name = next((str(claims[each]) for each in NAME_CLAIMS if claims.get(each)), "")
    return Identity(claims["iss"], storable(str(claims["sub"])), name, role_of(claims, settings))


def check_provider(settings: Settings) -> None:
    """Raises `ProviderFailure`. Only a sign-in can try the client's secret."""
    with _asking(settings) as client:
        if not client.fetch_jwk_set().get("keys"):
            raise ValueError("it publishes no signing key")


def role_of(claims: Mapping[str, Any], settings: Settings) -> Role | None:
    """The highest that the person's groups give."""
    groups = groups_in(claims, settings)
    if groups is None and settings.oidc_groups_claim in (claims.get("_claim_names") or ()):
        raise Forbidden(
            _("You are in more groups than the provider will list. Ask your administrator to send fewer.")
        )
    for role, mapped in (
        (Role.ADMIN, settings.oidc_admin_groups),
        (Role.MANAGER, settings.oidc_manager_groups),
        (Role.AUDITOR, settings.oidc_auditor_groups),
    ):
        if any(name.strip() in (groups or ()) for name in (mapped or "").split(";") if name.strip()):
            return role
    return None


def groups_in(claims: Mapping[str, Any], settings: Settings) -> list[object] | None:
    """None without the claim. Its name may be a path, as Keycloak's `realm_access.roles` is."""
    name, found = settings.oidc_groups_claim, claims
    for part in [name] if name in claims else name.split("."):
        if not isinstance(found, Mapping) or found.get(part) is None:
            return None
        found = found[part]
    return found if isinstance(found, list) else [found]


@contextmanager
def _asking(settings: Settings) -> Iterator[_Client]:
    """Discovers the provider anew each time, so that its outages and new keys leave nothing stale."""
    issuer = settings.required("oidc_issuer")
    client = _Client(
        FrameworkIntegration("provider"),
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *settings.oidc_scopes.split()])),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
            "verify": str(settings.oidc_ca_file) if settings.oidc_ca_file else True,
        },
    )
    try:
        offered = client.load_server_metadata()
        if missing := [each for each in ("issuer", *ENDPOINTS) if not offered.get(each)]:
            raise ValueError(f"its discovery document has no {missing[0]}")
        # A provider behind a proxy may name these by mistake. Anyone on the way could then forge a sign-in.
        plain = [
            each for each in (*ENDPOINTS, "userinfo_endpoint") if str(offered.get(each)).startswith("http:")
        ]
        if plain and issuer.startswith("https:"):
            raise ValueError(f"its discovery document gives no https:// address as {plain[0]}")
        methods = offered.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if settings.oidc_client_secret and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        yield client
    # The errors of requests are OSErrors. The last three come of an answer in the wrong shape.
    except (AuthlibBaseError, JoseError, OSError, ValueError, LookupError, AttributeError) as error:
        raise ProviderFailure(f"Signing in at {issuer} fails: {printable(str(error))[:500]}") from None
