"""Starting, reading, applying and discarding a rejudge."""

from collections.abc import Callable
from time import sleep

from sqlalchemy.orm import Session

from kerneljudge.contract.service import RejudgeStatus
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, rejudge_previews, rejudges
from kerneljudge_app.store.models import ProblemVersion, Rejudge, User
from kerneljudge_app.store.refusals import NotFound

# SQLite has one writer at a time, and a blocked upload may sleep a tenth of a second between tries. The pause between
# two steps lets such an upload in.
JOBS_A_STEP, _PAUSE_S = 5000, 0.1


def start(db: Session, actor: User, version: ProblemVersion, wake: Callable[[], None]) -> RejudgeStatus:
    require_organizer(actor)
    earlier = rejudge_previews.open_rejudge(db, version.problem_id)
    rejudge = rejudges.start(db, version, actor)
    if rejudge is not earlier:
        audit.record(db, actor, "start rejudge", _subject(rejudge))
    db.commit()
    if earlier and rejudge is not earlier:
        _cancel_jobs(db, earlier)
    wake()
    return rejudges.status(db, rejudge)


def status_of(db: Session, actor: User, id: int, limit: int, offset: int) -> RejudgeStatus:
    return rejudges.status(db, _find(db, actor, id), limit=limit, offset=offset)


def apply(db: Session, actor: User, id: int, wake: Callable[[], None]) -> RejudgeStatus:
    rejudge = _find(db, actor, id)
    rejudges.apply(db, rejudge)
    audit.commit(db, actor, "apply rejudge", _subject(rejudge))
    wake()
    return rejudges.status(db, rejudge)


def discard(db: Session, actor: User, id: int) -> RejudgeStatus:
    rejudge = _find(db, actor, id)
    if rejudges.discard(db, rejudge):
        audit.record(db, actor, "discard rejudge", _subject(rejudge))
    db.commit()
    _cancel_jobs(db, rejudge)
    return rejudges.status(db, rejudge)


def _cancel_jobs(db: Session, discarded: Rejudge) -> None:
    """Cancels a discarded rejudge's jobs in short transactions, so that uploads can be stored in between.

    If this is interrupted, the remaining jobs are judged, and their results change nothing.
    """
    while rejudges.cancel_jobs(db, discarded, JOBS_A_STEP):
        db.commit()
        sleep(_PAUSE_S)
    db.commit()


def _find(db: Session, actor: User, id: int) -> Rejudge:
    require_organizer(actor)
    if rejudge := db.get(Rejudge, id):
        return rejudge
    raise NotFound("There is no rejudge {id}.", id=id)


def _subject(rejudge: Rejudge) -> str:
    return f"{rejudge.id} of {rejudge.version.owner.slug}"
