"""The empty round, whose length is taken off every time."""

from itertools import cycle
from types import SimpleNamespace

import pytest

from kerneljudge.referee.clock import calibrate


@pytest.mark.parametrize(
    ("lengths_us", "expected_us"),
    [([100, 103, 104, 105, 140], 104), ([100, 104, 104, 104, 9000], 104), ([2400, 2400, 100, 2400, 4700], 100)],
    ids=["none held up", "one held up", "most held up"],
)
def test_another_program_on_the_device_does_not_lengthen_the_empty_round(lengths_us, expected_us):
    lengths = cycle(lengths_us)
    rounds = SimpleNamespace(
        side=SimpleNamespace(layout=SimpleNamespace(max_calls=4)),
        play=lambda *_: SimpleNamespace(elapsed_us=next(lengths)),
    )
    assert calibrate(rounds) == dict.fromkeys((1, 2, 4), expected_us)
