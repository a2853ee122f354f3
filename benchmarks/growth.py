"""Does a worker grow? Its memory, descriptors, processes and scratch folders, in the course of many judgements."""

import itertools
import os
import tempfile
import time
from pathlib import Path

import click

from benchmarks.service import service
from kerneljudge.contract import Manifest, Problem

_MODEL = "import torch\nclass {}(torch.nn.Module):\n    def forward(self, x):\n        {}\n"
_REFERENCE = _MODEL.format("Model", "return x.tanh()") + "def get_inputs():\n    return [torch.randn(256, 256)]\n"
_BUILD = (
    "return __import__('torch.utils.cpp_extension').utils.cpp_extension.load_inline("
    "'k', 'at::Tensor f(at::Tensor x) {{ return x.tanh(); }} // {number}', functions='f').f(x)"
)
_MIX = [  # forward, mode, verdict
    *[("return x.tanh()", "test", "accepted")] * 5,
    ("return x", "test", "wrong_answer"),
    ("raise ValueError", "test", "runtime_error"),
    ("__import__('ctypes').string_at(0)", "test", "runtime_error"),
    ("return (", "test", "invalid"),
]
_MIX = [*_MIX, *_MIX, (_BUILD, "test", "accepted"), ("return x.tanh()", "ranked", "accepted")]
_STEPS = 5


def measure(server_pid: int, scratch: str) -> dict[str, int]:
    """Over the worker and all that it started."""
    time.sleep(3)  # the last judgement's wardens are exiting, and a GPU's spare pair is starting
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    family = [server_pid]
    for pid in family:
        family += [child for child, parent in parents.items() if parent == pid]
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in family[1:]]
    return {
        "memory_kib": sum(int(status.partition("RssAnon:")[2].split()[0]) for status in statuses),
        "descriptors": sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in family[1:]),
        "processes": len(family) - 1,
        "scratch_folders": len(list(Path(scratch).glob("kerneljudge-*/"))),
    }


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cpu", show_default=True)
@click.option("--count", default=500, show_default=True)
def main(device: str, count: int) -> None:
    problem = Problem(slug="tanh", manifest=Manifest(title="tanh", torch_compile=False), reference=_REFERENCE)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch
        with service([problem], device) as (client, server_pid):
            mix = itertools.cycle(_MIX)
            steps = [(f"After {count * step // _STEPS}", count // _STEPS) for step in range(1, _STEPS + 1)]
            for label, size in [("After the warm-up", len(_MIX)), *steps]:
                sent = [
                    (
                        client.submit("tanh", _MODEL.format("ModelNew", forward.format(number=time.time())), mode=mode),
                        verdict,
                    )
                    for forward, mode, verdict in itertools.islice(mix, size)
                ]
                for status, verdict in sent:
                    if (result := client.wait(status.id).result) is None or result.verdict != verdict:
                        raise click.ClickException(f"Expected {verdict}, and got {result}")
                click.echo(f"{label}: {measure(server_pid, scratch)}")


if __name__ == "__main__":
    main()
