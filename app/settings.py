import os
import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, NonNegativeInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Origin = Annotated[str, Field(pattern=r"^https?://[a-z0-9.-]+(:[0-9]+)?$")]  # it goes into a header


def _split(given: str | list[str]) -> list[str]:
    return [one.rstrip("/") for one in given.lower().replace(",", " ").split()] if isinstance(given, str) else given


def _public_url(given: str) -> str:
    """Its path goes into pages and cookies as it is."""
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w~-][\w.~-]*)*/?", given, re.ASCII):
        raise ValueError("it must look like https://example.org or https://example.org/askwise")
    return given.rstrip("/")


def _issuer(given: str) -> str:
    if not re.fullmatch(r"https://\S+|http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/\S*)?", given):
        raise ValueError("it must begin with https://")
    return given


def count_cores() -> int:
    """Those that this process may use."""
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class Provider:
    """Of single sign-on, by OpenID Connect."""

    issuer: str
    client_id: str
    client_secret: SecretStr


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ASKWISE_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: str = "sqlite:///askwise.db"
    public_url: Annotated[str, AfterValidator(_public_url)] = "http://127.0.0.1:8000"
    embedding_model: str | None = None  # a folder, or a name on the Hugging Face hub
    media_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = []
    webhook_networks: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split)] = []
    token: SecretStr | None = None  # for the commands that call a server
    smtp_url: Annotated[str, Field(pattern=r"^smtps?://[^/]+/?$")] | None = None
    mail_from: str = "askwise@localhost"
    runs_jobs: bool = True  # or a server leaves them to workers
    rehearsal_processes: NonNegativeInt = count_cores()
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    metrics_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    @model_validator(mode="after")
    def _sign_on_is_whole(self) -> Self:
        if (self.oidc_issuer or self.oidc_client_id or self.oidc_client_secret) and not self.provider:
            raise ValueError(
                "Single sign-on needs ASKWISE_OIDC_ISSUER, ASKWISE_OIDC_CLIENT_ID and ASKWISE_OIDC_CLIENT_SECRET"
            )
        return self

    @property
    def provider(self) -> Provider | None:
        issuer, client, secret = self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret
        return Provider(issuer, client, secret) if issuer and client and secret else None
