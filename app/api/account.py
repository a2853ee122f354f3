from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Path, Query
from sqlalchemy.orm import Session

from app.access import Caller, Db, Organizer
from app.store import audit, users
from app.store.models import Token, User
from kerneljudge.contract.service import Account, Role, TokenInfo

_MAX_TOKENS = 100

router = APIRouter(tags=["account"])


@router.get("/me")
def get_account(caller: Caller) -> Account:
    """Whose token this is."""
    return Account.model_validate(caller, from_attributes=True)


@router.get("/tokens")
def list_tokens(
    db: Db, caller: Caller, user: Annotated[str | None, Query(description="For admins")] = None
) -> list[TokenInfo]:
    owner = _find_user(db, user) if user else caller
    _require_self_or_admin(caller, owner)
    return [_describe(token) for token in users.tokens(db, owner)]


@router.post("/tokens", status_code=HTTPStatus.CREATED)
def create_token(db: Db, caller: Caller) -> TokenInfo:
    """Another token of your own. It is shown only this once."""
    if len(users.tokens(db, caller)) >= _MAX_TOKENS:
        raise HTTPException(HTTPStatus.CONFLICT, f"You have {_MAX_TOKENS} tokens, which is the limit. Revoke one.")
    secret = users.issue_token(db, caller)
    db.commit()
    stored = next(each for each in reversed(users.tokens(db, caller)) if secret.endswith(each.ending))
    return _describe(stored).model_copy(update={"token": secret})


@router.delete("/tokens/{id}")
def revoke_token(db: Db, caller: Caller, id: Annotated[int, Path(ge=1, lt=2**31)]) -> TokenInfo:
    """Your own or, for an admin, anyone's."""
    if (token := db.get(Token, id)) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, f"There is no token {id}.")
    _require_self_or_admin(caller, token.user)
    described = _describe(token)
    db.delete(token)
    audit.record(db, caller, "revoke token", f"{id} of {described.user}")
    db.commit()
    return described


@router.put("/rights")
def put_rights(
    db: Db, organizer: Organizer, user: Annotated[str, Body()], may_send_references: Annotated[bool, Body()]
) -> Account:
    """Grants or withdraws the right to send references in a batch."""
    found = _find_user(db, user)
    found.may_send_references = may_send_references
    audit.record(db, organizer, "grant references" if may_send_references else "withdraw references", found.name)
    db.commit()
    return Account.model_validate(found, from_attributes=True)


def _find_user(db: Session, name: str) -> User:
    if user := users.find_user(db, name):
        return user
    raise HTTPException(HTTPStatus.NOT_FOUND, f"There is no user named {name[:100]!r}.")


def _require_self_or_admin(caller: User, owner: User) -> None:
    if caller.id != owner.id and caller.role is not Role.ADMIN:
        raise HTTPException(HTTPStatus.FORBIDDEN, "Another user's tokens are for admins.")


def _describe(token: Token) -> TokenInfo:
    return TokenInfo(id=token.id, user=token.user.name, ending=token.ending, created_at=token.created_at)
