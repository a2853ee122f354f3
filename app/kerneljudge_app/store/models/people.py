"""Users, the ways in which they are known, and what they have done."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contract.service import Role
from kerneljudge_app.store.models.base import Base


class User(Base):
    __tablename__ = "users"

    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)  # so that two names cannot differ only in case or form
    # So that two names cannot look alike. It is null for the later of two that were made before this was checked.
    skeleton: Mapped[str | None] = mapped_column(index=True, unique=True)
    role: Mapped[Role]
    may_send_references: Mapped[bool] = mapped_column(default=False)
    password_hash: Mapped[str | None]
    is_suspended: Mapped[bool] = mapped_column(default=False)

    @property
    def organizes(self) -> bool:
        return self.role != Role.CONTESTANT


class Token(Base):
    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    ending: Mapped[str]
    label: Mapped[str]
    by_password: Mapped[bool]  # Its user made it while they had a password, and it ends with that password.
    last_used_at: Mapped[datetime | None]

    user: Mapped[User] = relationship()


class Login(Base):
    """A browser's session."""

    __tablename__ = "logins"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)


class Identity(Base):
    """An account at an outside provider, by which a user signs in."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    issuer: Mapped[str]  # the provider's address, so that another provider's subjects are never taken for these
    subject: Mapped[str]
    handle: Mapped[str]  # how the provider names it, to be shown to its user
    email: Mapped[str | None] = mapped_column(index=True)  # verified by the provider, and in lower case
    by_password: Mapped[bool]  # It was connected with a password, and ends with that password.

    user: Mapped[User] = relationship()


class PendingIdentity(Base):
    """One that a browser has just proved, until it is given a new account or is connected to an old one."""

    __tablename__ = "pending_identities"

    digest: Mapped[str] = mapped_column(unique=True)  # of the browser's cookie
    profile: Mapped[dict[str, Any]]


class CliLogin(Base):
    """A command line's request for a token, which a user approves in a browser."""

    __tablename__ = "cli_logins"

    digest: Mapped[str] = mapped_column(unique=True)  # of the secret that collects the token
    code: Mapped[str] = mapped_column(unique=True)  # that the user types
    label: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))  # who has approved it


class OneTimeLink(Base):
    """The secret of a link: to set one user's password, or to sign up with a role."""

    __tablename__ = "passes"

    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    role: Mapped[Role | None]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # null if it was made on the host
    uses_left: Mapped[int]
    expires_at: Mapped[datetime]

    user: Mapped[User | None] = relationship(foreign_keys=user_id)
    author: Mapped[User | None] = relationship(foreign_keys=author_id)


class Attempt(Base):
    """At logging in or signing up, kept for as long as it counts towards a limit."""

    __tablename__ = "attempts"
    __table_args__ = (Index(None, "subject", "created_at"),)

    subject: Mapped[str]


class SentForm(Base):
    """A form that was acted on, or is being."""

    __tablename__ = "sent_forms"
    __table_args__ = (Index(None, "created_at"),)

    digest: Mapped[str] = mapped_column(unique=True)
    answer: Mapped[str | None]


class Usage(Base):
    __tablename__ = "usage"
    __table_args__ = (UniqueConstraint("user_id", "day"),)

    user_id: Mapped[int]  # 0 for all users together
    day: Mapped[int]  # since 1970, in UTC
    device_s: Mapped[float]


class Audit(Base):
    __tablename__ = "audit"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]
    subject: Mapped[str]

    user: Mapped[User | None] = relationship()
