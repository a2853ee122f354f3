from typing import Annotated

from fastapi import Form, Request, Response
from sqlalchemy.orm import Session

from kerneljudge_app.http.api import account as api
from kerneljudge_app.http.dependencies import COOKIE, Caller, Db
from kerneljudge_app.http.lookup import Id
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.forms import done, local_path, show_once, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import auth
from kerneljudge_app.store import credentials
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Invalid

router = site_router()

Typed = Annotated[str, Form(max_length=2000)]


@router.get("/login")
def login_page(request: Request, next: str = "/") -> Response:
    return page(request, "account/login.html", next=local_path(next), signup=request.app.state.settings.signup)


@router.post("/login")
def log_in(request: Request, db: Db, name: Typed = "", password: Typed = "", next: Typed = "/") -> Response:
    return _begin_session(request, db, auth.authenticate(request, db, name, password), next)


@router.post("/logout")
def log_out(request: Request, db: Db) -> Response:
    credentials.log_out(db, request.cookies[COOKIE])
    db.commit()
    (response := done(request, to="/")).delete_cookie(COOKIE)
    return response


@router.get("/signup")
def signup_page(request: Request, db: Db, code: str = "", next: str = "/") -> Response:
    role = auth.require_open(request, db, code)
    return page(request, "account/signup.html", code=code, role=role, next=local_path(next))


@router.post("/signup")
def sign_up(
    request: Request, db: Db, name: Typed = "", password: Typed = "", code: Typed = "", next: Typed = "/"
) -> Response:
    return _begin_session(request, db, auth.sign_up(request, db, name, password, code), next)


@router.get("/password")
def reset_page(request: Request, db: Db, code: str = "") -> Response:
    user = credentials.find_pass(db, code, is_invitation=False).user
    return page(request, "account/password.html", code=code, name=user and user.name)


@router.post("/password")
def reset_password(request: Request, db: Db, code: Typed = "", password: Typed = "") -> Response:
    return _begin_session(request, db, auth.reset_password(db, code, password), "/", "Your password is set.")


@router.get("/account")
def account_page(request: Request, db: Db, caller: Caller) -> Response:
    tokens = api.list_tokens(db, caller)
    return page(request, "account/account.html", tokens=tokens, has_password=bool(caller.password_hash))


@router.post("/account/password")
def change_password(request: Request, db: Db, caller: Caller, old: Typed = "", new: Typed = "") -> Response:
    if old and old == new:
        raise Invalid("The new password is the same as the old one.")
    auth.change_password(request, db, caller, old, new)
    return _begin_session(request, db, caller, "/account", "Your password is changed. Other browsers are logged out.")


@router.post("/account/tokens")
def create_token(request: Request, db: Db, caller: Caller) -> Response:
    return show_once(request, "Your new token", api.create_token(db, caller).token or "")


@router.post("/account/tokens/{id}/revoke")
def revoke_token(request: Request, db: Db, caller: Caller, id: Id) -> Response:
    return done(request, f"The token that ends in {api.revoke_token(db, caller, id).ending} is revoked.")


def _begin_session(request: Request, db: Session, user: User, next: str, notice: str = "") -> Response:
    """With a new secret, since the one that the browser had may be known to someone else."""
    credentials.log_out(db, request.cookies[COOKIE])
    secret = credentials.log_in(db, user)
    db.commit()
    cookies.set_session(request, response := done(request, notice, local_path(next)), secret)
    return response
