"""What a training loop calls: the async client, and KernelGYM's routes."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from kerneljudge.client import AsyncClient, Client
from kerneljudge.contract import CustomKernels
from kerneljudge.contract.kernelgym import GymResult, GymTask
from kerneljudge.contract.service import State
from kerneljudge_app.store import queue
from tests.processes import cli_in_process, eventually
from tests.service.hosting import hosted
from tests.service.store import result

TASK = {"task_id": "run/1", "reference_code": "r", "kernel_code": "k", "backend": "triton", "reference_backend": None}


@pytest.fixture
def service(tmp_path):
    with hosted(tmp_path / "data") as (url, store):
        yield url, store, store.token("boss", "organizer")


def finish_next(store, outcome):
    claim = eventually(store.claim)
    store.do(queue.finish, claim.lease, outcome(claim), 1)


def test_the_async_client_gives_each_task_its_own_result(service):
    url, store, token = service

    async def judge_all():
        async with AsyncClient(url, token) as client:
            work = (
                asyncio.to_thread(finish_next, store, lambda claim: result(message=claim.code.source)) for _ in range(3)
            )
            judging = (client.judge(source, reference="r", precision="bf16") for source in ("a", "b", "c", " "))
            return (await asyncio.gather(*judging, *work))[:4]

    assert [each.message for each in asyncio.run(judge_all())] == ["a", "b", "c", "The file is empty."]


def test_a_time_out_cancels_a_judgement_and_leaves_a_submission_that_was_only_waited_for(service):
    url, store, token = service

    async def time_out():
        async with AsyncClient(url, token) as client:
            judging = asyncio.create_task(client.judge("a", problem="softmax"))
            await asyncio.to_thread(eventually, lambda: sum(store.do(queue.waiting).values()))
            judging.cancel()
            with pytest.raises(TimeoutError):
                await client.judge("b", problem="softmax", timeout_s=0.1)
            sent = await client.submit("softmax", "c")
            with pytest.raises(TimeoutError):
                await client.wait(sent.id, timeout_s=0.1)
            await asyncio.gather(judging, return_exceptions=True)
            return await client.call(lambda plain: (plain.batches(), plain.submission(sent.id)))

    (batch,), waited_for = asyncio.run(time_out())
    assert (batch.cancelled, batch.unfinished, waited_for.state) == (batch.total, 0, "queued")
    listed = cli_in_process("batches", KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN=token)
    assert listed.stdout.splitlines()[1].split()[:3] == [batch.id, str(batch.total), "0"]


def test_kernelgyms_routes_hold_until_done_and_ask_again_after_a_fault_of_the_judge(service):
    url, store, token = service
    base = cli_in_process("token", "new", "--kernelgym", KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN=token).stdout.strip()
    assert httpx.post(f"{base}/evaluate", json=TASK | {"timeout": 0.01}).json()["status"] == "pending"
    assert httpx.get(f"{base}/status/other").status_code == 404
    right = result(time_us=40, custom_kernels=CustomKernels(ran=True, share=0.5))
    with ThreadPoolExecutor() as threads:
        failing = threads.submit(httpx.post, f"{base}/evaluate", json=TASK | {"task_id": "2"}, timeout=60)
        eventually(lambda: sum(store.do(queue.waiting).values()) == 2)
        finish_next(store, lambda _: result("wrong_answer"))
        finish_next(store, lambda _: result("judge_error"))
        assert failing.result().status_code == 503
        again = threads.submit(httpx.post, f"{base}/evaluate", json=TASK | {"task_id": "2"}, timeout=60)
        finish_next(store, lambda _: right)
        answer = again.result().json()
    assert answer == httpx.get(f"{base}/results/2").json()
    assert (answer["status"], answer["speedup"], answer["kernel_runtime"]) == ("completed", 2.5, 0.04)
    assert answer["metadata"]["custom_kernel_cuda_time_in_profiling_us"] == 20
    assert httpx.get(f"{base}/status/run/1").json()["error_code"] == "CORRECTNESS_ERROR"


def test_kernelgyms_secret_needs_the_right_opens_nothing_else_and_can_be_revoked(service, caplog):
    url, store, token = service
    with Client(url, token) as boss, Client(url, own := store.token("alpha")) as alpha:

        def grant(may):
            boss._request("PUT", "rights", json={"user": "alpha", "may_send_references": may})

        grant(True)
        made = alpha.create_kernelgym_url()
        secret = httpx.URL(made.token).password

        def code(base=made.token):
            return httpx.post(f"{base}/evaluate", json=TASK | {"timeout": 0.01}).status_code

        caplog.set_level(logging.INFO, "uvicorn.access")
        assert (code(), code(made.token.replace(secret, own)), code(f"{url}/api/v1/kernelgym")) == (200, 401, 401)
        assert httpx.get(f"{url}/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
        assert httpx.get(f"{boss.create_kernelgym_url().token}/results/run/1").status_code == 404
        grant(False)
        assert code() == 403
        grant(True)
        alpha.revoke_token(made.id)
        assert code() == 401
    assert "/kernelgym/evaluate" in caplog.text and secret not in caplog.text


@pytest.mark.parametrize(
    ("judged", "expected"),
    [
        (result(time_us=50, custom_kernels=CustomKernels(ran=False)), {"decoy_kernel": True, "speedup": 2}),
        (result(time_us=50, custom_kernels=CustomKernels(ran=None)), {"decoy_kernel": False, "correctness": True}),
        (result(time_us=1, held="Too fast."), {"speedup": 0, "correctness": True}),
        (result("compile_error"), {"status": "completed", "compiled": False, "error_code": "COMPILATION_ERROR"}),
        (result("unsupported"), {"status": "failed", "error_code": "SYSTEM_ERROR"}),
    ],
)
def test_a_result_in_kernelgyms_terms(judged, expected):
    assert GymResult.of("t", State.DONE, judged).model_dump(include=set(expected)) == expected


def test_a_tasks_entry_point_and_backend_reach_the_judge():
    item = GymTask(**TASK | {"entry_point": "Net", "reference_backend": "torch_compile"}).item
    assert (item.entry, item.reference.split()[-3:]) == ("NetNew", ["Model", "=", "Net"])
    assert (item.own_problem.manifest.torch_compile, GymTask(**TASK).item.manifest) == (True, None)
