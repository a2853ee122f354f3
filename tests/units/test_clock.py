"""The empty round, the trial rounds, when rounds stop, and what becomes of disturbed ones."""

import math
import random
import time
from collections import Counter
from contextlib import nullcontext
from itertools import cycle
from types import SimpleNamespace
from unittest import mock

import pytest

from kerneljudge.contract import Clocks, Timing
from kerneljudge.devices.conditions import OTHER_GPU_WORK, Conditions
from kerneljudge.protocol import Style
from kerneljudge.referee.calibration import EmptyRounds, calibrate
from kerneljudge.referee.clock import FOR_BASELINE, FOR_SUBMISSION, CaptureFailed, Clock
from kerneljudge.referee.rounds import Played, WrongAnswer
from kerneljudge.referee.samples import Lookout


def device(play, **traits):
    """Stands for the rounds with a player, and gives the lookout that goes with them."""
    usual = {
        "can_queue": False,
        "times_staging": True,
        "sampling_budget_s": 60,
        "patience_s": 60,
        "look_interval_s": 0,
        "conditions": lambda **_: Conditions(),
        "layout": SimpleNamespace(max_calls=4, outputs=SimpleNamespace(nbytes=0)),
    }
    side = SimpleNamespace(**usual | traits)
    return SimpleNamespace(side=side, play=play, answers=SimpleNamespace(forgiving=nullcontext)), Lookout(side)


def played(elapsed_us):
    return Played(elapsed_us, 0, stalled=False, copied_bytes=0)


@pytest.mark.parametrize(
    ("lengths_us", "expected_us"),
    [([100, 103, 104, 105, 140], 104), ([100, 104, 104, 104, 9000], 104), ([2400, 2400, 100, 2400, 4700], 100)],
    ids=["none held up", "one held up", "most held up"],
)
def test_another_program_on_the_device_does_not_lengthen_the_empty_round(lengths_us, expected_us):
    lengths = {calls: cycle(lengths_us) for calls in (1, 2, 4)}
    empty = calibrate(*device(lambda calls, *_, **__: played(next(lengths[calls]))))
    assert empty.bursts_us == dict.fromkeys((1, 2, 4), expected_us)


@pytest.mark.parametrize(("times_staging", "expected_us"), [(True, [101, 102, 104]), (False, [101, 101, 101])])
def test_each_length_of_burst_has_its_own_empty_round_where_staging_is_timed(times_staging, expected_us):
    empty = calibrate(*device(lambda calls, *_, **__: played(100 + calls), times_staging=times_staging))
    assert empty.bursts_us == dict(zip((1, 2, 4), expected_us, strict=True))


def test_a_round_on_a_stream_is_set_against_an_empty_one_on_a_stream():
    lengths_us = {Style.CAPTURED: 100, Style.QUEUED: 103}
    empty = calibrate(*device(lambda calls, style, **_: played(lengths_us[style] + calls), can_queue=True))
    assert [empty.length_us(4, style) for style in (Style.CAPTURED, Style.QUEUED, Style.BLOCKING)] == [104, 107, 107]


def measure(effort, noise):
    """Of a kernel of 200 µs, whose rounds vary by `noise` of their length."""
    chance = random.Random(0)
    parts = device(lambda calls, *_, **__: played(300 + calls * 200 * chance.gauss(1, noise)))
    return Clock(*parts, EmptyRounds({1: 300, 64: 300}), effort, 500).measure()


@pytest.mark.parametrize(("effort", "rounds"), [(FOR_SUBMISSION, (5, 15)), (FOR_BASELINE, (3, 3))])
def test_a_steady_kernel_gets_the_fewest_rounds_and_a_noisy_one_gets_as_many_as_its_precision_needs(effort, rounds):
    steady, noisy = measure(effort, 0), measure(effort, 0.03)
    assert ((steady.bursts, steady.singles), steady.burst_us, steady.single_us) == (rounds, 200, 200)
    assert noisy.bursts > steady.bursts
    assert noisy.burst_us == pytest.approx(200, rel=4 * effort.precision)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_every_variation_is_played_among_the_timed_rounds_of_each_length_and_is_not_counted(noise):
    chance, rounds = random.Random(0), []

    def play(calls, style, patience_s, variations, may_wait):
        rounds.append((calls, list(variations)))
        length_us = 10**6 if variations else calls * 200 * chance.gauss(1, noise)
        return Played(300 + length_us, 0, stalled=False, copied_bytes=0)

    timing = Clock(*device(play), EmptyRounds({1: 300, 32: 300}), FOR_SUBMISSION, 500, list("abcde")).measure()
    assert timing.spread_us[-1] < 300
    for length, timed in ((1, timing.singles), (32, timing.bursts)):
        given = Counter(name for calls, names in rounds if calls == length for name in names)
        (times,) = set(given.values())
        assert set(given) == set("abcde")
        assert math.log(timed / 5, 3) < times <= math.log(timed, 3) + 1


def measure_queued(*events, queueing_s=0.0, may_capture=False):
    """Of a kernel of 200 µs on a device that queues. Each event is of one of the first rounds, which are slow."""
    pending = list(events)

    def play(calls, style, patience_s=None, **_):
        event = pending.pop(0) if pending else None
        if event == "wrong":
            raise WrongAnswer(style.value)
        stalled = style is Style.QUEUED and (event == "stall" or patience_s < calls * queueing_s)
        return Played(300 + calls * (900 if event else 200), calls * queueing_s, stalled, copied_bytes=0)

    parts, warm_up_us = device(play, can_queue=True), 500 + queueing_s * 1e6
    return Clock(*parts, EmptyRounds({1: 300}), FOR_SUBMISSION, warm_up_us, may_capture=may_capture).measure()


