"""Hashes passwords. Hashing is slow by design, so it runs on one thread of low priority."""

import functools
import os
import secrets
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from kerneljudge_app.store.refusals import Invalid

_MIN_LENGTH, _MAX_LENGTH = 8, 1000
_NICENESS = 10


def _give_way() -> None:
    if sys.platform == "linux":  # On other systems `nice` would slow the whole process, and not only this thread.
        os.nice(_NICENESS)


_hasher = PasswordHasher()  # One hash takes 64 MiB and up to four cores.
_thread = ThreadPoolExecutor(1, "hashing", _give_way)


def check(password: str) -> None:
    if not _MIN_LENGTH <= len(password) <= _MAX_LENGTH:
        raise Invalid(
            "A password has {min_length} to {max_length:,} characters.", min_length=_MIN_LENGTH, max_length=_MAX_LENGTH
        )


def hash_of(password: str) -> str:
    check(password)
    return _thread.submit(_hasher.hash, _normal(password)).result()


def matches(stored_hash: str | None, password: str) -> bool:
    """Returns whether the password is right. It takes as long without a hash, so that timing reveals no accounts."""
    try:
        return _thread.submit(lambda: _hasher.verify(stored_hash or _decoy(), _normal(password))).result()
    except VerificationError:
        return False


def _normal(password: str) -> bytes:
    """Normalises a password, since keyboards differ in how they compose one character."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@functools.cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())
