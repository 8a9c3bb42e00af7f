"""Talking to an OpenID Connect provider, by the code flow with PKCE."""

import hmac
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from cachetools.func import ttl_cache
from joserfc.errors import JoseError

from app.errors import NotSignedIn, Unavailable
from app.services.sign_on import Identity
from app.settings import Provider

PATIENCE_SECONDS, KEYS_KEPT_SECONDS = 10, 3600

log = logging.getLogger(__name__)


class _Client(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    client_cls = OAuth2Client


def begin(provider: Provider, way_back: str, secret: str) -> str:
    """Where to send the browser. It keeps the `secret`, so any server can finish what another began."""
    derived = {name: _derive(secret, name) for name in ("state", "nonce", "code_verifier")}
    with _calling():
        return str(_open(provider).create_authorization_url(way_back, **derived)["url"])


def is_begun_with(secret: str, state: str) -> bool:
    return hmac.compare_digest(state.encode(), _derive(secret, "state").encode())


def finish(provider: Provider, way_back: str, secret: str, code: str) -> Identity:
    """Authlib checks the token's signature, issuer, audience, age and nonce."""
    with _calling():
        client = _open(provider)
        token = client.fetch_access_token(way_back, code=code, code_verifier=_derive(secret, "code_verifier"))
        if not (claims := client.parse_id_token(token, _derive(secret, "nonce"))) or not claims["sub"]:
            raise NotSignedIn("The provider did not say who you are.")
        key = f"{provider.issuer} {claims['sub']}"
        if "email" not in claims and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token={**token, "userinfo": claims})
    return Identity(key, claims.get("email") if claims.get("email_verified") in (True, "true") else None)


@ttl_cache(1, KEYS_KEPT_SECONDS)
def _open(provider: Provider) -> _Client:
    return _Client(
        FrameworkIntegration("provider"),
        client_id=provider.client_id,
        client_secret=provider.client_secret.get_secret_value(),
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "timeout": PATIENCE_SECONDS},
    )


def _derive(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


@contextmanager
def _calling() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        log.warning("Single sign-on was refused: %s", error.error)
        raise NotSignedIn(f"Single sign-on failed: {error.description or error.error}") from error
    except (httpx2.HTTPError, ValueError) as error:
        log.warning("The provider of single sign-on gave no usable reply", exc_info=True)
        raise Unavailable("The provider of single sign-on gave no usable reply. Try again later.") from error
