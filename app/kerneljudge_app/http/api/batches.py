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
    """Returns your batch with this key, and makes it if there is none. So a client can resume."""
    return batches.open_batch(db, caller, key)


@router.get("")
def list_batches(
    db: Db,
    caller: Caller,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> list[PastBatch]:
    """Your own, newest first."""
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
    """All of them or none. An item that the batch has already is left as it is. Returns each name's submission id."""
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
    """How far it is, and `fast_p` so far."""
    return batches.status(db, caller, id)


@router.get("/{id}/results", response_class=Response)
def get_results(
    db: Db,
    caller: Caller,
    id: str,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> Response:
    """JSON Lines of `name`, `result`, `submission_id`, `cleared` and `cursor`.

    Workers commit out of order, so a line can come to lie behind a cursor. Once nothing is unfinished, all are there.
    """
    lines = batches.results(db, caller, id, after, limit)
    return Response("".join(f"{line.model_dump_json()}\n" for line in lines), media_type="application/jsonl")


@router.post("/{id}/cancel")
def cancel_batch(db: Db, caller: Caller, id: str) -> BatchStatus:
    return batches.cancel(db, caller, id)
