from collections.abc import Iterator

from kubeqty.cluster._readers._window import Window
from kubeqty.cluster._records import Change

__all__ = ["read_bodies", "read_watch"]

def read_bodies(window: Window) -> Iterator[list[Change]]: ...
def read_watch(window: Window) -> Iterator[list[Change]]: ...
