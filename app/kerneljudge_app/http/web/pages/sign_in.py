"""Signing in through a provider, and approving a command line's request to log in."""

import base64
import hmac
import secrets
from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, TypeVar
from urllib.parse import urlencode

from anyio import to_thread
from cryptography.fernet import Fernet, InvalidToken
from fastapi import Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from kerneljudge.contract.base import Frozen
from kerneljudge.contract.phrases import Phrase
from kerneljudge_app.http.dependencies import (
    COOKIE,
    Caller,
    Db,
    Viewer,
    address_of,
    browser_user,
    hashing,
    in_session,
    require_caller,
)
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.forms import done, local_path, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import auth, cli_logins, sign_in
from kerneljudge_app.store.identities import PENDING_LIFE
from kerneljudge_app.store.refusals import Forbidden, NotFound

if TYPE_CHECKING:
    from kerneljudge_app.providers import Provider

T = TypeVar("T")

router = site_router()
waiting_router = site_router(holds_connection=False)  # Its routes wait for a provider, or for a password's hash.

Typed = Annotated[str, Form(max_length=2000)]
Carried = Annotated[str, Query(max_length=2000)]


class _Trip(Frozen):
    """What a browser carries to the provider and back, as OAuth's `state`.

    It is encrypted by a key that the browser's cookie gives, so no other browser can finish the trip.
    """

    provider: str
    nonce: str
    verifier: str
    next: str
    invitation: str


@waiting_router.get("/login/with/{name}")
async def start(request: Request, name: str, next: Carried = "/", code: Carried = "") -> Response:
    provider = _provider(request, name)
    cookie = request.cookies.get(COOKIE) or cookies.new_secret()
    nonce, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    trip = _Trip(provider=name, nonce=nonce, verifier=verifier, next=local_path(next), invitation=code)
    state = _cipher(cookie).encrypt(trip.model_dump_json().encode()).decode()
    address = await _ask(request, lambda: provider.address(_callback(request, name), state, nonce, verifier))
    response = RedirectResponse(address, HTTPStatus.SEE_OTHER)
    if cookie != request.cookies.get(COOKIE):
        cookies.set_session(request, response, cookie)
    return response


@waiting_router.get("/login/with/{name}/callback")
async def come_back(request: Request, name: str, state: str = "", code: str = "", error: str = "") -> Response:
    provider = _provider(request, name)
    cookie = request.cookies.get(COOKIE, "")
    trip = _trip_of(cookie, state, name)
    if error or not code:
        raise Forbidden("{provider} did not sign you in: {reason}", provider=provider.title, reason=error[:100])
    callback = _callback(request, name)
    profile = await _ask(request, lambda: provider.identify(callback, code, trip.nonce, trip.verifier))
    settings, viewer, grant = request.app.state.settings, await browser_user(request), auth.new_session(cookie)
    secret = await in_session(request, lambda db: sign_in.arrive(db, settings, viewer, cookie, profile, grant))
    if secret is None:
        return done(request, to=f"/login/finish?{urlencode({'next': trip.next, 'code': trip.invitation})}")
    return _with_session(request, secret, trip.next)


@router.get("/login/finish")
def finish_page(request: Request, db: Db, viewer: Viewer, next: str = "/", code: str = "") -> Response:
    profile = sign_in.held(db, request.cookies.get(COOKIE, ""))
    if viewer:
        return page(request, "account/connect.html", profile=profile, has_password=bool(viewer.password_hash))
    role, why_not = None, ""
    try:
        role = sign_in.role_offered(db, request.app.state.settings, profile, code)
    except Forbidden as refusal:
        why_not = refusal.reason
    given = {"name": sign_in.suggested_name(profile), "next": local_path(next), "code": code}
    return page(request, "account/welcome.html", profile=profile, role=role, why_not=why_not, **given)


@router.post("/login/finish")
def sign_up(
    request: Request, db: Db, seen: Typed = "", name: Typed = "", code: Typed = "", next: Typed = "/"
) -> Response:
    settings, cookie = request.app.state.settings, request.cookies[COOKIE]
    secret = sign_in.sign_up(db, settings, address_of(request), cookie, seen, name, code, auth.new_session(cookie))
    return _with_session(request, secret, local_path(next))


@waiting_router.post("/account/identities")
async def connect(request: Request, seen: Typed = "", password: Typed = "") -> Response:
    caller = require_caller(await browser_user(request))
    address, cookie = address_of(request), request.cookies[COOKIE]
    await hashing(request, lambda db: sign_in.connect(db, caller, address, cookie, seen, password))
    return done(request, "It is connected. You can now sign in with it.", "/account")


@router.post("/account/identities/disconnect")
def disconnect(request: Request, db: Db, caller: Caller, issuer: Typed = "", subject: Typed = "") -> Response:
    sign_in.disconnect(db, caller, issuer, subject, [each.issuer for each in request.app.state.providers.values()])
    return done(request, "It is disconnected.")


@router.get(cli_logins.PAGE)
def cli_page(request: Request, caller: Caller) -> Response:
    return page(request, "account/cli.html")


@router.post(cli_logins.PAGE)
def approve_cli(request: Request, db: Db, caller: Caller, code: Typed = "") -> Response:
    label = cli_logins.approve(db, caller, code)
    return done(request, Phrase("Approved: {label}. You can go back to your terminal.", label=label), "/account")


def _provider(request: Request, name: str) -> "Provider":
    found: Provider | None = request.app.state.providers.get(name)
    if found is None:
        raise NotFound("This service has no such way to sign in.")
    return found


async def _ask(request: Request, call: Callable[[], T]) -> T:
    """A slow provider must not take the threads that other requests need."""
    return await to_thread.run_sync(call, limiter=request.app.state.provider_threads)


def _callback(request: Request, provider: str) -> str:
    return f"{request.base_url}login/with/{provider}/callback"


def _cipher(cookie: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(cookie.encode(errors="replace"), b"sign-in", "sha256")))


def _trip_of(cookie: str, state: str, provider: str) -> _Trip:
    try:
        trip = _Trip.model_validate_json(_cipher(cookie).decrypt(state, int(PENDING_LIFE.total_seconds())))
    except (InvalidToken, ValueError):
        trip = None
    if not cookie or trip is None or trip.provider != provider:
        raise Forbidden("That sign-in was not begun in this browser, or has expired. Sign in again.")
    return trip


def _with_session(request: Request, secret: str, next: str) -> Response:
    response = done(request, to=next)
    cookies.set_session(request, response, secret)
    return response
