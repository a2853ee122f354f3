"""Folders, archives and bare CUDA and C++ files, from the upload to the page and the download."""

from kerneljudge.contract import CheckReport, Package
from kerneljudge.contract.archives import pack
from kerneljudge.contract.signature import Signature
from kerneljudge.contract.uploads import read_submission
from kerneljudge_app.store import devices, problems, queue, users
from tests.samples import problem
from tests.service.store import CPU, GPU, result
from tests.service.test_api import bearer, upload

ARCHIVE = pack({"mine/submission.py": b"import k\n", "mine/src/k.cu": b"int a;\nint <b>;\n"})
SOFTMAX = 'extern "C" void solution(const float* x, float* y, size_t rows, size_t cols)'


def test_an_archive_is_stored_whole_and_its_error_is_shown_in_its_file(http, store):
    headers = bearer(token := store.token("alpha"))
    id = upload(http, token, ARCHIVE, "mine.zip").json()["id"]
    claim = store.claim()
    assert claim.code == read_submission(ARCHIVE)
    store.do(queue.finish, claim.lease, result("compile_error", file="src/k.cu", line=2), 1)
    page = http.get(f"/submissions/{id}", headers=headers).text
    assert 'href="#file-1-line-2"' in page
    assert page.count('class="line marked"') == page.count('id="file-1-line-2"') == 1
    assert "<b>" not in page
    assert read_submission(http.get(f"/api/v1/submissions/{id}/archive", headers=headers).content) == claim.code


def test_a_bad_archive_is_refused_with_its_cause(http, store):
    token = store.token("alpha")
    for content, status, reason in [
        (ARCHIVE[:40], 422, "cannot be read as a zip archive"),
        (pack({"a.py": b"a", "b.py": b"b"}), 422, "There is no submission.py"),
        (pack({"submission.py": b"#" * (2 << 20)}), 413, "limit of 1 MiB"),
    ]:
        answer = upload(http, token, content, "mine.zip")
        assert (answer.status_code, reason in answer.text) == (status, True)
    assert store.claim() is None


def test_a_key_that_is_used_again_with_another_header_file_is_a_conflict(http, store):
    headers = bearer(store.token("alpha")) | {"Idempotency-Key": "once"}
    statuses = []
    for header in (b"a", b"a", b"b"):
        files = {"file": ("a.zip", pack({"submission.cu": b"x", "a.h": header}))}
        statuses += [http.post("/api/v1/submissions", data={"problem": "softmax"}, files=files, headers=headers)]
    assert [each.status_code for each in statuses] == [202, 202, 409]


def test_a_cpp_file_goes_to_a_cpu_and_a_cuda_file_to_a_gpu(http, store):
    token = store.token("alpha")
    store.do(devices.announce, "worker", [CPU, GPU])
    assert [upload(http, token, b"x", name).json()["device"] for name in ("a.cpp", "a.cu")] == ["cpu", None]
    assert (store.claim(GPU).code.format, store.claim(CPU).code.format) == ("cuda", "cpp")


def test_a_batchs_item_may_have_a_format_and_other_files(http, store):
    headers = bearer(store.token("alpha"))
    batch = http.post("/api/v1/batches", json={"key": "k"}, headers=headers).json()["id"]
    item = {"name": "one", "problem": "softmax", "source": "x", "format": "cuda", "other_files": {"a.h": "y"}}
    sent = [item, item, item | {"other_files": {"a.h": "z"}}, item | {"other_files": {"../a.h": "z"}}]
    answers = [http.post(f"/api/v1/batches/{batch}/items", json=[each], headers=headers) for each in sent]
    assert [each.status_code for each in answers[1:]] == [answers[0].status_code, 409, 422]
    assert store.claim().code.files == {"submission.cu": "x", "a.h": "y"}


def test_a_bundled_problem_shows_its_signature_and_starts_from_a_generated_starter(http, store):
    signature = http.get("/api/v1/problems/softmax/signature").json()
    assert signature["declaration"] == SOFTMAX
    assert all(SOFTMAX in starter for starter in signature["starters"].values())
    page = http.get("/problems/softmax?starter=bare_cuda.cu", headers=bearer(store.token("alpha"))).text
    assert '<option value="cuda" selected>' in page
    assert "size_t rows, size_t cols) {" in page


def test_a_pushed_problem_shows_what_its_check_found(http, store):
    store.token("boss", "organizer")
    with store.sessions.begin() as session:
        version = problems.push(session, Package(problem=problem()), users.find_user(session, "boss"), None)
        signature = Signature(why_none="It has <no> pointers.")
        problems.conclude(session, version, CheckReport(problem="small", problem_version="", signature=signature))
    assert http.get("/api/v1/problems/small/signature").json()["declaration"] is None
    assert "It has &lt;no&gt; pointers." in http.get("/problems/small").text
