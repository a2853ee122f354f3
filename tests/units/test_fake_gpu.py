"""What precompiling makes of a model, with no device."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

from kerneljudge.player import fake_gpu


class _Counting(torch.utils._python_dispatch.TorchDispatchMode):
    steps = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.steps += 1
        return func(*args, **(kwargs or {}))


def run_faked(layer, shape):
    with fake_gpu._AsGpu("meta"), _Counting() as counted:
        outputs = layer(torch.empty(shape, device="meta"))
    return [each.shape for each in tree_leaves(outputs)], counted.steps


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (torch.nn.LSTM, {"num_layers": 2, "bidirectional": True}),
        (torch.nn.LSTM, {"proj_size": 3}),
        (torch.nn.GRU, {}),
        (torch.nn.RNN, {}),
        (torch.nn.RNN, {"nonlinearity": "relu"}),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_a_recurrent_layer_gives_its_shapes_in_as_few_steps_however_long_its_sequence(kind, settings, batch_first):
    real, faked = (kind(4, 5, batch_first=batch_first, device=device, **settings) for device in ("cpu", "meta"))
    for shape in [(6, 7, 4), (6, 4)]:
        assert run_faked(faked, shape)[0] == [each.shape for each in tree_leaves(real(torch.zeros(shape)))]
    assert run_faked(faked, (20, 20, 4))[1] == run_faked(faked, (2, 2, 4))[1]


@pytest.mark.parametrize("read", [lambda x: x.item(), float], ids=["item", "float"])
def test_a_float_is_guessed_only_where_there_is_none_to_read(read):
    with fake_gpu._GuessingFloats():
        assert 0 < read(torch.empty((), device="meta")) < 1
        assert read(torch.tensor(3.0)) == 3
        for dtype in (torch.int64, torch.bool):
            with pytest.raises(RuntimeError, match="meta"):
                read(torch.empty((), dtype=dtype, device="meta"))


def test_a_loop_that_waits_for_a_guessed_float_to_change_is_ended():
    error = torch.empty((), device="meta")
    with fake_gpu._GuessingFloats(), pytest.raises(RuntimeError, match="meta"):
        for _ in range(1000):
            error.item()
