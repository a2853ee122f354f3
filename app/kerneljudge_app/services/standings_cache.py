"""Keeps pages of a large contest's standings for a few seconds, since all viewers ask for the same few pages."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Standings
from kerneljudge_app.store import audit, standings, teams
from kerneljudge_app.store.models import Contest

LARGE_TEAMS, KEPT_S = 50, 5
_KEPT_PAGES = 32


@dataclass
class _Slot:
    renewing: threading.Lock = field(default_factory=threading.Lock)
    # The state of the contest that the standings were computed from, when they expire, and the standings.
    kept: tuple[object, float, Standings] | None = None


class RecentStandings:
    """A cache in which only uploads and results show late. A freeze, a new team or an organizer's act shows at once."""

    def __init__(self) -> None:
        self._slot: Callable[[object], _Slot] = lru_cache(maxsize=_KEPT_PAGES)(lambda _: _Slot())

    def get(self, db: Session, contest: Contest, *, is_live: bool, limit: int | None, offset: int) -> Standings:
        work_out = partial(standings.standings, db, contest, is_live=is_live, limit=limit, offset=offset)
        if (size := teams.count(db, contest)) < LARGE_TEAMS:
            return work_out()
        basis = (size, contest.stage, contest.is_sealed, audit.latest(db))
        slot = self._slot((contest.id, is_live, limit, offset))
        # The old page is served during a renewal, since a reader who waited would hold a connection that an upload
        # needs.
        if (kept := slot.kept) and kept[0] == basis and slot.renewing.locked():
            return kept[2]
        with slot.renewing:
            if not (slot.kept and slot.kept[0] == basis and time.monotonic() < slot.kept[1]):
                db.expire(contest)  # The contest was read before `basis`, and may be out of date.
                found = work_out()
                slot.kept = (basis, time.monotonic() + KEPT_S, found)
            return slot.kept[2]
