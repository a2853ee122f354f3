"""Pages of a large contest's standings, kept for a few seconds, since every open page asks for the same few."""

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
    kept: tuple[object, float, Standings] | None = None  # what they rest on, and until when they may be shown


class RecentStandings:
    """Only uploads and results can be late. A freeze, a new team or anything that an organizer does shows at once."""

    def __init__(self) -> None:
        self._slot: Callable[[object], _Slot] = lru_cache(maxsize=_KEPT_PAGES)(lambda _: _Slot())

    def get(self, db: Session, contest: Contest, *, is_live: bool, limit: int | None, offset: int) -> Standings:
        work_out = partial(standings.standings, db, contest, is_live=is_live, limit=limit, offset=offset)
        if (size := teams.count(db, contest)) < LARGE_TEAMS:
            return work_out()
        basis = (size, contest.stage, contest.is_sealed, audit.latest(db))
        slot = self._slot((contest.id, is_live, limit, offset))
        # Whoever waited for the renewal would hold a connection that an upload needs.
        if (kept := slot.kept) and kept[0] == basis and slot.renewing.locked():
            return kept[2]
        with slot.renewing:
            if not (slot.kept and slot.kept[0] == basis and time.monotonic() < slot.kept[1]):
                db.expire(contest)  # it was read before `basis`, and may be older
                found = work_out()
                slot.kept = (basis, time.monotonic() + KEPT_S, found)
            return slot.kept[2]
