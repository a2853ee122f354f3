"""A worker takes jobs only in the languages that it has proved on its host."""

import pytest

from kerneljudge.contract import Package, load_problem
from kerneljudge.contract.package import Solution
from kerneljudge.contract.service import LanguageStatus
from kerneljudge.pipeline import Proof, Proofs, proofs
from kerneljudge_app.store import devices, problems, queue, users
from kerneljudge_worker import health, languages, loop
from tests.processes import eventually
from tests.service.store import GPU, result

CUDA = "from torch.utils.cpp_extension import load_inline\nSOURCE = '__global__ void k() {}'"
OTHER_GPU = GPU.model_copy(update={"device_name": "NVIDIA A100"})


def announce(store, worker, device=GPU, **states):
    """Returns a function that claims as that worker."""
    found = [
        LanguageStatus(name=name, device="cuda", state=state) for name, state in ({"pytorch": "ok"} | states).items()
    ]
    store.do(devices.announce, worker, [device], None, found)
    return lambda: store.do(queue.claim, worker, [device], 60, avoided=store.do(devices.avoided, [device], found, 60))


@pytest.mark.parametrize("state", ["failed", "proving"])
def test_a_job_waits_for_a_worker_that_can_and_holds_up_no_other(store, state):
    store.submit(source=CUDA), store.submit(source="pass")
    unable = announce(store, "unable", cuda=state)
    assert (unable().code.source, unable()) == ("pass", None)
    claim = announce(store, "able", cuda="ok")()
    assert (claim.code.source, claim.lease.attempt) == (CUDA, 1)


def test_a_job_in_an_absent_language_is_taken_only_if_no_worker_for_its_device_has_it(store):
    lacking = announce(store, "lacking", jax="absent")
    announce(store, "able", OTHER_GPU, jax="ok")
    anywhere, here = (store.submit(source="import jax", device=device) for device in (None, GPU.device_name))
    assert (lacking().submission_id, lacking()) == (here.public_id, None)
    store.do(devices.leave, "able", 60)
    assert lacking().submission_id == anywhere.public_id


def test_a_problems_check_needs_the_languages_of_its_examples(store):
    solution = Solution(path="submissions/accepted/plain.cu", verdict="accepted", source="void solution() {}")
    package = Package(problem=load_problem("matmul"), solutions=[solution])
    store.do(lambda db: problems.push(db, package, users.add_user(db, "boss", "organizer")))
    assert announce(store, "unable", **{"bare.cu": "failed"})() is None
    assert announce(store, "able", **{"bare.cu": "ok"}, jax="failed")().package == package


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_worker_says_why_it_leaves_a_language_and_takes_it_once_the_host_is_mended(
    settings, store, http, monkeypatch
):
    host = {"pytorch": Proof(state="ok"), "cuda": Proof(state="failed", reason="nvcc fatal: /opt/old")}

    class Imitated:
        def __init__(self, *_):
            self.names, self.remembered, self.prove = host.keys, lambda _: None, host.get
            self.may_wait = lambda name: name == "cuda"

    monkeypatch.setattr(languages, "Proofs", Imitated)
    monkeypatch.setattr(languages, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(loop, "judge", lambda *_, **__: result("wrong_answer"))
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    cuda, plain = (store.submit(source=source).public_id for source in (CUDA, "pass"))
    (boss,) = store.people("boss")
    with loop.Worker(settings, store.sessions, [GPU], 1, languages.Languages([GPU])):
        eventually(lambda: store.job(plain)[1] and "nvcc fatal: /opt/old" in http.get("/workers", headers=boss).text)
        public = http.get("/workers").text
        assert ("Takes pytorch." in public, "Leaves cuda to other" in public, "/opt/old" in public) == (
            True,
            True,
            False,
        )
        assert store.job(cuda)[0].state == "queued"
        host["cuda"] = Proof(state="ok")
        eventually(lambda: store.job(cuda)[1])


def test_a_proof_is_remembered_until_the_host_changes_and_a_failure_is_not(monkeypatch, tmp_path):
    verdicts = iter(["accepted", "compile_error"])
    monkeypatch.setattr(proofs, "judge", lambda *_, **__: result(next(verdicts)))
    monkeypatch.setattr(proofs.socket, "gethostname", lambda: str(tmp_path))
    assert (Proofs("cpu").remembered("cpp"), Proofs("cpu").prove("cpp").state) == (None, "ok")
    assert Proofs("cpu").remembered("cpp").state == "ok"
    with monkeypatch.context() as changed:
        changed.setattr(proofs.open_host("cpu"), "setup", "another compiler's flags")
        assert Proofs("cpu").remembered("cpp") is None
    assert Proofs("cpu").prove("cpp") == Proof(state="failed", reason="Its self-test got `compile_error`. A message.")
    assert Proofs("cpu").remembered("cpp") is None
