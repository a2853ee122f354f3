"""The settings of the API and the worker, from `KERNELJUDGE_*` environment variables."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from kerneljudge_app.store.usage import Budgets


def _providers_address(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("must start with https://, since secrets are sent there")
    return url.rstrip("/")


ProviderUrl = Annotated[str, AfterValidator(_providers_address)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KERNELJUDGE_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    data: Path = Path("kerneljudge-data")
    database_url: str | None = None
    redis_url: str | None = None
    signup: Literal["open", "provider", "invitation", "closed"] = "invitation"
    lease_s: PositiveFloat = 30
    max_attempts: PositiveInt = 3
    confirmations: NonNegativeInt = 3
    rank_disturbed: bool = False
    poll_s: PositiveFloat | None = None
    uploads_per_minute: PositiveInt = 60
    max_waiting: PositiveInt = 20_000
    user_gpu_s_per_day: PositiveFloat | None = None
    total_gpu_s_per_day: PositiveFloat | None = None
    min_free_mib: NonNegativeInt = 1024
    public_url: str | None = None
    metrics_token: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"
    oidc_issuer: ProviderUrl | None = None
    oidc_name: str = "OpenID Connect"
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    github_client_id: str | None = None
    github_client_secret: SecretStr | None = None
    github_url: ProviderUrl = "https://github.com"
    github_api_url: ProviderUrl | None = None
    sign_in_domains: str = ""

    @field_validator("oidc_client_id", "oidc_client_secret", "github_client_secret")
    @classmethod
    def _comes_with_its_partner(cls, value: object, info: ValidationInfo) -> object:
        name = str(info.field_name)
        partner = "oidc_issuer" if name.startswith("oidc") else "github_client_id"
        if partner in info.data and (value is None) != (info.data[partner] is None):
            raise ValueError(f"must be set together with KERNELJUDGE_{partner.upper()}")
        return value

    @field_validator("database_url")
    @classmethod
    def _is_supported_database(cls, url: str | None) -> str | None:
        try:
            if url is None or make_url(url).get_backend_name() in ("postgresql", "postgres", "sqlite"):
                return url
        except (ArgumentError, ValueError):
            pass
        raise ValueError("must look like postgresql://user:password@host/database or sqlite:///path")

    @field_validator("public_url")
    @classmethod
    def _is_site_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w~-][\w.~-]*)*/?", url, re.ASCII):
            raise ValueError("must look like https://example.org or https://example.org/judge")
        return url and url.rstrip("/")

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("must look like redis://host:6379/0")
        return url

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data.resolve() / "kerneljudge.db"))
        url = make_url(self.database_url)
        return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgresql", "postgres") else url

    @property
    def domains(self) -> list[str]:
        """Of the addresses that may sign in through a provider. With none, any may."""
        return [each.removeprefix("@") for each in self.sign_in_domains.lower().replace(",", " ").split()]

    @property
    def github_api(self) -> str:
        is_public = self.github_url == "https://github.com"
        return self.github_api_url or ("https://api.github.com" if is_public else f"{self.github_url}/api/v3")

    @property
    def budgets(self) -> Budgets:
        return Budgets(self.user_gpu_s_per_day, self.total_gpu_s_per_day)

    @property
    def own_files(self) -> list[str]:
        """SQLite's are named one by one, since the data folder may be one that sandboxes need."""
        url = self.database
        endings = ("", "-wal", "-shm", "-journal") if url.get_backend_name() == "sqlite" else ()
        return [str(self.data), *(f"{url.database}{ending}" for ending in endings)]

    @property
    def poll_interval_s(self) -> float:
        """With Redis, polling only makes up for lost messages."""
        return self.poll_s or (5 if self.redis_url else 0.1)
