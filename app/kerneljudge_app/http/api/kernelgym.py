"""The routes of KernelGYM's reward client, which can be given nothing but a base URL.

The secret is that URL's password. The client sends it as a header, so it is in no path that a proxy would log.
"""

from contextlib import aclosing
from typing import Annotated

import anyio
from fastapi import APIRouter, Body, Depends, Request
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from kerneljudge.contract.kernelgym import GymResult, GymTask
from kerneljudge.contract.service import FINAL_STATES, TokenInfo
from kerneljudge_app.http import streams
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Db, in_session
from kerneljudge_app.services import kernelgym
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Unavailable

router = APIRouter(prefix="/kernelgym", tags=["kernelgym"])

_LONGEST_HOLD_S = 50  # Proxies give up after a minute. The client goes on by asking for the status.
_basic = HTTPBasic(auto_error=False, description="The password is from `kerneljudge token new --kernelgym`")


async def _trainer(request: Request, given: Annotated[HTTPBasicCredentials | None, Depends(_basic)]) -> User:
    return await in_session(request, lambda db: kernelgym.identify(db, given.password if given else None))


Trainer = Annotated[User, Depends(_trainer)]


@router.post("/secrets")
def create_secret(db: Db, caller: Caller, label: Annotated[str, Body(embed=True)] = "") -> TokenInfo:
    """For organizers, and users who may send references. Makes a token that works only on KernelGYM's routes.

    It is listed and revoked like any other token.
    """
    return kernelgym.create_secret(db, caller, label)


@router.post("/evaluate")
async def evaluate(request: Request, trainer: Trainer, task: GymTask) -> GymResult:
    """Queues a task, and waits up to 50 s for its result.

    A fault of the judge gives 503, so that the client sends the task again.
    """
    state, at = request.app.state, arrived_at(request)
    id = await in_session(
        request, lambda db: kernelgym.queue_task(db, trainer, task, state.settings, state.wake_workers, at)
    )
    with anyio.move_on_after(min(task.timeout / 2, _LONGEST_HOLD_S)):
        async with aclosing(streams.statuses(request, trainer, id, "")) as statuses:
            async for status in statuses:
                if status.state in FINAL_STATES:
                    break
    status = await in_session(request, lambda db: kernelgym.status(db, trainer, task.task_id))
    if status.result and kernelgym.is_passing_fault(status.result):
        raise Unavailable(status.result.message)
    return GymResult.of(task.task_id, status.state, status.result)


@router.get("/status/{id:path}")
@router.get("/results/{id:path}")
async def get_task(request: Request, trainer: Trainer, id: str) -> GymResult:
    """Returns a task's state, and its result once it has one. `id` is the `task_id` that it was sent with."""
    status = await in_session(request, lambda db: kernelgym.status(db, trainer, id))
    return GymResult.of(id, status.state, status.result)
