"""A large contest's standings, kept for a few seconds: they read all its uploads, and every open page asks for them."""

import threading
import time
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Standings
from kerneljudge_app.store import audit, secrecy, standings, teams
from kerneljudge_app.store.models import Contest

LARGE_TEAMS, KEPT_S = 50, 5


@dataclass
class _Slot:
    renewing: threading.Lock = field(default_factory=threading.Lock)
    kept: tuple[object, float, Standings] | None = None  # what they rest on, and until when they may be shown


class RecentStandings:
    """Only uploads and results can be late. A freeze, a new team or anything that an organizer does shows at once."""

    def __init__(self) -> None:
        self._slots: dict[tuple[int, bool], _Slot] = {}

    def get(self, db: Session, contest: Contest, *, is_live: bool) -> Standings:
        if (size := teams.count(db, contest)) < LARGE_TEAMS:
            return standings.standings(db, contest, is_live=is_live)
        basis = (size, contest.stage, secrecy.freezes(db), audit.latest(db))
        slot = self._slots.setdefault((contest.id, is_live), _Slot())
        # Whoever waited for the renewal would hold a connection that an upload needs.
        if (kept := slot.kept) and kept[0] == basis and slot.renewing.locked():
            return kept[2]
        with slot.renewing:
            if not (slot.kept and slot.kept[0] == basis and time.monotonic() < slot.kept[1]):
                db.expire(contest)  # it was read before `basis`, and may be older
                found = standings.standings(db, contest, is_live=is_live)
                slot.kept = (basis, time.monotonic() + KEPT_S, found)
            return slot.kept[2]
