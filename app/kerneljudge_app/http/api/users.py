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
    """For organizers. Lists the users whose name contains `search`."""
    return users.search(db, organizer, search, limit, offset)


@router.post("/users", status_code=HTTPStatus.CREATED)
def add_user(db: Db, organizer: Organizer, user: Name, role: Annotated[Role, Body()] = Role.CONTESTANT) -> Link:
    """For organizers. Adds a user, and returns the link by which they set a password."""
    return users.add(db, organizer, user, role)


@router.post("/invitations", status_code=HTTPStatus.CREATED)
def invite(
    request: Request,
    db: Db,
    organizer: Organizer,
    role: Annotated[Role, Body()] = Role.CONTESTANT,
    uses: Annotated[int, Body(ge=1, le=users.MAX_USES)] = 1,
) -> Link:
    """For organizers. Returns a link by which `uses` people can sign up with this `role`."""
    return users.invite(db, organizer, request.app.state.settings, role, uses)


@router.get("/invitations")
def list_invitations(db: Db, organizer: Organizer) -> list[Invitation]:
    """For organizers. Lists the invitations that still work, newest first."""
    return users.invitations(db, organizer)


@router.delete("/invitations/{id}")
def withdraw_invitation(db: Db, organizer: Organizer, id: Id) -> Invitation:
    """For organizers. Withdraws an invitation. Accounts that were made with it stay."""
    return users.withdraw_invitation(db, organizer, id)


@router.post("/resets", status_code=HTTPStatus.CREATED)
def reset_password(db: Db, organizer: Organizer, user: Name) -> Link:
    """For organizers. Returns a link by which the user sets a new password. The old one works until then."""
    return users.offer_reset(db, organizer, user)


@router.put("/rights")
def put_rights(db: Db, organizer: Organizer, user: Name, may_send_references: Annotated[bool, Body()]) -> Account:
    """For organizers. Grants or withdraws a user's right to send references in a batch."""
    return users.set_rights(db, organizer, user, may_send_references=may_send_references)


@router.put("/roles")
def put_role(
    db: Db,
    organizer: Organizer,
    user: Name,
    role: Annotated[Role, Body()],
    was: Annotated[Role | None, Body(description="The change is refused unless they still have this role")] = None,
) -> UserInfo:
    """For organizers. Changes a user's role, which only an admin may do.

    It withdraws the invitations and password links that could not have been made with the new role.
    """
    return users.set_role(db, organizer, user, role, was)


@router.put("/suspensions")
def put_suspension(db: Db, organizer: Organizer, user: Name, is_suspended: Annotated[bool, Body()]) -> UserInfo:
    """For organizers. Suspends a user, or ends their suspension.

    A suspended user cannot log in, and their tokens and links do not work. Their waiting and running submissions are
    cancelled. Their results stay.
    """
    return users.set_suspension(db, organizer, user, is_suspended=is_suspended)


@router.post("/cancellations")
def clear_queue(db: Db, organizer: Organizer, user: Name) -> UserInfo:
    """For organizers. Cancels all of a user's waiting and running submissions, including those of batches.

    The answer's `cancelled` says how many there were.
    """
    return users.clear_queue(db, organizer, user)
