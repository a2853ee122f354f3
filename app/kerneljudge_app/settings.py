"""The settings of the API and the worker, from `KERNELJUDGE_*` environment variables.

Each field's description is Markdown, and becomes its row in docs/settings.md.
"""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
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

    data: Path = Field(
        default=Path("kerneljudge-data"),
        description="The folder of the SQLite database, if `KERNELJUDGE_DATABASE_URL` is not set. `--data` takes its "
        "place.",
    )
    database_url: str | None = Field(
        default=None,
        description="`postgresql://user:password@host/database` or `sqlite:///path`. Without it, the database is "
        "SQLite in the data folder.",
    )
    redis_url: str | None = Field(
        default=None,
        description="The Redis server that Celery uses as its broker, such as `redis://host:6379/0`. With `rediss://` "
        "its certificate is checked, and `?ssl_ca_certs=FILE` names a private authority.",
    )
    signup: Literal["open", "provider", "invitation", "closed"] = Field(
        default="invitation",
        description="[Who may make an account](sign-in.md#who-gets-an-account): `open`, `provider`, `invitation` or "
        "`closed`. With `closed`, invitations do not work either.",
    )
    lease_s: PositiveFloat = Field(
        default=30, description="Seconds after a worker's last heartbeat until its jobs go back to the queue."
    )
    max_attempts: PositiveInt = Field(
        default=3,
        description="How many times a job is tried, when the judge itself fails, before it ends in `judge_error`.",
    )
    confirmations: NonNegativeInt = Field(
        default=3,
        description="How many further judgements [confirm a time](service.md#confirmed-times). With 0, times are "
        "ranked as first measured. Workers read it, so give them all the same value.",
    )
    rank_disturbed: bool = Field(
        default=False,
        description="Set it to `1` to rank [disturbed times](service.md#disturbed-times), with a warning in the "
        "result. It is for a machine that is never quiet, and `demo` sets it. Workers read it.",
    )
    poll_s: PositiveFloat | None = Field(
        default=None,
        description="Seconds between a free worker's looks at the queue. Without it, 5 with Redis and otherwise 0.1.",
    )
    uploads_per_minute: PositiveInt = Field(
        default=60, description="How many uploads one user may send in a minute. Batches are not counted."
    )
    max_waiting: PositiveInt = Field(
        default=20_000,
        description="How many waiting jobs one user may have. A batch's last request can exceed it by 199.",
    )
    user_gpu_s_per_day: PositiveFloat | None = Field(
        default=None, description="Each user's daily [budget](service.md#budgets), in seconds on a device."
    )
    total_gpu_s_per_day: PositiveFloat | None = Field(
        default=None,
        description="The daily [budget](service.md#budgets) of all users together, in seconds on a device.",
    )
    min_free_mib: NonNegativeInt = Field(
        default=1024, description="A worker takes no job while its temporary or cache folder has fewer MiB free."
    )
    public_url: str | None = Field(
        default=None,
        description="The address that users open, when the service is [behind a proxy](hosts.md#behind-a-proxy). It "
        "may have a sub-path. Without it, links use each request's own address.",
    )
    metrics_token: SecretStr | None = Field(
        default=None,
        description="A secret of your choice. Sent as a bearer token, it can read `/metrics` and nothing else.",
    )
    log_format: Literal["text", "json"] = Field(default="text", description="`text`, or `json` for one object a line.")
    oidc_issuer: ProviderUrl | None = Field(
        default=None,
        description="The OpenID Connect provider's address, which has `/.well-known/openid-configuration` under it.",
    )
    oidc_name: str = Field(default="OpenID Connect", description="The name on the provider's button.")
    oidc_client_id: str | None = Field(
        default=None, description="The id of the client that you registered with the provider."
    )
    oidc_client_secret: SecretStr | None = Field(
        default=None, description="That client's secret. It is sent by HTTP Basic authentication."
    )
    github_client_id: str | None = Field(
        default=None,
        description="The id of a GitHub OAuth app. The service asks to read the user's email addresses, and keeps no "
        "token.",
    )
    github_client_secret: SecretStr | None = Field(default=None, description="That app's secret.")
    github_url: ProviderUrl = Field(
        default="https://github.com", description="GitHub's address, or that of a GitHub Enterprise Server."
    )
    github_api_url: ProviderUrl | None = Field(
        default=None,
        description="The address of GitHub's API. Without it, `https://api.github.com`, or `/api/v3` under an "
        "Enterprise Server.",
    )
    sign_in_domains: str = Field(
        default="",
        description="Domains, separated by commas. If there are any, each sign-in through a provider needs a verified "
        "email address at one of them. List each subdomain.",
    )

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
        """The domains whose email addresses may sign in through a provider. If it is empty, any address may."""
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
        """The paths to hide from sandboxes. SQLite's files are named too, as sandboxes may need their folder."""
        url = self.database
        endings = ("", "-wal", "-shm", "-journal") if url.get_backend_name() == "sqlite" else ()
        return [str(self.data), *(f"{url.database}{ending}" for ending in endings)]

    @property
    def poll_interval_s(self) -> float:
        """With Redis, polling only makes up for lost messages."""
        return self.poll_s or (5 if self.redis_url else 0.1)
