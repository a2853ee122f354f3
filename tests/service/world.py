"""A service with something on every page, and hostile text wherever a user can write."""

import httpx

from kerneljudge.contract import CaseResult, Check, CheckReport, Metrics, Package, Remark, Timing, Trial, Withheld
from kerneljudge_app.store import credentials, devices, problems, queue, users
from tests.samples import example, problem
from tests.service.store import CPU, GPU, hours, result, rules

MARKUP = "<img src=x onerror=alert(1)>"
ESCAPES = "\x1b]0;owned\x07\x9b31m\u202e"
HOSTILE = MARKUP + ESCAPES


def timed(time_us, **fields):
    def timing(us):
        spread = [us * share for share in (0.97, 0.99, 1, 1.01, 1.08)]
        return Timing(
            burst_us=us, single_us=us, calls_per_burst=8, bursts=9, singles=15, blocking=False, spread_us=spread
        )

    times = {"time_us": time_us, "baseline_us": 100, "speedup": 100 / time_us}
    rates = {
        "elements_per_s": 1e12,
        "operations_per_s": 2e12,
        "bytes_per_s": 3e12,
        "roofline_share": 0.7,
        "bound": "memory",
    }
    case = CaseResult(
        name="rows",
        passed=True,
        calls_checked=90,
        checks=[
            Check(output="output", measure="diff2", value=9e-6, limit=3e-5),
            Check(output="output[1]", measure="diff3_2", value=0.000123, limit=0.000125),  # as wide as figures get
        ],
        timing=timing(time_us),
        baseline_timing=timing(100),
        profile=[{"name": HOSTILE, "launches": 1, "time_us": time_us}],
        **times,
    )
    roofline = {"bytes_per_s": 4.2e12, "operations_per_s": {"fp32": 5e13}}
    metrics = Metrics(rates=rates, roofline=roofline, peak_memory_bytes=1 << 28, build_s=1.4, run_s=0.3, compiled_us=70)
    return result(time_us=time_us, margin_us=time_us / 100, cases=[case], metrics=metrics, **fields)


def populate(url, store):
    """Returns each user's token, and the paths of the pages. `root` is an admin."""
    tokens = {name: store.token(name, "admin" if name == "root" else "contestant") for name in ("root", MARKUP, "内核")}
    store.do(devices.announce, "host:1", [GPU, CPU])

    def call(name, method, path, **body):
        headers = {"Authorization": f"Bearer {tokens[name]}"}
        return httpx.request(method, f"{url}/api/v1/{path}", json=body, headers=headers).raise_for_status().json()

    hostile = problem(header=f"# {HOSTILE}", manifest={"title": HOSTILE, "tags": [MARKUP]})
    hostile = hostile.model_copy(
        update={"statement": f"# {HOSTILE}\n[a](javascript:alert(1)) ![b](http://b.example/b)"}
    )
    store.do(problems.publish, hostile.model_copy(update={"starters": {f"../{MARKUP}.py": HOSTILE}}))
    store.do(lambda db: problems.push(db, Package(problem=hostile), users.find_user(db, "root")))
    trial = Trial(path=MARKUP, expected="accepted", verdict="accepted", message="", is_skipped=False, speedup=2)
    report = CheckReport(problem="small", problem_version="v", trials=[trial], environment=GPU)
    store.do(
        queue.finish,
        store.claim().lease,
        report.model_copy(update={"flaws": (Remark(kind="zero", message=HOSTILE),)}),
        1,
    )

    texts = {"title": f"杯 {MARKUP}", "description": HOSTILE, "team_size": 2, "takes_proposals": True}
    listed = {"problems": ["softmax", "small", "evonorm"], **texts}
    call("root", "POST", "contests", slug="cup", rules=rules(-80, 10, freezes=-1, **listed))
    call("root", "POST", "contests", slug="soon", rules=rules(5, 10, problems=["matmul"], by_invitation=True))
    call("root", "POST", "contests", slug="past", rules=rules(-100, -90))
    call("root", "POST", "contests/cup/announcements", text=HOSTILE)
    call("root", "POST", "contests/cup/entry")
    call("内核", "POST", "contests/cup/entry", team="内核小队")
    team = call(MARKUP, "POST", "contests/cup/entry", team=f"={MARKUP}")
    call(
        MARKUP,
        "POST",
        "proposals",
        title=MARKUP,
        contest="cup",
        **dict.fromkeys(("reference", "solution", "prompt"), HOSTILE),
    )
    roster = {"file": f"id,user,name,email\n={MARKUP},内核,{MARKUP},\n2,,,{'w' * 40}@example.org".encode()}
    root = {"Authorization": f"Bearer {tokens['root']}"}
    httpx.put(f"{url}/api/v1/contests/cup/roster", files=roster, headers=root).raise_for_status()
    call("root", "PUT", f"contests/cup/teams/{team['id']}/disqualification", reason=HOSTILE)
    store.do(queue.finish, store.claim().lease, report, 1)

    source = example("softmax/submissions/accepted/cuda_row_in_registers.py").read_text()
    for name, time_us, at in [("w" * 64, 12345.6, -75), ("on-time", 95, -60), (MARKUP, 40.5, -30)]:
        store.judged(name, timed(time_us), at=hours(at))
    withheld = Withheld(message="", cases=timed(40).cases, log=HOSTILE)
    best = store.judged("内核", timed(40, withheld=withheld), source=f"# 每行一个块\n{source}", at=hours(-9))
    store.judged("on-a-cpu", result(time_us=900, environment=CPU), at=hours(-5))
    held = store.judged("内核", result(time_us=1, held="It is faster than the memory."))
    said = {"message": HOSTILE, "log": HOSTILE, "warnings": [HOSTILE], "diagnostics": [{"line": 2, "message": HOSTILE}]}
    failure = result("compile_error", line=2, **said)
    failed = store.judged(MARKUP, failure, source=f"first\n{HOSTILE}\n", filename=HOSTILE)
    store.judged("内核", timed(30), slug="evonorm", at=hours(-3))
    call("root", "POST", "problems/evonorm/rejudges")
    store.do(queue.finish, store.claim().lease, timed(33), 1)
    waiting = store.submit("内核")
    reset = store.do(lambda db: credentials.offer_reset(db, None, users.find_user(db, "on-time")))
    sent = {"best": best, "held": held, "failed": failed, "waiting": waiting}
    return tokens, {name: f"/submissions/{each.public_id}" for name, each in sent.items()} | {"reset": reset.page}
