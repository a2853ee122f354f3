"""Signing in through an outside provider, after the provider has said who someone is.

An identity that is new is held for its browser. A visitor then makes a new account with it, and a user who is logged in
may connect it to theirs. Nothing else ever joins an identity to an account.
"""

from typing import TypeVar

from sqlalchemy.orm import Session

from kerneljudge.contract.phrases import COMMA, Joined
from kerneljudge.contract.service import Role
from kerneljudge_app.services import auth
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import audit, credentials, identities, rosters
from kerneljudge_app.store.identities import Profile
from kerneljudge_app.store.models import Identity, User
from kerneljudge_app.store.refusals import Conflict, Forbidden

T = TypeVar("T")


def arrive(
    db: Session, settings: Settings, viewer: User | None, cookie: str, profile: Profile, grant: auth.Grant[T]
) -> T | None:
    """Logs in the user who owns this identity.

    If nobody owns it, keeps it as pending for the browser with this cookie, and returns None.
    """
    profile = _within_domains(settings, profile)
    if (user := identities.owner_of(db, profile)) is None:
        identities.hold(db, cookie, profile)
        db.commit()
        return None
    if viewer and viewer.id != user.id:
        raise Conflict("That outside account signs in to another account here. To use that one, log out first.")
    auth.refuse_if_suspended(user)
    if not (credentials.hold_password(db, user) and identities.renew(db, user, profile)):
        raise Conflict("The account has just changed. Sign in again.")
    rosters.claim(db, user, profile.emails)
    return auth.commit_with(db, user, grant)


def held(db: Session, cookie: str, seen: str | None = None) -> Profile:
    """Returns this browser's pending identity. If `seen` is given, it must be that identity's subject."""
    profile = identities.held(db, cookie)
    if profile is None or (seen is not None and seen != profile.subject):
        raise Forbidden("That sign-in has expired, or was replaced by another. Sign in again.")
    return profile


def role_offered(db: Session, settings: Settings, profile: Profile, code: str) -> Role:
    """Returns the role that signing up gives. Where sign-up is by invitation, a place on a roster counts as one."""
    is_listed = settings.signup == "invitation" and rosters.expects(db, profile.emails)
    if not code and (settings.signup == "provider" or is_listed):
        return Role.CONTESTANT
    return auth.role_offered(db, settings, code)


def sign_up(
    db: Session, settings: Settings, address: str, cookie: str, seen: str, name: str, code: str, grant: auth.Grant[T]
) -> T:
    profile = held(db, cookie, seen)
    role = role_offered(db, settings, profile, code)
    auth.admit_sign_up(db, address)
    user = auth.add_invited(db, name, role, code)
    _connect(db, user, cookie, profile)
    return auth.commit_with(db, user, grant)


def connect(db: Session, actor: User, address: str, cookie: str, seen: str, password: str) -> None:
    """Connects the pending identity to the actor's account.

    A user who has a password must give it, or anyone at a browser that was left open could add a way in.
    """
    profile = held(db, cookie, seen)
    user = db.get_one(User, actor.id)
    auth.confirm_password(db, user, address, password)
    _connect(db, user, cookie, profile)
    audit.commit(db, user, "connect identity", f"{user.name}, at {profile.issuer}")


def listed(db: Session, actor: User) -> list[Identity]:
    return list(identities.of_user(db, actor))


def disconnect(db: Session, actor: User, issuer: str, subject: str, usable_issuers: list[str]) -> None:
    """Disconnects an identity, unless it is the actor's last way to log in.

    `usable_issuers` are the issuers of the providers that are configured now.
    """
    if not credentials.hold_password(db, actor):
        raise Conflict("The account has just changed. Sign in again.")
    own = {(each.issuer, each.subject): each for each in identities.of_user(db, actor)}
    if (identity := own.pop((issuer, subject), None)) is None:
        raise Conflict("That outside account has been disconnected already.")
    if not actor.password_hash and not any(each.issuer in usable_issuers for each in own.values()):
        raise Conflict("That is your only way to log in. Set a password first.")
    db.delete(identity)
    audit.commit(db, actor, "disconnect identity", f"{actor.name}, at {issuer}")


def suggested_name(profile: Profile) -> str:
    """Suggests a user name. Names are public, so an email address loses its domain."""
    return profile.handle.partition("@")[0][:64]


def _connect(db: Session, user: User, cookie: str, profile: Profile) -> None:
    identities.connect(db, user, profile)
    identities.release(db, cookie)
    rosters.claim(db, user, profile.emails)


def _within_domains(settings: Settings, profile: Profile) -> Profile:
    """Returns the profile with only its addresses in the allowed domains, and refuses one that has none."""
    if not settings.domains:
        return profile
    emails = [each for each in profile.emails if each.rpartition("@")[2] in settings.domains]
    if not emails:
        raise Forbidden(
            "Signing in needs an address at {domains} that the provider has verified.",
            domains=Joined(settings.domains, COMMA),
        )
    return profile.model_copy(update={"emails": emails})
