"""The engine, the Python API and the CLI. Knows no web, database or queue.

result = kerneljudge.judge("softmax", Path("my_kernel.py"))
"""

import importlib
from typing import TYPE_CHECKING, Any

from kerneljudge.version import __version__

if TYPE_CHECKING:
    from kerneljudge.authoring.check import check_problem
    from kerneljudge.contract import Problem, Result, Verdict, load_problem
    from kerneljudge.supervisor import describe_device, judge

__all__ = ["Problem", "Result", "Verdict", "__version__", "check_problem", "describe_device", "judge", "load_problem"]

_HOMES = {"judge": "supervisor", "describe_device": "supervisor", "check_problem": "authoring.check"}


def __getattr__(name: str) -> Any:
    # On first use: the engine needs the `worker` extra, and `--help` should not wait for pydantic.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'contract')}"), name)
