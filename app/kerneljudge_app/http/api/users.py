"""Organizers' dealings with users. An organizer manages contestants, and an admin everyone else too."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Account, Link, Role, UserInfo
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import Limit, Offset, find_user
from kerneljudge_app.store import audit, credentials, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Conflict, Forbidden

MAX_USES = 10_000

router = APIRouter(tags=["users"], dependencies=[Depends(require_organizer)])

Name = Annotated[str, Body(embed=True)]


@router.get("/users")
def list_users(db: Db, search: str = "", limit: Limit = 100, offset: Offset = 0) -> list[UserInfo]:
    return [describe_user(user) for user in users.search(db, search, limit, offset)]


@router.post("/users", status_code=HTTPStatus.CREATED)
def add_user(db: Db, organizer: Organizer, user: Name, role: Annotated[Role, Body()] = Role.CONTESTANT) -> Link:
    """Returns the link by which they set a password."""
    _require_power_over(organizer, role)
    link = credentials.offer_reset(db, organizer, users.add_user(db, user, role))
    audit.commit(db, organizer, "add user", f"{user}, as {role}")
    return link


@router.post("/invitations", status_code=HTTPStatus.CREATED)
def invite(
    request: Request,
    db: Db,
    organizer: Organizer,
    role: Annotated[Role, Body()] = Role.CONTESTANT,
    uses: Annotated[int, Body(ge=1, le=MAX_USES)] = 1,
) -> Link:
    """A link by which that many can sign up."""
    _require_power_over(organizer, role)
    if request.app.state.settings.signup == "closed":
        raise Conflict("Sign-up is closed, so an invitation would not work. Add the user instead.")
    link = credentials.invite(db, organizer, role, uses)
    audit.commit(db, organizer, "invite", f"{uses}, as {role}")
    return link


@router.post("/resets", status_code=HTTPStatus.CREATED)
def reset_password(db: Db, organizer: Organizer, user: Name) -> Link:
    """A link by which the user sets a new password. The old one works until then."""
    found = _managed(db, organizer, user)
    link = credentials.offer_reset(db, organizer, found)
    audit.commit(db, organizer, "reset password", found.name)
    return link


@router.put("/rights")
def put_rights(db: Db, organizer: Organizer, user: Name, may_send_references: Annotated[bool, Body()]) -> Account:
    """Grants or withdraws the right to send references in a batch."""
    found = find_user(db, user)
    found.may_send_references = may_send_references
    audit.commit(db, organizer, "grant references" if may_send_references else "withdraw references", found.name)
    return Account.model_validate(found, from_attributes=True)


@router.put("/roles")
def put_role(db: Db, organizer: Organizer, user: Name, role: Annotated[Role, Body()]) -> UserInfo:
    found = _managed(db, organizer, user)
    _require_power_over(organizer, role)
    found.role = role
    credentials.withdraw_links(db, found)
    audit.commit(db, organizer, "change role", f"{found.name}, to {role}")
    return describe_user(found)


@router.put("/suspensions")
def put_suspension(db: Db, organizer: Organizer, user: Name, is_suspended: Annotated[bool, Body()]) -> UserInfo:
    """A suspended user cannot log in, and their tokens do not work. Their results stay."""
    found = _managed(db, organizer, user)
    found.is_suspended = is_suspended
    credentials.withdraw_links(db, found)
    audit.commit(db, organizer, "suspend" if is_suspended else "reinstate", found.name)
    return describe_user(found)


def _managed(db: Session, organizer: User, name: str) -> User:
    _require_power_over(organizer, (found := find_user(db, name)).role)
    if found.id == organizer.id:
        raise Conflict("You cannot do that to your own account.")  # so an admin always remains
    return found


def _require_power_over(organizer: User, role: Role) -> None:
    if role is not Role.CONTESTANT and organizer.role is not Role.ADMIN:
        raise Forbidden("Only an admin can manage organizers and admins.")


def describe_user(user: User) -> UserInfo:
    account = Account.model_validate(user, from_attributes=True).model_dump()
    return UserInfo(
        **account, has_password=bool(user.password_hash), is_suspended=user.is_suspended, created_at=user.created_at
    )
