from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request

from kerneljudge.contract.logins import LoginRequest
from kerneljudge.contract.service import Account, TokenInfo
from kerneljudge_app.http.dependencies import Caller, Db, address_of, hashing
from kerneljudge_app.http.lookup import Id
from kerneljudge_app.services import auth, cli_logins, tokens, users

router = APIRouter(tags=["account"])

Word = Annotated[str, Body(max_length=2000)]
Label = Annotated[str, Body(embed=True, max_length=tokens.MAX_LABEL_LENGTH, description="What the token is for")]


@router.post("/signup", status_code=HTTPStatus.CREATED)
async def sign_up(request: Request, name: Word, password: Word, code: Word = "", label: Label = "") -> TokenInfo:
    """Makes an account, and returns its first token. If sign-up is by invitation, `code` is from that link."""
    settings, address = request.app.state.settings, address_of(request)
    grant = partial(tokens.issue, label=label or "Made by signing up")
    return await hashing(request, lambda db: auth.sign_up(db, settings, address, name, password, code, grant))


@router.post("/login", status_code=HTTPStatus.CREATED)
async def log_in(request: Request, name: Word, password: Word, label: Label = "") -> TokenInfo:
    """Returns a new token for a name and its password. The token stops working when the password is changed."""
    grant = partial(tokens.issue, label=label or "Made by logging in")
    return await hashing(request, lambda db: auth.log_in(db, address_of(request), name, password, grant))


@router.post("/login/requests", status_code=HTTPStatus.CREATED)
def request_login(request: Request, db: Db, label: Label = "") -> LoginRequest:
    """Starts a log-in through the browser. Show the answer's `code` and `page` to the user, and keep its `secret`."""
    return cli_logins.start(db, address_of(request), label or "Made by logging in")


@router.post("/login/requests/token")
def collect_token(db: Db, secret: Annotated[str, Body(embed=True, max_length=200)]) -> TokenInfo | None:
    """Returns the token of a log-in through the browser, once.

    The answer is null until the user has typed the code, so ask every second or two.
    """
    return cli_logins.collect(db, secret)


@router.get("/me")
def get_account(caller: Caller) -> Account:
    """Returns the name and role of the token's user."""
    return Account.model_validate(caller, from_attributes=True)


@router.get("/tokens")
def list_tokens(
    db: Db,
    caller: Caller,
    user: Annotated[str | None, Query(description="For admins: list this user's tokens instead")] = None,
) -> list[TokenInfo]:
    """Lists your tokens, each with its label, its last characters and its last use."""
    return tokens.listed(db, caller, users.find(db, user) if user else caller)


@router.post("/tokens", status_code=HTTPStatus.CREATED)
def create_token(db: Db, caller: Caller, label: Label = "") -> TokenInfo:
    """Makes another token for you. It is shown only this once, and stops working when your password is changed."""
    return tokens.create(db, caller, label)


@router.delete("/tokens/{id}")
def revoke_token(db: Db, caller: Caller, id: Id) -> TokenInfo:
    """Revokes one of your tokens. An admin may revoke anyone's."""
    return tokens.revoke(db, caller, id)
