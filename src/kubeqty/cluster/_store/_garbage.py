"""Brief work that makes many objects, and keeps them."""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def collector_paused(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Left on, the garbage collector would walk them again and again, and free none."""

    # No `contextmanager`: its exit makes an object, which would set the collector off at once.
    @wraps(work)
    def paused(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        # Only a thread that finds it on turns it off, so it cannot be left off by a race.
        if not gc.isenabled():
            return work(*arguments, **options)
        try:
            gc.disable()
            return work(*arguments, **options)
        finally:
            gc.enable()

    return paused
