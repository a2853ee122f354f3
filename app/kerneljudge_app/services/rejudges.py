"""Starting, reading, applying and discarding a rejudge."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from kerneljudge.contract.service import RejudgeStatus
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, rejudges
from kerneljudge_app.store.models import ProblemVersion, Rejudge, User
from kerneljudge_app.store.refusals import NotFound


def start(db: Session, actor: User, version: ProblemVersion, wake: Callable[[], None]) -> RejudgeStatus:
    require_organizer(actor)
    earlier = rejudges.open_rejudge(db, version.problem_id)
    rejudge = rejudges.start(db, version, actor)
    if rejudge is not earlier:
        audit.record(db, actor, "start rejudge", _subject(rejudge))
    db.commit()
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
    return rejudges.status(db, rejudge)


def _find(db: Session, actor: User, id: int) -> Rejudge:
    require_organizer(actor)
    if rejudge := db.get(Rejudge, id):
        return rejudge
    raise NotFound(f"There is no rejudge {id}.")


def _subject(rejudge: Rejudge) -> str:
    return f"{rejudge.id} of {rejudge.version.owner.slug}"
