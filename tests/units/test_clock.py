"""The empty round, whose length is taken off every time."""

from itertools import cycle
from types import SimpleNamespace

import pytest

from kerneljudge.devices import cpu
from kerneljudge.referee.clock import calibrate


@pytest.mark.parametrize(
    ("lengths_us", "expected_us"),
    [([100, 104, 104, 104, 9000], 104), ([4000, 4000, 100, 4000, 8000], 150)],
    ids=["one held up", "most held up"],
)
def test_a_busy_cpu_does_not_lengthen_the_empty_round(lengths_us, expected_us):
    lengths = cycle(lengths_us)
    rounds = SimpleNamespace(
        side=SimpleNamespace(layout=SimpleNamespace(max_calls=4), empty_spread=cpu.Referee.empty_spread),
        play=lambda *_: SimpleNamespace(elapsed_us=next(lengths)),
    )
    assert calibrate(rounds) == dict.fromkeys((1, 2, 4), expected_us)