@pytest.mark.parametrize(
    ("events", "is_blocking"),
    [(["right"], False), (["stall", "right"], False), (["stall", "stall"], True), (["wrong"], True)],
)
def test_trial_rounds_choose_the_style_and_are_not_timed(events, is_blocking):
    timing = measure_queued(*events)
    assert (timing.blocking, set(timing.spread_us)) == (is_blocking, {200})


@pytest.mark.parametrize(("first", "style"), [("right", "queued"), ("wrong", "blocking")])
def test_only_the_trial_round_may_be_wrong(first, style):
    with pytest.raises(WrongAnswer, match=style):
        measure_queued(first, "wrong")


def test_a_model_that_is_slow_to_queue_its_call_is_waited_for():
    assert not measure_queued(queueing_s=3).blocking


@pytest.mark.parametrize(("events", "is_captured"), [(["right"] * 3, True), (["stall"] * 2, False), (["wrong"], False)])
def test_only_calls_that_can_be_queued_are_captured(events, is_captured):
    timing = measure_queued(*events, may_capture=True)
    assert (timing.captured, timing.blocking, set(timing.spread_us)) == (is_captured, not is_captured, {200})


def test_a_wrong_first_graph_is_not_a_wrong_answer_and_a_later_one_is():
    with pytest.raises(CaptureFailed):
        measure_queued("right", "right", "wrong", may_capture=True)
    with pytest.raises(WrongAnswer, match="captured"):
        measure_queued("right", "right", "right", "wrong", may_capture=True)


def measure_beside(is_busy_at, **traits):
    """Of a kernel of 200 µs, which takes ten times as long in the rounds for whose numbers `is_busy_at` holds."""
    state = SimpleNamespace(number=0)

    def play(calls, *_, **__):
        state.number += 1
        time.sleep(1e-4)
        return played(300 + calls * (2000 if is_busy_at(state.number) else 200))

    def conditions(**_):
        return Conditions("Busy." if is_busy_at(state.number) else None, Clocks(core_mhz=1980, memory_mhz=2619))

    return Clock(*device(play, conditions=conditions, **traits), EmptyRounds({1: 300}), FOR_SUBMISSION, 500).measure()


@pytest.mark.parametrize("is_busy_at", [lambda at: at < 40, lambda at: at % 8 < 4], ids=["at first", "now and then"])
def test_disturbed_rounds_are_measured_again_and_not_counted(is_busy_at):
    timing = measure_beside(is_busy_at)
    assert (timing.disturbance, set(timing.spread_us), timing.clocks.core_mhz) == (None, {200}, 1980)


@pytest.mark.parametrize("is_busy_at", [lambda at: True, lambda at: at % 20 > 2], ids=["always", "mostly"])
def test_a_time_that_stays_disturbed_says_why_and_has_a_wide_interval(is_busy_at):
    timing = measure_beside(is_busy_at, patience_s=0.05)
    assert timing.disturbance == "Busy."
    assert timing.margin >= 0.25


def test_a_disturbed_empty_round_spoils_the_times_that_it_is_taken_off():
    busy = device(lambda *_, **__: played(2400), conditions=lambda **_: Conditions("Busy."), patience_s=0)
    quiet = device(lambda calls, *_, **__: played(300 + calls * 3000))
    assert Clock(*quiet, calibrate(*busy), FOR_SUBMISSION, 500).measure().disturbance == "Busy."


def beside_spells_of_work(call_us, spell_us, pause_us, start_us):
    """Times a call on a simulated GPU, of which another program takes `spell_us` after each `pause_us`."""
    state = SimpleNamespace(now_us=0, next_spell_us=start_us)

    def run(length_us):
        began_us = state.now_us
        state.now_us += length_us
        while state.next_spell_us < state.now_us:
            state.now_us += spell_us
            state.next_spell_us += spell_us + pause_us
        return state.now_us - began_us

    def play(calls, *_, **__):
        return played(300 + run(call_us))

    def conditions(needs_host, span_us):
        watch_us = max(span_us, 3000)
        return Conditions(OTHER_GPU_WORK if run(watch_us) > watch_us + 50 else None)

    parts = device(play, conditions=conditions, sampling_budget_s=0.4, patience_s=1)
    with mock.patch("time.monotonic", lambda: state.now_us / 1e6):
        return Clock(*parts, EmptyRounds({1: 300}), FOR_SUBMISSION, call_us).measure()


def test_a_long_call_beside_a_program_that_works_in_spells_is_nearly_always_timed_truly_or_marked():
    chance = random.Random(0)
    timings = []
    for _ in range(300):
        pause_us = 100_000 * 10 ** chance.uniform(-1, 1.5)
        timings.append(
            beside_spells_of_work(100_000, chance.uniform(5000, 50_000), pause_us, chance.random() * pause_us)
        )
    ranked_us = [timing.burst_us for timing in timings if not timing.disturbance]
    assert len(ranked_us) > 30
    assert sum(time_us > 101_000 for time_us in ranked_us) <= 0.03 * len(timings)


@pytest.mark.parametrize(("single_us", "lowest_us"), [(33, 30), (34.5, 29.8), (100, 30)])
def test_an_interval_reaches_down_to_the_bursts_when_single_calls_set_the_time(single_us, lowest_us):
    timing = Timing(burst_us=30, single_us=single_us, calls_per_burst=32, bursts=5, singles=15, blocking=True)
    assert timing.time_us * (1 - timing.margin) == pytest.approx(lowest_us, abs=0.1)
