"""Asks OpenID Connect providers and GitHub who someone is. Authlib speaks the protocols and checks the ID token.

This module is slow to import, so a service that has no provider does not.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError

from kerneljudge_app.settings import Settings
from kerneljudge_app.store.identities import Profile
from kerneljudge_app.store.refusals import Unavailable

_TIMEOUT_S = 10

log = logging.getLogger(__name__)


class _Client(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = OAuth2Session


class Provider(ABC):
    """Its calls wait for the network."""

    def __init__(self, title: str, issuer: str, scope: str, **options: Any) -> None:
        self.title = title
        self.issuer = issuer
        shared = {"scope": scope, "code_challenge_method": "S256", "default_timeout": _TIMEOUT_S}
        self._client = _Client(FrameworkIntegration(title), title, client_kwargs=shared, **options)

    def address(self, callback: str, state: str, nonce: str, verifier: str) -> str:
        """Returns where to send the browser."""
        with self._refusing():
            made = self._client.create_authorization_url(callback, state=state, nonce=nonce, code_verifier=verifier)
            return str(made["url"])

    def identify(self, callback: str, code: str, nonce: str, verifier: str) -> Profile:
        """`code` is what the browser came back with."""
        with self._refusing():
            return self._profile(self._client.fetch_access_token(callback, code=code, code_verifier=verifier), nonce)

    @abstractmethod
    def _profile(self, token: dict[str, Any], nonce: str) -> Profile: ...

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        # The first is the network's. The last four come of an answer that lacks what the protocol promises.
        except (OSError, AuthlibBaseError, JoseError, LookupError, TypeError, ValueError, RuntimeError) as error:
            log.warning("Signing in through %s failed: %s: %s", self.issuer, type(error).__name__, error)
            raise Unavailable(
                "{provider} could not be reached, or its answer was not valid. The service's log has the cause.",
                provider=self.title,
            ) from error


class OpenIdConnect(Provider):
    def __init__(self, settings: Settings) -> None:
        assert settings.oidc_issuer and settings.oidc_client_secret
        super().__init__(
            settings.oidc_name,
            settings.oidc_issuer,
            "openid email profile",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{settings.oidc_issuer}/.well-known/openid-configuration",
        )

    def _profile(self, token: dict[str, Any], nonce: str) -> Profile:
        claims: dict[str, Any] = dict(self._client.parse_id_token(token, nonce) or {})
        if not claims:
            raise ValueError("The answer has no ID token.")
        if "email" not in claims and self._client.server_metadata.get("userinfo_endpoint"):
            claims = {**claims, **self._client.userinfo(token={**token, "userinfo": claims})}
        email = claims.get("email")
        return Profile(
            issuer=self.issuer,
            subject=claims["sub"],
            handle=claims.get("preferred_username") or claims.get("name") or email or claims["sub"],
            emails=[email] if email and claims.get("email_verified") in (True, "true") else [],
        )


class GitHub(Provider):
    def __init__(self, settings: Settings) -> None:
        assert settings.github_client_secret
        super().__init__(
            "GitHub",
            settings.github_url,
            "user:email",
            client_id=settings.github_client_id,
            client_secret=settings.github_client_secret.get_secret_value(),
            authorize_url=f"{settings.github_url}/login/oauth/authorize",
            access_token_url=f"{settings.github_url}/login/oauth/access_token",
            api_base_url=f"{settings.github_api}/",
            token_endpoint_auth_method="client_secret_post",
        )

    def _profile(self, token: dict[str, Any], nonce: str) -> Profile:
        """The subject is the account's number, since a login that is given up can be taken by someone else."""
        user = self._get("user", token)
        addresses = sorted(self._get("user/emails?per_page=100", token), key=lambda each: not each["primary"])
        emails = [each["email"] for each in addresses if each["verified"]]
        return Profile(issuer=self.issuer, subject=str(user["id"]), handle=user["login"], emails=emails)

    def _get(self, path: str, token: dict[str, Any]) -> Any:
        answer = self._client.get(path, token=token)
        answer.raise_for_status()
        return answer.json()


def configured(settings: Settings) -> dict[str, Provider]:
    """By the name that each has in the site's addresses."""
    found: dict[str, Provider] = {}
    if settings.oidc_issuer:
        found["oidc"] = OpenIdConnect(settings)
    if settings.github_client_id:
        found["github"] = GitHub(settings)
    return found
