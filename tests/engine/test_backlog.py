"""Calls that are drawn before timing and judged after it. A GPU works so, and these problems make the CPU do too."""

from kerneljudge import judge
from tests.samples import problem, submission

WITH_BACKLOG = """
    from kerneljudge.devices.cpu import CpuReferee
    CpuReferee.backlog_share = 1 / 64
"""
TRIALS = {"cpu": 1, "cuda": 4}  # the most calls that choose the way of timing, and so are judged at once


def kept(*forward, **parts):
    return problem(*forward, header=WITH_BACKLOG, **parts)


def untimed_calls(task, forward, device):
    return judge(task, submission(forward), device=device, mode="test").cases[0].calls_checked


def test_no_two_calls_share_inputs_and_each_is_judged_in_order_for_one_submission_after_another(device):
    counting = {"init": "self.register_buffer('calls', torch.zeros(()))"}
    forward = "self.calls += 1\nreturn x * self.calls"
    logging = "print(x[0, :4].cpu().numpy().tobytes().hex())\n"
    task = kept(forward, **counting)
    results = [judge(task, submission(logging + forward, **counting), device=device) for _ in range(2)]
    assert [result.verdict for result in results] == ["accepted"] * 2, results
    seen = [line for result in results for line in result.log.split()]
    assert len(set(seen)) == len(seen) == sum(result.cases[0].calls_checked for result in results)


def test_one_wrong_call_is_found_after_later_rounds_have_been_played(device):
    task = kept()
    wrong = untimed_calls(task, "return x.tanh()", device) + TRIALS[device] + 1
    forward = f"self.calls += 1\nprint(self.calls)\nreturn x.tanh() * (1.01 if self.calls == {wrong} else 1)"
    result = judge(task, submission(forward, init="self.calls = 0"), device=device)
    assert (result.verdict, result.time_us) == ("wrong_answer", None)
    assert f"call {wrong} (timed)" in result.message
    assert int(result.log.split()[-1]) > wrong
    assert judge(task, submission(), device=device).verdict == "accepted"


def test_varied_inputs_are_among_them(device):
    task = kept("return x.relu()", inputs="torch.rand(ROWS, 256)")
    last_right = untimed_calls(task, "return x.relu()", device)
    forward = f"self.calls += 1\nreturn x * 1 if self.calls > {last_right} else x.relu()"
    result = judge(task, submission(forward, init="self.calls = 0"), device=device)
    assert result.verdict == "wrong_answer"
    assert "(timed): with " in result.message


def test_what_a_call_writes_to_its_inputs_is_kept_too(device):
    task = kept("x.mul_(2)")
    assert judge(task, submission("x.mul_(2)"), device=device).verdict == "accepted"
    wrong = untimed_calls(task, "x.mul_(2)", device) + TRIALS[device] + 1
    forward = f"self.calls += 1\nx.mul_(3 if self.calls == {wrong} else 2)"
    assert f"call {wrong} (timed)" in judge(task, submission(forward, init="self.calls = 0"), device=device).message
