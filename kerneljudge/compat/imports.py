"""Hooks a package when a submission imports it. Importing it sooner would cost seconds, and freeze its settings."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_Execute = Callable[[ModuleType], None]


def after_import(name: str, hook: Callable[[ModuleType], None]) -> None:
    """Calls `hook` with the module as soon as it has been imported, which may be now."""

    def execute_and_hook(execute: _Execute, module: ModuleType) -> None:
        execute(module)
        hook(module)

    if name in sys.modules:
        hook(sys.modules[name])
    else:
        sys.meta_path.insert(0, _HookingFinder(name, execute_and_hook))


def during_import(name: str, context: Callable[[], AbstractContextManager[object]]) -> None:
    """The module will be imported within the context."""

    def execute_within(execute: _Execute, module: ModuleType) -> None:
        with context():
            execute(module)

    sys.meta_path.insert(0, _HookingFinder(name, execute_within))


class _HookingFinder(MetaPathFinder):
    def __init__(self, name: str, wrapper: Callable[[_Execute, ModuleType], None]) -> None:
        self._name = name
        self._wrapper = wrapper

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]  # other hooks of this module are among them
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module
        vars(spec.loader)["exec_module"] = lambda module: self._wrapper(execute, module)
        return spec
