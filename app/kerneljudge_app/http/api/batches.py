from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from sqlalchemy.orm import Session

from kerneljudge.contract.batch import MAX_CHUNK_ITEMS, BatchStatus, Item, ItemResult
from kerneljudge.contract.service import Review
from kerneljudge_app.http import dependencies, upload_limits
from kerneljudge_app.http.dependencies import Caller, Db
from kerneljudge_app.services import visibility
from kerneljudge_app.store import audit, batches, devices, problems, queue, submissions
from kerneljudge_app.store.models import Batch, User

router = APIRouter(prefix="/batches", tags=["batches"])
upload_router = APIRouter(
    prefix="/batches", tags=["batches"], route_class=upload_limits.admitting(upload_limits.within_batch_limits)
)


def _find(db: Db, caller: Caller, id: str) -> Batch:
    if not (batch := batches.find_batch(db, id)):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"There is no batch {id[:100]!r}.")
    if batch.user_id != caller.id and not dependencies.organizes(caller):
        raise HTTPException(HTTPStatus.FORBIDDEN, "This is for the batch's owner, and for organizers.")
    return batch


OwnBatch = Annotated[Batch, Depends(_find)]


@router.post("")
def open_batch(db: Db, caller: Caller, key: Annotated[str, Body(embed=True, pattern="^[ -~]{1,200}$")]) -> BatchStatus:
    """Returns your batch with this key, and makes it if there is none. So a client can resume."""
    batch = batches.open_batch(db, caller, key)
    db.commit()
    return batches.status(db, batch)


@upload_router.post("/{id}/items", status_code=HTTPStatus.ACCEPTED)
def add_items(
    request: Request,
    db: Db,
    caller: Caller,
    batch: OwnBatch,
    items: Annotated[list[Item], Body(max_length=MAX_CHUNK_ITEMS)],
    device: Annotated[str | None, Query(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
) -> dict[str, str]:
    """All of them or none. An item that the batch has already is left as it is. Returns each name's submission id."""
    if batch.user_id != caller.id:
        raise HTTPException(HTTPStatus.FORBIDDEN, "Only the batch's owner can add to it.")
    upload_limits.within_batch_limits(request, db, caller)
    device, held = devices.check_device(db, device), batches.held_items(db, batch, [item.name for item in items])
    # In one order, so that two requests cannot each wait for a reference that the other is storing.
    wanted = sorted({(item.reference or "", item.problem or "") for item in items})
    targets = {each: _target(db, caller, *each) for each in wanted}
    ids = {name: each.public_id for name, each in held.items()}
    contents = {name: (each.source, each.jobs[0].version.problem_id) for name, each in held.items()}
    for item in items:
        target = targets[item.reference or "", item.problem or ""]
        if contents.setdefault(item.name, content := (item.source, target.problem_id)) != content:
            raise HTTPException(HTTPStatus.CONFLICT, f"The batch has another item named {item.name!r}.")
        if item.name not in ids:
            upload = submissions.Upload(item.source, item.name, item.mode, item.entry, batches.key_of(batch, item.name))
            receipt = submissions.submit(db, caller, target.version_id, upload, device or target.device, batch=batch)
            ids[item.name] = receipt.public_id
    db.commit()
    request.app.state.wake_workers()
    return ids


@router.get("/{id}")
def get_batch(db: Db, batch: OwnBatch) -> BatchStatus:
    """How far it is, and `fast_p` so far."""
    return batches.status(db, batch)


@router.get("/{id}/results", response_class=Response)
def get_results(
    db: Db,
    caller: Caller,
    batch: OwnBatch,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> Response:
    """JSON Lines of `name`, `result`, `submission_id`, `cleared` and `cursor`.

    Workers commit out of order, so a line can come to lie behind a cursor. Once nothing is unfinished, all are there.
    """
    lines = (
        ItemResult(
            name=name,
            submission_id=id,
            cursor=stored.id,
            cleared=stored.review is Review.CLEARED,
            result=visibility.result_for(stored.result, stored.version, visibility.own_access(caller)),
        )
        for name, id, stored in batches.results(db, batch, after, limit)
    )
    return Response("".join(f"{line.model_dump_json()}\n" for line in lines), media_type="application/jsonl")


@router.post("/{id}/cancel")
def cancel_batch(db: Db, caller: Caller, batch: OwnBatch) -> BatchStatus:
    if queue.cancel(db, batches.jobs_of(batch)) and caller.id != batch.user_id:
        audit.record(db, caller, "cancel batch", batch.public_id)
    db.commit()
    return batches.status(db, batch)


def _target(db: Session, caller: User, reference: str, slug: str) -> problems.Target:
    if not reference:
        return visibility.find_target(db, caller, slug)
    if not (caller.may_send_references or caller.organizes):
        raise HTTPException(HTTPStatus.FORBIDDEN, "Sending references is a right that an organizer must grant you.")
    version = problems.inline(db, reference)
    return problems.Target(version.id, version.problem_id, None)
