"""A provider on loopback that speaks OpenID Connect and GitHub's OAuth. It checks what a real one would."""

import base64
import hashlib
import html
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT, SECRET = "judge", "client-secret"


class Provider(ThreadingHTTPServer):
    """Whoever types a name on its page is that person. `claims` changes what it then says of them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = ECKey.generate_key(parameters={"kid": "1"})
        self.grants, self.tokens = {}, {}
        self.reset()

    def reset(self):
        self.claims = {}
        self.signing_key = self.key
        self.has_claims_in_token = True

    @property
    def settings(self):
        oidc = {"oidc_issuer": self.url, "oidc_name": "Campus", "oidc_client_id": CLIENT, "oidc_client_secret": SECRET}
        return oidc | {"github_url": f"{self.url}/github", "github_client_id": CLIENT, "github_client_secret": SECRET}

    def person(self, name):
        said = {"preferred_username": name, "email": f"{name}@campus.example", "email_verified": True}
        return {"sub": str(int.from_bytes(name.encode()[:8])), **said, **self.claims}


@contextmanager
def providing():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, provider = urlsplit(self.path), self.server
        query = dict(parse_qsl(address.query))
        name = provider.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        person = name and provider.person(name)
        match address.path:
            case "/.well-known/openid-configuration":
                endpoints = {
                    f"{each}_endpoint": f"{provider.url}/{each}" for each in ("authorization", "token", "userinfo")
                }
                algorithms = {"id_token_signing_alg_values_supported": ["ES256"]}
                self.answer({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints, **algorithms})
            case "/keys":
                self.answer({"keys": [provider.key.as_dict(private=False)]})
            case "/authorization" | "/github/login/oauth/authorize":
                self.authorize(query)
            case "/userinfo" if person:
                self.answer(person)
            case "/github/api/v3/user" if person:
                self.answer({"id": int(person["sub"]), "login": person["preferred_username"]})
            case "/github/api/v3/user/emails" if person:
                own = {"email": person["email"], "verified": person["email_verified"], "primary": False}
                self.answer([{"email": f"{name}@home.example", "verified": True, "primary": True}, own])
            case _:
                self.answer({}, 404)

    def authorize(self, query):
        if "who" in query:
            self.server.grants[code := secrets.token_hex()] = query
            back = urlencode({"code": code, "state": query["state"]})
            self.answer("", 302, {"Location": f"{query['redirect_uri']}?{back}"})
            return
        kept = "".join(
            f'<input type="hidden" name="{name}" value="{html.escape(value)}">' for name, value in query.items()
        )
        page = f'<form>{kept}<label>Who <input name="who"></label><button>Go</button></form>'
        self.answer(page, 200, {"Content-Type": "text/html; charset=utf-8"})

    def do_POST(self):
        provider, is_github = self.server, self.path.startswith("/github")
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = provider.grants.pop(form["code"], {})
        challenge = (
            base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        )
        basic = "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        is_client = form.get("client_secret") == SECRET if is_github else self.headers["Authorization"] == basic
        if not is_client or (grant.get("code_challenge"), grant.get("redirect_uri")) != (
            challenge,
            form["redirect_uri"],
        ):
            self.answer({"error": "invalid_grant"}, 200 if is_github else 400)
            return
        provider.tokens[token := secrets.token_hex()] = grant["who"]
        answer = {"access_token": token, "token_type": "bearer"}
        if not is_github:
            person, now = provider.person(grant["who"]), int(time.time())
            claims = {"iss": provider.url, "aud": CLIENT, "iat": now, "exp": now + 600, "nonce": grant["nonce"]}
            claims |= person if provider.has_claims_in_token else {"sub": person["sub"]}
            answer["id_token"] = jwt.encode({"alg": "ES256", "kid": "1"}, claims, provider.signing_key)
        self.answer(answer if "json" in self.headers["Accept"] else urlencode(answer))

    def answer(self, body, status=200, headers=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
