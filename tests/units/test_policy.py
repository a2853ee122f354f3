"""Who comes onto a device next."""

import random
from dataclasses import replace

import pytest

from kerneljudge.runtime.policy import PATIENCE_FOR_REFEREE_S, Admission, Idle, Request, Room, admit_next

ROOM = Room(seats=3, memory_bytes=100)


def admit(waiting, present=(), idle=(), last_turns=(), now=0):
    return admit_next(waiting, present, idle, dict(last_turns), ROOM, now)


def test_the_owner_who_has_waited_longest_for_a_turn_goes_next():
    waiting = [Request("ada", "p"), Request("ada", "q"), Request("bo", "p", since=9)]
    assert admit(waiting, last_turns={"ada": 5}).request == 2
    assert admit(waiting, last_turns={"ada": 5, "bo": 6}).request == 0


def test_nobody_joins_an_owner_for_whom_another_is_waiting():
    present, own = [Request("ada", "p")], Request("ada", "q")
    assert admit([own], present, last_turns={"ada": 5}).request == 0
    assert admit([own, Request("bo", "q", since=9)], present, last_turns={"ada": 5}) is None


def test_a_prepared_referee_is_used_before_another_is_prepared():
    waiting, idle = [Request("ada", "p"), Request("ada", "q", since=100)], [Idle("q", 10)]
    assert admit(waiting, idle=idle, now=101) == Admission(1, 0, ())
    assert admit(waiting, now=101) == Admission(0, None, ())


@pytest.mark.parametrize(
    ("is_preparing", "waited", "is_admitted"), [(False, 0.5, False), (False, 2, True), (True, 2, False)]
)
def test_a_problem_gets_a_second_referee_only_once_waiting_has_cost_as_much(is_preparing, waited, is_admitted):
    present = [Request("ada", "p", is_preparing=is_preparing)]
    assert bool(admit([Request("ada", "p")], present, now=waited * PATIENCE_FOR_REFEREE_S)) is is_admitted


def test_a_device_that_is_half_full_prepares_no_problem_twice():
    present = [Request("ada", "p"), Request("ada", "q")]
    assert admit([Request("ada", "p"), Request("ada", "r")], present, now=100).request == 1
    assert admit([Request("ada", "p")], present, now=100) is None


def test_another_owners_reference_leaves_and_a_trusted_one_stays_while_it_fits():
    idle = [Idle("old", 40), Idle("hers", 1, "ada"), Idle("new", 40)]
    assert admit([Request("bo", "p", 10)], idle=idle).evicted == (1,)
    assert admit([Request("bo", "p", 50)], idle=idle).evicted == (0, 1)
    assert admit([Request("bo", "new", is_alone=True)], idle=idle) == Admission(0, None, (0, 1, 2))


@pytest.mark.parametrize("seed", range(20))
def test_every_request_gets_the_device_and_no_rule_is_ever_broken(seed):
    chance = random.Random(seed)
    sizes = {name: chance.choice([5, 30, 60, 150]) for name in "pqrs"}
    waiting, present, idle, turns, served = [], [], [], {}, 0
    for now in range(1, 2000):
        if now <= 60:
            owner, name = chance.choice("abc"), chance.choice("pqrs")
            key = name + owner * (name == "s")  # that reference is each owner's own
            waiting.append(Request(owner, key, sizes[name], chance.random() < 0.1, now))
        while found := admit(waiting, present, idle, turns, now):
            request = waiting.pop(found.request)
            assert found.reused is None or idle[found.reused].problem == request.problem
            idle = [each for at, each in enumerate(idle) if at not in (found.reused, *found.evicted)]
            present.append(replace(request))
            turns[request.owner] = now
            together = [*present, *idle]
            assert {each.owner for each in together} - {None} == {request.owner}
            assert len(present) <= ROOM.seats
            if len(together) > 1:
                assert sum(each.memory_bytes for each in together) <= ROOM.memory_bytes
                assert not any(each.is_alone for each in present)
        if present and chance.random() < 0.5:
            left = present.pop(chance.randrange(len(present)))
            idle.append(Idle(left.problem, left.memory_bytes, left.owner if left.problem[0] == "s" else None))
            served += 1
    assert served == 60
