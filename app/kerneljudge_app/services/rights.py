"""Checks of who is acting, for the use cases."""

from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Forbidden


def require_organizer(actor: User) -> None:
    if not actor.organizes:
        raise Forbidden("This is for organizers.")
