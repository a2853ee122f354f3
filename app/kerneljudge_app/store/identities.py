"""Accounts at outside providers, and the users whom they sign in.

An identity is known by its issuer and subject alone. A name or an address that it shares with a user proves nothing.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract.base import Frozen, Text
from kerneljudge_app.store import users
from kerneljudge_app.store.models import Identity, PendingIdentity, User, now
from kerneljudge_app.store.refusals import Conflict

PENDING_LIFE = timedelta(minutes=15)


class Profile(Frozen):
    """What a provider has said about the person who signed in."""

    issuer: str
    subject: Annotated[str, Field(pattern=r"^[^\x00]{1,255}$")]
    handle: Annotated[Text, AfterValidator(lambda text: text[:200])]
    # Only the addresses that the provider has verified, with the main one first.
    emails: list[Annotated[Text, AfterValidator(str.lower)]]


def owner_of(session: Session, profile: Profile) -> User | None:
    return session.scalar(select(User).join(Identity).filter_by(issuer=profile.issuer, subject=profile.subject))


def of_user(session: Session, user: User) -> Sequence[Identity]:
    return session.scalars(select(Identity).filter_by(user_id=user.id).order_by(Identity.id)).all()


def connect(session: Session, user: User, profile: Profile) -> None:
    known = {"issuer": profile.issuer, "subject": profile.subject, **_details(profile)}
    session.add(Identity(user_id=user.id, by_password=user.password_hash is not None, **known))
    try:
        session.flush()
    except IntegrityError as error:
        raise Conflict("That outside account already signs in to an account here.") from error


def renew(session: Session, user: User, profile: Profile) -> bool:
    """Stores what the provider now says. Returns False if the identity is no longer this user's."""
    its_row = update(Identity).filter_by(issuer=profile.issuer, subject=profile.subject, user_id=user.id)
    return session.scalar(its_row.values(_details(profile)).returning(Identity.id)) is not None


def hold(session: Session, cookie: str, profile: Profile) -> None:
    """Keeps an identity that no user has yet, for the browser that has proved it."""
    is_replaced = PendingIdentity.digest == users.digest(cookie)
    session.execute(delete(PendingIdentity).where(is_replaced | (PendingIdentity.created_at < now() - PENDING_LIFE)))
    session.add(PendingIdentity(digest=users.digest(cookie), profile=profile.model_dump()))


def held(session: Session, cookie: str) -> Profile | None:
    is_live = (PendingIdentity.digest == users.digest(cookie)) & (PendingIdentity.created_at > now() - PENDING_LIFE)
    stored = session.scalar(select(PendingIdentity.profile).where(is_live))
    return Profile.model_validate(stored) if stored else None


def release(session: Session, cookie: str) -> None:
    session.execute(delete(PendingIdentity).filter_by(digest=users.digest(cookie)))


def _details(profile: Profile) -> dict[str, object]:
    return {"handle": profile.handle, "email": next(iter(profile.emails), None)}
