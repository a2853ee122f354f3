"""The engine, the Python API and the CLI. This package knows no web framework, database or queue.

result = kerneljudge.judge("softmax", Path("my_kernel.py"))
"""

import importlib
from typing import TYPE_CHECKING, Any

from kerneljudge.version import __version__

if TYPE_CHECKING:
    from kerneljudge.authoring.check import check_problem
    from kerneljudge.contract import Result, Verdict
    from kerneljudge.pipeline import judge

__all__ = ["Result", "Verdict", "__version__", "check_problem", "judge"]

_HOMES = {
    "Result": "contract",
    "Verdict": "contract",
    "check_problem": "authoring.check",
    "describe_device": "pipeline",
    "judge": "pipeline",
    "load_problem": "contract",
}


def __getattr__(name: str) -> Any:
    # A name is imported on first use, because the engine needs the `worker` extra and `--help` should be quick.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
