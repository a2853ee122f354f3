"""The engine, the Python API and the CLI. Knows no web, database or queue.

result = kerneljudge.judge("softmax", Path("my_kernel.py"))
"""

from typing import TYPE_CHECKING, Any

from kerneljudge.contract import Problem, Result, Verdict, load_problem
from kerneljudge.version import __version__

if TYPE_CHECKING:
    from kerneljudge.authoring.check import check_problem
    from kerneljudge.supervisor import describe_device, judge

__all__ = ["Problem", "Result", "Verdict", "__version__", "check_problem", "describe_device", "judge", "load_problem"]


def __getattr__(name: str) -> Any:
    # The engine needs the `worker` extra, and the client must import without it.
    if name in ("judge", "describe_device"):
        from kerneljudge import supervisor

        return getattr(supervisor, name)
    if name == "check_problem":
        from kerneljudge.authoring.check import check_problem

        return check_problem
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
