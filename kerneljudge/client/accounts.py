"""The calls about one's account and its tokens."""

from functools import partial

import httpx

from kerneljudge.client.transport import Transport, poll, route
from kerneljudge.contract.logins import LoginRequest
from kerneljudge.contract.service import (
    Account,
    TokenInfo,
)


class Accounts(Transport):
    def sign_up(self, name: str, password: str, invitation: str = "", label: str = "") -> TokenInfo:
        """Returns a token, for another client to use."""
        body = {"name": name, "password": password, "code": invitation, "label": label}
        return self._call(TokenInfo, "POST", "signup", json=body)

    def log_in(self, name: str, password: str, label: str = "") -> TokenInfo:
        """Returns a token, for another client to use."""
        return self._call(TokenInfo, "POST", "login", json={"name": name, "password": password, "label": label})

    def request_login(self, label: str = "") -> LoginRequest:
        """Begins a log-in through the browser. The user types its code on its page."""
        return self._call(LoginRequest, "POST", "login/requests", json={"label": label})

    def wait_for_login(self, request: LoginRequest) -> TokenInfo:
        """Returns a token, for another client to use, once the user has approved the request."""
        ask = partial(self._request, "POST", "login/requests/token", json={"secret": request.secret})
        answer = poll(ask, lambda answer: answer.content != b"null", interval_s=1)
        return self._parse(TokenInfo, answer.content)

    def account(self) -> Account:
        return self._call(Account, "GET", "me")

    def tokens(self, user: str | None = None) -> list[TokenInfo]:
        return self._call(list[TokenInfo], "GET", "tokens", params={"user": user} if user else {})

    def create_token(self, label: str = "") -> TokenInfo:
        return self._call(TokenInfo, "POST", "tokens", json={"label": label})

    def create_kernelgym_url(self, label: str = "") -> TokenInfo:
        """Its `token` is a base URL for KernelGYM's reward client, with a secret that opens only those routes."""
        made = self._call(TokenInfo, "POST", "kernelgym/secrets", json={"label": label})
        url = httpx.URL(f"{self.url}/api/v1/kernelgym").copy_with(username="kernelgym", password=made.token)
        return made.model_copy(update={"token": str(url)})

    def revoke_token(self, id: int) -> TokenInfo:
        return self._call(TokenInfo, "DELETE", route("tokens", id))
