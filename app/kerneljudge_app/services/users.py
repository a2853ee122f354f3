"""The use cases that manage users. An organizer manages contestants, and an admin manages everyone."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import Account, Invitation, Link, Role, State, UserInfo
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import audit, credentials, queue, users
from kerneljudge_app.store.models import IS_FIRST_JOB, Job, OneTimeLink, User
from kerneljudge_app.store.refusals import Conflict, Forbidden, NotFound

MAX_USES = 10_000
_IS_UNJUDGED_UPLOAD = IS_FIRST_JOB & Job.submission_id.is_not(None) & Job.state.in_([State.QUEUED, State.RUNNING])


def find(db: Session, name: str) -> User:
    if user := users.find_user(db, name):
        return user
    raise NotFound("There is no user named {name!r}.", name=name[:100])


def search(db: Session, actor: User, part: str, limit: int, offset: int) -> list[UserInfo]:
    require_organizer(actor)
    return [describe(user) for user in users.search(db, part, limit, offset)]


def describe(user: User) -> UserInfo:
    account = Account.model_validate(user, from_attributes=True)
    return UserInfo(
        **dict(account),
        has_password=bool(user.password_hash),
        is_suspended=user.is_suspended,
        created_at=user.created_at,
    )


def add(db: Session, actor: User, name: str, role: Role) -> Link:
    """Adds a user, and returns the link by which they set their password."""
    _require_power_over(actor, role)
    user = users.add_user(db, name, role)
    link = credentials.offer_reset(db, actor, user)
    audit.commit(db, actor, "add user", f"{user.name}, as {role}")
    return link


def invite(db: Session, actor: User, settings: Settings, role: Role, uses: int) -> Link:
    _require_power_over(actor, role)
    if settings.signup == "closed":
        raise Conflict("Sign-up is closed, so an invitation would not work. Add the user instead.")
    link = credentials.invite(db, actor, role, uses)
    audit.commit(db, actor, "invite", f"{uses}, as {role}")
    return link


def invitations(db: Session, actor: User) -> list[Invitation]:
    require_organizer(actor)
    return [_describe_invitation(link) for link in credentials.invitations(db)]


def withdraw_invitation(db: Session, actor: User, invitation_id: int) -> Invitation:
    require_organizer(actor)
    link = db.get(OneTimeLink, invitation_id)
    if link is None or link.role is None or link.author is None:
        raise NotFound("There is no invitation {invitation_id}.", invitation_id=invitation_id)
    _require_power_over(actor, link.role)
    if not link.uses_left:
        raise Conflict("That invitation has already been used up or withdrawn.")
    link.uses_left = 0
    audit.commit(db, actor, "withdraw invitation", f"{link.id}, by {link.author.name}, as {link.role}")
    return _describe_invitation(link)


def offer_reset(db: Session, actor: User, name: str) -> Link:
    user = _managed(db, actor, name)
    link = credentials.offer_reset(db, actor, user)
    audit.commit(db, actor, "reset password", user.name)
    return link


def set_rights(db: Session, actor: User, name: str, *, may_send_references: bool) -> Account:
    require_organizer(actor)
    user = find(db, name)
    if user.may_send_references != may_send_references:
        user.may_send_references = may_send_references
        audit.commit(db, actor, "grant references" if may_send_references else "withdraw references", user.name)
    return Account.model_validate(user, from_attributes=True)


def set_role(db: Session, actor: User, name: str, role: Role, was: Role | None = None) -> UserInfo:
    """Changes a user's role. If `was` is given, refuses when that is no longer the user's role."""
    user = _managed(db, actor, name)
    _require_power_over(actor, role)
    old = user.role
    if old is role:
        return describe(user)
    if was and was is not old:
        raise Conflict(
            "{user}'s role has been changed to {old} since you looked. Nothing was changed now.",
            user=user.name,
            old=old,
        )
    user.role = role
    return _commit_change(db, actor, user, Phrase("change role"), f"{user.name}, from {old} to {role}")


def set_suspension(db: Session, actor: User, name: str, *, is_suspended: bool) -> UserInfo:
    user = _managed(db, actor, name)
    if user.is_suspended == is_suspended:
        return describe(user)
    user.is_suspended = is_suspended
    cancelled = queue.cancel(db, _is_in_queue_of(user)) if is_suspended else 0
    return _commit_change(db, actor, user, "suspend" if is_suspended else "reinstate", user.name, cancelled)


def clear_queue(db: Session, actor: User, name: str) -> UserInfo:
    """Cancels the user's waiting and running submissions, including the items of their batches."""
    require_organizer(actor)
    user = find(db, name)
    if user.id != actor.id:
        _require_power_over(actor, user.role)
    if cancelled := queue.cancel(db, _is_in_queue_of(user)):
        audit.commit(db, actor, "clear queue", f"{user.name}; submissions cancelled: {cancelled}")
    return describe(user).model_copy(update={"cancelled": cancelled})


def queue_length(db: Session, user: User) -> int:
    return db.scalar(select(func.count()).where(Job.user_id == user.id, _IS_UNJUDGED_UPLOAD)) or 0


def _is_in_queue_of(user: User) -> ColumnElement[bool]:
    """Selects every job of the user's unjudged submissions, including those that an open rejudge has queued."""
    unjudged = select(Job.submission_id).where(Job.user_id == user.id, _IS_UNJUDGED_UPLOAD)
    return Job.submission_id.in_(unjudged.correlate(None))


def _commit_change(db: Session, actor: User, user: User, action: str, subject: str, cancelled: int = 0) -> UserInfo:
    """Commits a change to a user, and withdraws each link that its author would no longer be allowed to make."""
    void = [link for link in credentials.links_of(db, user) if not _could_be_made(link)]
    for link in void:
        link.uses_left = 0
    counts = {"submissions cancelled": cancelled, "links withdrawn": len(void)}
    audit.commit(db, actor, action, "; ".join([subject, *(f"{what}: {n}" for what, n in counts.items() if n)]))
    return describe(user).model_copy(update={"cancelled": cancelled, "links_withdrawn": len(void)})


def _could_be_made(link: OneTimeLink) -> bool:
    if link.user and link.user.is_suspended:
        return False
    role = link.user.role if link.user else link.role
    return link.author is None or (not link.author.is_suspended and _has_power_over(link.author, role))


def _describe_invitation(link: OneTimeLink) -> Invitation:
    assert link.author and link.role
    return Invitation(
        id=link.id,
        author=link.author.name,
        role=link.role,
        uses_left=link.uses_left,
        created_at=link.created_at,
        expires_at=link.expires_at,
    )


def _managed(db: Session, actor: User, name: str) -> User:
    require_organizer(actor)
    user = find(db, name)
    _require_power_over(actor, user.role)
    if user.id == actor.id:
        raise Conflict("You cannot do that to your own account.")  # This ensures that an admin always remains.
    return user


def _has_power_over(actor: User, role: Role | None) -> bool:
    return actor.role is Role.ADMIN or (actor.organizes and role is Role.CONTESTANT)


def _require_power_over(actor: User, role: Role) -> None:
    require_organizer(actor)
    if not _has_power_over(actor, role):
        raise Forbidden("Only an admin can manage organizers and admins.")
