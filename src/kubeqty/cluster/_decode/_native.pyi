from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, final

from kubeqty.cluster._decode._window import Window
from kubeqty.cluster._schema._changes import Change
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._schema._records import Footprint

__all__ = ["FORMS", "Walker", "step_through", "use_form", "usual_footprint"]

FORMS: tuple[str, ...]

def usual_footprint(data: object) -> Footprint | None: ...
def use_form(form: str) -> None: ...
def step_through(entries: dict[Any, Any]) -> list[tuple[int, Any, Any]]: ...

@final
class Walker:
    def __new__(
        cls,
        builders: Mapping[Kind[Any], Callable[..., Any]],
        keep: int = 0,
        annotations: tuple[str, ...] = (),
    ) -> Walker: ...
    def read_object(self, value: object, kind: Kind[Any]) -> tuple[Any, str]: ...
    def read_usual(self, value: object) -> Any: ...
    def read_objects(
        self, values: Sequence[object], start: int, kind: Kind[Any] | None, found: list[Any]
    ) -> int: ...
    def read_json(
        self,
        data: bytes,
        at: int,
        listed: bool,
        kind: Kind[Any] | None,
        found: list[Any],
        guessed: list[Any],
    ) -> tuple[int, bool]: ...
    def read_bodies(self, window: Window) -> Iterator[list[Change]]: ...
    def read_watch(self, window: Window) -> Iterator[list[Change]]: ...
