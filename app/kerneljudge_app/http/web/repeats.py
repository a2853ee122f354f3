"""A form that is sent twice, by a double click or a reload, is acted on once, and both sendings get that one answer.

Each rendering of a page gives its forms a random `once`. Two sendings are the same if that, their address and all
their fields are. The answer can hold a secret, so it is stored encrypted, by a key that only the same sending gives.
"""

import base64
import hashlib
import json
import logging
from datetime import timedelta
from http import HTTPStatus

import anyio
from cryptography.fernet import Fernet
from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import FormData

from kerneljudge.contract.phrases import Phrase
from kerneljudge_app.http.dependencies import in_session
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.translation import language_of, translated
from kerneljudge_app.services import sent_forms
from kerneljudge_app.store.models import now
from kerneljudge_app.store.refusals import Conflict

_LONGEST_WAIT, _POLL_S = timedelta(minutes=1), 0.2
_CLICKS = timedelta(seconds=10)  # A repeat that comes later was meant, and its sender is told that it did nothing.

log = logging.getLogger(__name__)


class Sending:
    def __init__(self, request: Request, fingerprint: bytes) -> None:
        self._request = request
        self._digest = hashlib.sha256(fingerprint).hexdigest()
        self._cipher = Fernet(base64.urlsafe_b64encode(fingerprint))

    @classmethod
    async def of(cls, request: Request, form: FormData) -> "Sending":
        parts = [request.url.path]
        for name, value in form.multi_items():
            if isinstance(value, str):
                parts += [name, value]
            else:
                content = await anyio.to_thread.run_sync(hashlib.file_digest, value.file, "sha256")  # type: ignore[arg-type]
                await value.seek(0)
                parts += [name, value.filename or "", content.hexdigest()]
        return cls(request, hashlib.sha256(json.dumps(parts).encode()).digest())

    async def earlier_answer(self, *, is_own_form: bool) -> Response | None:
        """Waits for an earlier sending that is still being acted on. With none, the caller acts, and then settles.

        A form that is not of the browser's present cookie claims nothing, and is given no cookie: another site could
        else log its visitors in to an account of its own.
        """
        look = sent_forms.claim if is_own_form else sent_forms.find
        arrived_at = now()
        while earlier := await in_session(self._request, lambda db: look(db, self._digest)):
            if earlier.answer:
                location, set_cookies = json.loads(self._cipher.decrypt(earlier.answer))
                response = RedirectResponse(location, HTTPStatus.SEE_OTHER)
                for cookie in set_cookies if is_own_form else ():
                    response.headers.append("Set-Cookie", cookie)
                if arrived_at > earlier.created_at + _CLICKS:
                    notice = Phrase("That was sent before, and was not done again.")
                    cookies.leave_notice(self._request, response, translated(notice, language_of(self._request)))
                return response
            if now() > earlier.created_at + _LONGEST_WAIT:
                raise Conflict("This was sent before, and its answer is lost. See whether it was done, and try again.")
            await anyio.sleep(_POLL_S)
        return None

    async def settle(self, response: Response | None) -> None:
        """Only a redirect says that something was done. After anything else the form may be sent again."""
        answer = None
        if isinstance(response, RedirectResponse):
            kept = [response.headers["Location"], response.headers.getlist("Set-Cookie")]
            answer = self._cipher.encrypt(json.dumps(kept).encode()).decode()
        try:
            await in_session(self._request, lambda db: sent_forms.settle(db, self._digest, answer))
        except SQLAlchemyError as error:
            log.warning("A form's answer was not kept, so a repeat of it will be refused: %s", error)
