"""A ``google.colab`` that does nothing, so that a cell which mounts a drive still goes on."""

from __future__ import annotations

from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Inert(ModuleType):
    """A module whose every member can be looked up and called, to no effect."""

    def __getattr__(self, name: str) -> Inert:
        if name.startswith("_"):
            raise AttributeError(name)
        return Inert(f"{self.__name__}.{name}")

    def __call__(self, *arguments: Any, **options: Any) -> dict[str, bytes] | None:
        return {} if self.__name__.endswith(".upload") else None


class StandIn:
    """The last of Python's module finders: it is asked only when nothing real is installed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.split(".")[:2] in (["google"], ["google", "colab"]):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return (ModuleType if spec.name == "google" else Inert)(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass
