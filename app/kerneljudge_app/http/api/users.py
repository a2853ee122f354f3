"""Organizers' dealings with users. An organizer manages contestants, and an admin everyone else too."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Request

from kerneljudge.contract.service import Account, Invitation, Link, Role, UserInfo
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, Limit, Offset
from kerneljudge_app.services import users

router = APIRouter(tags=["users"])

Name = Annotated[str, Body(embed=True)]


@router.get("/users")
def list_users(
    db: Db, organizer: Organizer, search: str = "", limit: Limit = 100, offset: Offset = 0
) -> list[UserInfo]:
    return users.search(db, organizer, search, limit, offset)


@router.post("/users", status_code=HTTPStatus.CREATED)
def add_user(db: Db, organizer: Organizer, user: Name, role: Annotated[Role, Body()] = Role.CONTESTANT) -> Link:
    """Returns the link by which they set a password."""
    return users.add(db, organizer, user, role)


@router.post("/invitations", status_code=HTTPStatus.CREATED)
def invite(
    request: Request,
    db: Db,
    organizer: Organizer,
    role: Annotated[Role, Body()] = Role.CONTESTANT,
    uses: Annotated[int, Body(ge=1, le=users.MAX_USES)] = 1,
) -> Link:
    """A link by which that many can sign up."""
    return users.invite(db, organizer, request.app.state.settings, role, uses)


@router.get("/invitations")
def list_invitations(db: Db, organizer: Organizer) -> list[Invitation]:
    """Those that still work, newest first."""
    return users.invitations(db, organizer)


@router.delete("/invitations/{id}")
def withdraw_invitation(db: Db, organizer: Organizer, id: Id) -> Invitation:
    """Those who have signed up by it stay."""
    return users.withdraw_invitation(db, organizer, id)


@router.post("/resets", status_code=HTTPStatus.CREATED)
def reset_password(db: Db, organizer: Organizer, user: Name) -> Link:
    """A link by which the user sets a new password. The old one works until then."""
    return users.offer_reset(db, organizer, user)


@router.put("/rights")
def put_rights(db: Db, organizer: Organizer, user: Name, may_send_references: Annotated[bool, Body()]) -> Account:
    """Grants or withdraws the right to send references in a batch."""
    return users.set_rights(db, organizer, user, may_send_references=may_send_references)


@router.put("/roles")
def put_role(
    db: Db,
    organizer: Organizer,
    user: Name,
    role: Annotated[Role, Body()],
    was: Annotated[Role | None, Body(description="The change is refused unless they still have this role")] = None,
) -> UserInfo:
    """Withdraws the invitations and password links that could not be made with the new role."""
    return users.set_role(db, organizer, user, role, was)


@router.put("/suspensions")
def put_suspension(db: Db, organizer: Organizer, user: Name, is_suspended: Annotated[bool, Body()]) -> UserInfo:
    """A suspended user cannot log in, and their tokens and links do not work. Their queue is cleared. Results stay."""
    return users.set_suspension(db, organizer, user, is_suspended=is_suspended)


@router.post("/cancellations")
def clear_queue(db: Db, organizer: Organizer, user: Name) -> UserInfo:
    """Cancels all of a user's waiting and running submissions, those of batches too."""
    return users.clear_queue(db, organizer, user)
