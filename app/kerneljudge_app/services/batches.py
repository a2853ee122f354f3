"""Opens a batch, adds its items, reads its results and cancels it."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy.orm import Session

from kerneljudge.contract import Limits
from kerneljudge.contract.batch import NO_RIGHT_TO_REFERENCES, RULES, BatchStatus, Item, ItemResult, PastBatch
from kerneljudge.contract.service import Review, State
from kerneljudge_app.services import uploads, visibility
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import audit, batch_tallies, batches, devices, finals, problems, queue
from kerneljudge_app.store.models import Batch, Job, Submission, User
from kerneljudge_app.store.refusals import Conflict, Forbidden, NotFound


def open_batch(db: Session, actor: User, key: str) -> BatchStatus:
    batch = batches.open_batch(db, actor, key)
    db.commit()
    return batch_tallies.status(db, batch)


def add_items(
    db: Session,
    actor: User,
    id: str,
    items: Sequence[Item],
    device: str | None,
    settings: Settings,
    wake: Callable[[], None],
    *,
    replace: bool = False,
    arrived_at: datetime | None = None,
) -> dict[str, str]:
    """Adds all of the items or none, and returns the submission id of each item by its name."""
    batch = _find(db, actor, id)
    if batch.user_id != actor.id:
        raise Forbidden("Only the batch's owner can add to it.")
    uploads.check_limits(db, settings, actor, is_batch=True)
    device = devices.check_device(db, device)
    by_name: dict[str, Item] = {}
    for item in items:
        if by_name.setdefault(item.name, item) != item:
            raise Conflict("The request has two different items named {item!r}.", item=item.name)
    present = batches.lock_items(db, batch, list(by_name))
    targets = _targets(db, actor, items, arrived_at)
    for problem_id in sorted({targets[item.name].problem_id for item in items if item.problem}):
        finals.reopen_for_upload(db, actor, problem_id, arrived_at)
    changed = [name for name, old in present.items() if not _is_same(old, by_name[name], targets[name])]
    if changed and not replace:
        raise Conflict("The batch has another item named {changed!r}.", changed=changed[0])
    cancelled = [name for name, old in present.items() if old.jobs[0].state is State.CANCELLED]
    if replace and (changed or cancelled):
        batches.remove_items(db, batch, [present.pop(name) for name in {*changed, *cancelled}])
    ids = {name: each.public_id for name, each in present.items()}
    for name, item in by_name.items():
        if name not in ids:
            chosen = device or targets[name].device or uploads.default_device(db, item.format)
            ids[name] = batches.add_item(db, batch, actor, item, targets[name], chosen, arrived_at)
    db.commit()
    wake()
    return ids


def status(db: Session, actor: User, id: str) -> BatchStatus:
    return batch_tallies.status(db, _find(db, actor, id))


def listed(db: Session, actor: User, limit: int, offset: int) -> list[PastBatch]:
    """Returns the actor's own batches, newest first."""
    found = []
    for batch in batches.of_user(db, actor, limit, offset):
        name, at = batches.first_item(db, batch) or (None, None)
        found.append(PastBatch(**dict(batch_tallies.status(db, batch)), key=batch.key, first_item=name, started_at=at))
    return found


def results(db: Session, actor: User, id: str, after: int, limit: int) -> list[ItemResult]:
    return [
        ItemResult(
            name=name,
            submission_id=submission_id,
            cursor=stored.id,
            cleared=stored.review is Review.CLEARED,
            result=visibility.result_for(stored.result, stored.version, visibility.own_access(actor)),
        )
        for name, submission_id, stored in batches.results(db, _find(db, actor, id), after, limit)
    ]


def cancel(db: Session, actor: User, id: str) -> BatchStatus:
    batch = _find(db, actor, id)
    if queue.cancel(db, Job.batch_id == batch.id) and actor.id != batch.user_id:
        audit.record(db, actor, "cancel batch", f"{batch.public_id}, of {db.get_one(User, batch.user_id).name}")
    db.commit()
    return batch_tallies.status(db, batch)


def _find(db: Session, actor: User, id: str) -> Batch:
    if not (batch := batches.find_batch(db, id)):
        raise NotFound("There is no batch {id!r}.", id=id[:100])
    if batch.user_id != actor.id and not actor.organizes:
        raise Forbidden("This is for the batch's owner, and for organizers.")
    return batch


def _is_same(old: Submission, item: Item, target: problems.Target) -> bool:
    stored = (old.code, old.mode, old.jobs[0].version.problem_id)
    return stored == (item.code, item.mode, target.problem_id)


def _targets(db: Session, actor: User, items: Sequence[Item], at: datetime | None) -> dict[str, problems.Target]:
    """Returns the problem version that each item is judged against, by the item's name."""
    wanted = {item.name: item.model_dump_json(include={"reference", "problem", *RULES}) for item in items}
    examples = {wanted[item.name]: item for item in items}
    # References are stored in a fixed order, so that two requests cannot deadlock on each other's references.
    ordered = sorted(examples.items(), key=lambda each: _storing_order(each[1]))
    found = {key: _target(db, actor, item, at) for key, item in ordered}
    return {name: found[key] for name, key in wanted.items()}


def _storing_order(item: Item) -> str:
    return own.model_dump_json() if (own := item.own_problem) else ""


def _target(db: Session, actor: User, item: Item, at: datetime | None) -> problems.Target:
    if (own := item.own_problem) is None:
        return visibility.find_target(db, actor, item.problem or "", at)
    require_right_to_references(actor)
    for name, usual in Limits():
        if getattr(own.manifest.limits, name) > usual and not actor.organizes:
            raise Forbidden("Only an organizer may raise the limit {name} above {usual:g}.", name=name, usual=usual)
    version = problems.inline(db, own)
    return problems.Target(version.id, version.problem_id, None)


def require_right_to_references(actor: User) -> None:
    if not (actor.may_send_references or actor.organizes):
        raise Forbidden(NO_RIGHT_TO_REFERENCES)
