from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge.contract.phrases import Phrase
from kerneljudge_app.http.dependencies import COOKIE, Caller, Db, address_of, browser_user, hashing, require_caller
from kerneljudge_app.http.lookup import Id
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.forms import done, local_path, show_once, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import auth, sign_in, tokens

router = site_router()
password_router = site_router(holds_connection=False)

Typed = Annotated[str, Form(max_length=2000)]


@router.get("/login")
def login_page(request: Request, next: str = "/") -> Response:
    return page(request, "account/login.html", next=local_path(next), signup=request.app.state.settings.signup)


@password_router.post("/login")
async def log_in(request: Request, name: Typed = "", password: Typed = "", next: Typed = "/") -> Response:
    secret = await hashing(request, lambda db: auth.log_in(db, address_of(request), name, password, _grant(request)))
    return _with_session(request, secret, next)


@router.post("/logout")
def log_out(request: Request, db: Db) -> Response:
    auth.log_out(db, request.cookies[COOKIE])
    return _with_session(request, cookies.new_secret(), "/")


@router.get("/signup")
def signup_page(request: Request, db: Db, code: str = "", next: str = "/") -> Response:
    role = auth.role_offered(db, request.app.state.settings, code)
    return page(request, "account/signup.html", code=code, role=role, next=local_path(next))


@password_router.post("/signup")
async def sign_up(
    request: Request, name: Typed = "", password: Typed = "", code: Typed = "", next: Typed = "/"
) -> Response:
    settings, address, grant = request.app.state.settings, address_of(request), _grant(request)
    secret = await hashing(request, lambda db: auth.sign_up(db, settings, address, name, password, code, grant))
    return _with_session(request, secret, next)


@router.get("/password")
def reset_page(request: Request, db: Db, code: str = "") -> Response:
    return page(request, "account/password.html", code=code, name=auth.user_to_reset(db, code).name)


@password_router.post("/password")
async def reset_password(request: Request, code: Typed = "", password: Typed = "") -> Response:
    secret = await hashing(request, lambda db: auth.reset_password(db, code, password, _grant(request)))
    return _with_session(request, secret, "/", Phrase("Your password is set."))


@router.get("/account")
def account_page(request: Request, db: Db, caller: Caller) -> Response:
    own = tokens.listed(db, caller, caller)
    return page(
        request,
        "account/account.html",
        tokens=own,
        identities=sign_in.listed(db, caller),
        has_password=bool(caller.password_hash),
    )


@password_router.post("/account/password")
async def change_password(request: Request, old: Typed = "", new: Typed = "") -> Response:
    caller = require_caller(await browser_user(request))
    address, grant = address_of(request), _grant(request)
    secret = await hashing(request, lambda db: auth.change_password(db, caller, address, old, new, grant))
    changed = Phrase(
        "Your password is changed. Other browsers are logged out, and the tokens you made with it have ended."
    )
    return _with_session(
        request, secret, "/account", changed if caller.password_hash else Phrase("Your password is set.")
    )


@router.post("/account/tokens")
def create_token(request: Request, db: Db, caller: Caller, label: Typed = "") -> Response:
    return show_once(request, "Your new token", tokens.create(db, caller, label).token or "")


@router.post("/account/tokens/{id}/revoke")
def revoke_token(request: Request, db: Db, caller: Caller, id: Id, ending: Typed = "") -> Response:
    return done(
        request,
        Phrase("The token that ends in {ending} is revoked.", ending=tokens.revoke(db, caller, id, ending).ending),
    )


def _grant(request: Request) -> auth.Grant[str]:
    return auth.new_session(request.cookies[COOKIE])


def _with_session(request: Request, secret: str, next: str, notice: str = "") -> Response:
    response = done(request, notice, local_path(next))
    cookies.set_session(request, response, secret)
    return response
