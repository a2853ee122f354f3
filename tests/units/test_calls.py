"""How the player waits for its next round."""

from types import SimpleNamespace

import pytest
import torch

from kerneljudge.player.calls import Caller
from kerneljudge.protocol import Round, Style


@pytest.mark.parametrize(
    ("awake_s", "style", "waits"),
    [
        (600, Style.BLOCKING, ["sleeps", "spins", "spins"]),
        (600, Style.QUEUED, ["sleeps", "sleeps"]),
        (0, Style.BLOCKING, ["sleeps", "sleeps"]),
    ],
)
def test_a_player_spins_after_a_blocking_round_where_its_device_asks_for_that(awake_s, style, waits):
    orders = [Round(number=number, calls=1, style=style, is_baseline=number == 1, is_empty=True) for number in (1, 2)]
    last, seen = orders[-1], []

    def receive(*_):
        seen.append("sleeps")
        return orders.pop(0)

    def poll(*_):
        seen.append("spins")
        return orders.pop(0) if seen.count("spins") == 2 else None

    def nothing(*_):
        pass

    layout = SimpleNamespace(arena_bytes=1)
    side = SimpleNamespace(
        awake_s=awake_s, arena=torch.zeros(1), layout=layout, window=nothing, play_blocking=nothing, play_queued=nothing
    )
    referee = SimpleNamespace(send=nothing, receive=receive, poll=poll)
    assert Caller(side, referee, None).serve_baseline(nothing) is last
    assert seen == waits
