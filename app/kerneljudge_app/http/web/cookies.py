"""The session's cookie, and the token by which a form shows that it came from one of our pages."""

import hashlib
import hmac
import secrets
from urllib.parse import quote, unquote

from fastapi import Request, Response

from kerneljudge_app.http.dependencies import COOKIE
from kerneljudge_app.http.web import translation
from kerneljudge_app.store.credentials import LOGIN_LIFE

_NOTICE, _SECRET = "kerneljudge_notice", "kerneljudge_secret"
_NEXT_PAGE_S = 30
_LANGUAGE_LIFE_S = 365 * 24 * 3600


def new_secret() -> str:
    """For a visitor's cookie, which names no session."""
    return secrets.token_urlsafe(32)


def form_token(request: Request) -> str:
    """Made from the cookie, which no other site can read. A visitor with none is given one."""
    if not (secret := request.cookies.get(COOKIE) or getattr(request.state, "new_secret", None)):
        secret = request.state.new_secret = new_secret()
    return hmac.new(secret.encode(errors="replace"), b"form", hashlib.sha256).hexdigest()


def is_from_elsewhere(request: Request) -> bool:
    """This also stops a neighbouring subdomain, which could plant a cookie."""
    return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")


def is_own_form(request: Request, token: object) -> bool:
    return hmac.compare_digest(str(token).encode(errors="replace"), form_token(request).encode())


def set_session(request: Request, response: Response, secret: str) -> None:
    _set(request, response, COOKIE, secret, int(LOGIN_LIFE.total_seconds()))


def leave_notice(request: Request, response: Response, text: str) -> None:
    """For the next page to show."""
    _set(request, response, _NOTICE, quote(text), _NEXT_PAGE_S)


def leave_secret(request: Request, response: Response, label: str, secret: str) -> None:
    """For the next page to show. In its address, the secret would stay in logs and in the browser's history."""
    _set(request, response, _SECRET, quote(f"{label}\n{secret}", safe=""), _NEXT_PAGE_S)


def notice(request: Request) -> str:
    return _left(request, _NOTICE)


def secret(request: Request) -> tuple[str, str] | None:
    label, _, text = _left(request, _SECRET).partition("\n")
    return (label, text) if text else None


def settle(request: Request, response: Response) -> None:
    """Once a page is rendered."""
    if new := getattr(request.state, "new_secret", None):
        set_session(request, response, new)
    for name in (_NOTICE, _SECRET):
        if _left(request, name):
            response.delete_cookie(name)
    chosen = request.query_params.get(translation.PARAMETER)
    if chosen and chosen in translation.languages() and "X-Refresh" not in request.headers:
        _set(request, response, translation.COOKIE, chosen, _LANGUAGE_LIFE_S)


def _left(request: Request, name: str) -> str:
    """A page in another tab that refreshes itself must not take it."""
    return "" if "X-Refresh" in request.headers else unquote(request.cookies.get(name, ""))


def _set(request: Request, response: Response, name: str, value: str, life_s: int) -> None:
    response.set_cookie(name, value, life_s, secure=request.url.scheme == "https", httponly=True, samesite="lax")
