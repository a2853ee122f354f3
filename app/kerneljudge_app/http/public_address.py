"""Serves the site at the address that a proxy gives it, which may have another scheme, another host and a sub-path.

Routes, templates and redirects are all written for the root. The sub-path is taken off here on the way in, and put on
every address on the way out.
"""

import re
from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Text and attributes have `<`, `>` and, in attributes, `"` escaped. So these find real tags and attributes alone.
_TAG = re.compile(r'<[a-z][^<>]*="/[^<>]*>')
_OWN_ADDRESS = re.compile(r'(\s(?:href|src|action|formaction|data-page)=")(?=/(?!/))')


class PublicAddress:
    def __init__(self, app: ASGIApp, url: str) -> None:
        self._app = app
        self._scheme, self._host, self._root = urlsplit(url)[:3]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "app_root_path" in scope:  # the second for a page that a refused form shows again
            await self._app(scope, receive, send)
            return
        path = scope["path"]
        if f"{path}/".startswith(f"{self._root}/"):  # else the proxy has taken it off
            path = path.removeprefix(self._root) or "/"
        headers = [(b"host", self._host.encode()), *(pair for pair in scope["headers"] if pair[0] != b"host")]

        async def send_outward(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    (name, self._outward(name, value, path)) for name, value in message.get("headers", ())
                ]
            await send(message)

        inward = {"scheme": self._scheme, "path": path, "headers": headers, "app_root_path": self._root}
        await self._app({**scope, **inward}, receive, send_outward)

    def _outward(self, name: bytes, value: bytes, asked: str) -> bytes:
        root = self._root.encode()
        if name == b"set-cookie":
            return value.replace(b"; Path=/", b"; Path=" + root) if root else value
        if name == b"location":
            # The router names the host when it takes off a final slash. Other whole addresses are not this site's.
            target = urlsplit(value.decode("latin-1"))
            if target.netloc == self._host and unquote(target.path).rstrip("/") == asked.rstrip("/"):
                return target._replace(path=self._root + target.path).geturl().encode("latin-1")
            if not target.netloc and value.startswith(b"/"):
                return root + value
        return value


def with_root(html: str, scope: Scope) -> str:
    """Puts the sub-path, if there is one, before each address in the markup that starts at the site's root."""
    if not (root := scope.get("app_root_path")):
        return html
    return _TAG.sub(lambda tag: _OWN_ADDRESS.sub(lambda start: start[1] + root, tag[0]), html)
