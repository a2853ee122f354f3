import warnings

import torch

ROWS, ENTRIES, MARGIN = 1 << 21, 1 << 26, 1 << 15

warnings.filterwarnings("ignore", "Sparse")  # that it is in beta, and that its invariants are not checked


class Model(torch.nn.Module):
    def forward(
        self, starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
    ) -> torch.Tensor:
        return torch.sparse_csr_tensor(starts, columns, values, (len(starts) - 1, len(x))) @ x


def get_inputs() -> list[torch.Tensor]:
    starts = torch.randint(ENTRIES + 1, (ROWS + 1,)).sort().values
    starts[0], starts[-1] = 0, ENTRIES
    rows = torch.repeat_interleave(starts.diff(), output_size=ENTRIES)
    walked = torch.randint(1, 16, (ENTRIES,)).cumsum(0)
    columns = rows + (walked - walked[starts[rows]]).clamp(max=MARGIN)
    return [starts.int(), columns.int(), torch.randn(ENTRIES), torch.randn(ROWS + MARGIN)]


def get_init_inputs() -> list[object]:
    return []
