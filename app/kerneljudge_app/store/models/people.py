"""Users, their credentials, their usage and the audit log."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contract.service import Role
from kerneljudge_app.store.models.base import Base


class User(Base):
    __tablename__ = "users"

    name: Mapped[str]
    # It keeps two names from differing only in case or in Unicode form.
    folded_name: Mapped[str] = mapped_column(unique=True)
    # It keeps two names from looking alike. Where an older database has two such names, the later one has null here.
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
    by_password: Mapped[bool]  # Whether its user had a password when they made it. Changing that password revokes it.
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
    issuer: Mapped[str]  # The provider's address. It keeps the subjects of different providers apart.
    subject: Mapped[str]
    handle: Mapped[str]  # The account's name at the provider, which is shown to its user.
    email: Mapped[str | None] = mapped_column(index=True)  # An address that the provider has verified, in lower case.
    # Whether its user had a password when they connected it. Changing that password disconnects it.
    by_password: Mapped[bool]

    user: Mapped[User] = relationship()


class PendingIdentity(Base):
    """An identity that a browser has just proved, kept until it gets a new account or is connected to an
    existing one.
    """

    __tablename__ = "pending_identities"

    digest: Mapped[str] = mapped_column(unique=True)  # The digest of the browser's cookie.
    profile: Mapped[dict[str, Any]]


class CliLogin(Base):
    """A command line's request for a token, which a user approves in a browser."""

    __tablename__ = "cli_logins"

    digest: Mapped[str] = mapped_column(unique=True)  # The digest of the secret that collects the token.
    code: Mapped[str] = mapped_column(unique=True)  # The code that the user types on the site.
    label: Mapped[str]
    # The user who approved the request, or null until then.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))


class OneTimeLink(Base):
    """A secret link that either sets the password of `user`, or lets people sign up with `role`."""

    __tablename__ = "passes"

    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    role: Mapped[Role | None]
    # It is null for a link that was made on the host.
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    uses_left: Mapped[int]
    expires_at: Mapped[datetime]

    user: Mapped[User | None] = relationship(foreign_keys=user_id)
    author: Mapped[User | None] = relationship(foreign_keys=author_id)


class Attempt(Base):
    """An attempt to log in or to sign up, kept for as long as it counts towards a limit."""

    __tablename__ = "attempts"
    __table_args__ = (Index(None, "subject", "created_at"),)

    subject: Mapped[str]


class SentForm(Base):
    """A form that has been acted on, or is being acted on now."""

    __tablename__ = "sent_forms"
    __table_args__ = (Index(None, "created_at"),)

    digest: Mapped[str] = mapped_column(unique=True)
    answer: Mapped[str | None]


class Usage(Base):
    __tablename__ = "usage"
    __table_args__ = (UniqueConstraint("user_id", "day"),)

    user_id: Mapped[int]  # The id 0 stands for all users together.
    day: Mapped[int]  # It is counted from 1970, in UTC.
    device_s: Mapped[float]


class Audit(Base):
    __tablename__ = "audit"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]
    subject: Mapped[str]

    user: Mapped[User | None] = relationship()
