"""The session's cookie, and the token by which a form shows that it came from one of our pages."""

import hashlib
import hmac
import secrets
from urllib.parse import quote, unquote

from fastapi import Request, Response

from kerneljudge_app.http.dependencies import COOKIE
from kerneljudge_app.store.credentials import LOGIN_LIFE

_NOTICE = "kerneljudge_notice"


def form_token(request: Request) -> str:
    """Made from the cookie, which no other site can read. A visitor with none gets one that names no session."""
    if not (secret := request.cookies.get(COOKIE) or getattr(request.state, "new_secret", None)):
        secret = request.state.new_secret = secrets.token_urlsafe(32)
    return hmac.new(secret.encode(errors="replace"), b"form", hashlib.sha256).hexdigest()


def is_own_form(request: Request, token: object) -> bool:
    # The header also stops a neighbouring subdomain, which could plant a cookie.
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return not is_foreign and hmac.compare_digest(str(token).encode(errors="replace"), form_token(request).encode())


def set_session(request: Request, response: Response, secret: str) -> None:
    _set(request, response, COOKIE, secret, int(LOGIN_LIFE.total_seconds()))


def leave_notice(request: Request, response: Response, text: str) -> None:
    """For the next page to show."""
    _set(request, response, _NOTICE, quote(text), 30)


def notice(request: Request) -> str:
    return unquote(request.cookies.get(_NOTICE, ""))


def settle(request: Request, response: Response) -> None:
    """Once a page is rendered."""
    if secret := getattr(request.state, "new_secret", None):
        set_session(request, response, secret)
    if notice(request):
        response.delete_cookie(_NOTICE)


def _set(request: Request, response: Response, name: str, value: str, life_s: int) -> None:
    response.set_cookie(name, value, life_s, secure=request.url.scheme == "https", httponly=True, samesite="lax")
