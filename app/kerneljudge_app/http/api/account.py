from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request

from kerneljudge.contract.service import Account, Role, TokenInfo
from kerneljudge_app.http.dependencies import Caller, Db
from kerneljudge_app.http.lookup import Id, find_row, find_user
from kerneljudge_app.services import auth
from kerneljudge_app.store import audit, users
from kerneljudge_app.store.models import Token, User
from kerneljudge_app.store.refusals import Conflict, Forbidden

_MAX_TOKENS = 100

router = APIRouter(tags=["account"])

Word = Annotated[str, Body(max_length=2000)]


@router.post("/signup", status_code=HTTPStatus.CREATED)
def sign_up(request: Request, db: Db, name: Word, password: Word, code: Word = "") -> TokenInfo:
    """`code` is from an invitation's link."""
    return create_token(db, auth.sign_up(request, db, name, password, code))


@router.post("/login", status_code=HTTPStatus.CREATED)
def log_in(request: Request, db: Db, name: Word, password: Word) -> TokenInfo:
    """A new token, for a name and its password."""
    return create_token(db, auth.authenticate(request, db, name, password))


@router.get("/me")
def get_account(caller: Caller) -> Account:
    """Whose token this is."""
    return Account.model_validate(caller, from_attributes=True)


@router.get("/tokens")
def list_tokens(
    db: Db, caller: Caller, user: Annotated[str | None, Query(description="For admins")] = None
) -> list[TokenInfo]:
    owner = find_user(db, user) if user else caller
    _require_self_or_admin(caller, owner)
    return [_describe(token) for token in users.tokens(db, owner)]


@router.post("/tokens", status_code=HTTPStatus.CREATED)
def create_token(db: Db, caller: Caller) -> TokenInfo:
    """Another token of your own. It is shown only this once."""
    if len(users.tokens(db, caller)) >= _MAX_TOKENS:
        raise Conflict(f"You have {_MAX_TOKENS} tokens, which is the limit. Revoke one.")
    secret = users.issue_token(db, caller)
    db.commit()
    stored = next(each for each in reversed(users.tokens(db, caller)) if secret.endswith(each.ending))
    return _describe(stored).model_copy(update={"token": secret})


@router.delete("/tokens/{id}")
def revoke_token(db: Db, caller: Caller, id: Id) -> TokenInfo:
    """Your own or, for an admin, anyone's."""
    _require_self_or_admin(caller, (token := find_row(db, Token, id)).user)
    described = _describe(token)
    db.delete(token)
    audit.commit(db, caller, "revoke token", f"{id} of {described.user}")
    return described


def _require_self_or_admin(caller: User, owner: User) -> None:
    if caller.id != owner.id and caller.role is not Role.ADMIN:
        raise Forbidden("Another user's tokens are for admins.")


def _describe(token: Token) -> TokenInfo:
    return TokenInfo(id=token.id, user=token.user.name, ending=token.ending, created_at=token.created_at)
