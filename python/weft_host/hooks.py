"""Runs a function around the import of a module, so that nothing is imported in advance."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[Any], None]

_waiting: dict[str, list[Hook]] = {}
_preparations: dict[str, Callable[[], object]] = {}


class _Finder:
    def find_spec(self, name: str, path: Any, *_: object) -> ModuleSpec | None:
        if preparation := _preparations.pop(name, None):
            preparation()
        others = (finder for finder in sys.meta_path if finder is not self and name in _waiting)
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, inner: Any):
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self.inner  # type: ignore[union-attr]
        self.inner.exec_module(module)
        for hook in _waiting.pop(module.__name__, []):
            hook(module)


sys.meta_path.insert(0, _Finder())


def after_import(name: str, hook: Hook) -> None:
    if name in sys.modules:
        hook(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(hook)


def before_import(name: str, preparation: Callable[[], object]) -> None:
    _preparations[name] = preparation
