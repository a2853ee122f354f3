"""Checks that this Python's SQLite is new enough. The service refuses an older one, and `doctor` reports it."""

_LEAST = (3, 35)  # This is the first version with RETURNING.


def sqlite_fault() -> str | None:
    remedy = "so use PostgreSQL (KERNELJUDGE_DATABASE_URL), or a Python that brings its own, as uv's and conda's do."
    try:
        import sqlite3
    except ImportError as error:
        return f"This Python cannot load SQLite ({error}), {remedy}"
    if sqlite3.sqlite_version_info < _LEAST:
        return f"This Python has SQLite {sqlite3.sqlite_version} and the service needs 3.35 or later, {remedy}"
    return None
