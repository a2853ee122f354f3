from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response

from kerneljudge.contract.batch import MAX_CHUNK_ITEMS, BatchStatus, Item, PastBatch
from kerneljudge_app.http import upload_limits
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Db
from kerneljudge_app.services import batches

router = APIRouter(prefix="/batches", tags=["batches"])
upload_router = APIRouter(
    prefix="/batches", tags=["batches"], route_class=upload_limits.admitting(upload_limits.within_batch_limits)
)


@router.post("")
def open_batch(db: Db, caller: Caller, key: Annotated[str, Body(embed=True, pattern="^[ -~]{1,200}$")]) -> BatchStatus:
    """Returns your batch with this `key`, and makes it if there is none. A client resumes by sending the same key."""
    return batches.open_batch(db, caller, key)


@router.get("")
def list_batches(
    db: Db,
    caller: Caller,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> list[PastBatch]:
    """Lists your batches, newest first."""
    return batches.listed(db, caller, limit, offset)


@upload_router.post("/{id}/items", status_code=HTTPStatus.ACCEPTED)
def add_items(
    request: Request,
    db: Db,
    caller: Caller,
    id: str,
    items: Annotated[list[Item], Body(max_length=MAX_CHUNK_ITEMS)],
    device: Annotated[str | None, Query(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
    replace: Annotated[
        bool, Query(description="Replace an item of the same name that differs or was cancelled")
    ] = False,
) -> dict[str, str]:
    """Queues up to 200 items in your batch, and returns each name's submission id.

    If one item is refused, none is queued. An item that the batch already has is left as it is.
    """
    state = request.app.state
    return batches.add_items(
        db,
        caller,
        id,
        items,
        device,
        state.settings,
        state.wake_workers,
        replace=replace,
        arrived_at=arrived_at(request),
    )


@router.get("/{id}")
def get_batch(db: Db, caller: Caller, id: str) -> BatchStatus:
    """Returns a batch's counts and its `fast_p` so far, to its owner or an organizer."""
    return batches.status(db, caller, id)


@router.get("/{id}/results", response_class=Response)
def get_results(
    db: Db,
    caller: Caller,
    id: str,
    after: Annotated[int, Query(ge=0, lt=2**31, description="The `cursor` of the last line that you read")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> Response:
    """Returns finished items as JSON Lines of `name`, `result`, `submission_id`, `cleared` and `cursor`.

    Only the batch's owner and organizers may read them. Workers finish out of order, so a new line can appear before a
    cursor that you have passed. Once the batch has finished, reading from the start gives every line.
    """
    lines = batches.results(db, caller, id, after, limit)
    return Response("".join(f"{line.model_dump_json()}\n" for line in lines), media_type="application/jsonl")


@router.post("/{id}/cancel")
def cancel_batch(db: Db, caller: Caller, id: str) -> BatchStatus:
    """Cancels a batch's unfinished items, and keeps its results. Its owner and organizers may do so."""
    return batches.cancel(db, caller, id)
