"""Find the few features that predict an outcome, and how well they will do on new samples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from featsift._public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # scikit-learn and Numba take seconds to load, and `featsift --help` needs neither.
    if name in {"datasets", "scores"}:
        return import_module(f"featsift.{name}")
    if name == "__all__" or not name.startswith("_"):
        public = import_module("featsift._public")
        if hasattr(public, name):
            return getattr(public, name)
    raise AttributeError(f"module 'featsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "datasets", "scores"]
