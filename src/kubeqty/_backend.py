"""Chooses between the native mechanics and the pure ones: scanning text, and walking bytes."""

import os
from importlib.machinery import PathFinder


def _extension_exists() -> bool:
    # Looked for rather than imported, so that a broken extension raises when it is imported.
    folder = os.path.join(os.path.dirname(__file__), "_parsing")
    return PathFinder.find_spec("kubeqty._parsing._native", [folder]) is not None


NATIVE: bool = os.environ.get("KUBEQTY_PURE") != "1" and _extension_exists()
BACKEND: str = "native" if NATIVE else "python"
"""Which backend is in use: "native" for the compiled one, or "python"."""


def answer_signals() -> None:
    """A compiled loop calls this, since only the interpreter runs the handler of Ctrl-C."""
