"""Work that makes many objects, and keeps them."""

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
        was_on = gc.isenabled()
        gc.disable()
        try:
            return work(*arguments, **options)
        finally:
            if was_on:
                gc.enable()

    return paused
