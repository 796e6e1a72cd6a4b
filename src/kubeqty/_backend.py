"""Chooses between the compiled modules and pure Python."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder


def _extension_exists() -> bool:
    # Looked for rather than imported, so that a broken extension raises when it is imported.
    folder = os.path.join(os.path.dirname(__file__), "_scanner")
    return PathFinder.find_spec("kubeqty._scanner._native", [folder]) is not None


NATIVE: bool = os.environ.get("KUBEQTY_PURE") != "1" and _extension_exists()
BACKEND: str = "native" if NATIVE else "python"


def use_compiled(module: str) -> None:
    """Swap the calling module for the copy of it that setup.py compiles with Cython."""
    if NATIVE and not module.endswith("_native"):
        sys.modules[module] = import_module(f"{module}_native")
