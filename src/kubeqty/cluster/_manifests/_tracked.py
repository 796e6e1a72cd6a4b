"""One mapping in a manifest. It notes which keys are read, so that a typo of one can be refused."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from kubeqty._errors import quote
from kubeqty.cluster._decode._values import as_flag, as_integer, as_scalar, as_text, expected
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._manifests._typos import check_keys, check_within
from kubeqty.cluster._rules._budgets import is_share

Value = TypeVar("Value")


class TrackedMapping:
    def __init__(
        self, value: Any, path: str = "", parts: dict[str, TrackedMapping] | None = None
    ) -> None:
        if value is not None and not isinstance(value, dict):
            raise expected("object", value).within(path)
        self.value: dict[str, Any] = value or {}
        self.path = path
        self._read: set[str] = set()
        self._valid: set[str] = set()
        self._checked_inside: tuple[str, ...] = ()
        self._parts = {} if parts is None else parts  # All of the workload's, by path
        self._parts[path] = self

    def __getitem__(self, key: str) -> TrackedMapping:
        path = self.path_of(key)
        return self._parts.get(path) or TrackedMapping(self.get(key), path, self._parts)

    def get(self, key: str) -> Any:
        self._read.add(key)
        return self.value.get(key)

    def path_of(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def each(self, key: str) -> Iterator[TrackedMapping]:
        items = self.get(key) or []
        if not isinstance(items, list):
            raise expected("array", items).within(self.path_of(key))
        for index, item in enumerate(items):
            yield TrackedMapping(item, f"{self.path_of(key)}[{index}]", self._parts)

    def count(self, key: str, default: int) -> int:
        return self._typed(key, as_count, default)

    def flag(self, key: str) -> bool:
        return self._typed(key, as_flag, False)

    def text(self, key: str, default: str = "") -> str:
        return self._typed(key, as_text, default)

    def share(self, key: str, default: str) -> str:
        """A count or a percentage, such as "1" or "25%"."""
        return self._typed(key, _as_share, default)

    def texts(self, key: str) -> dict[str, str]:
        """A map whose keys people choose, such as labels."""
        return self._typed(key, _as_texts, {})

    def allowing(self, *keys: str) -> TrackedMapping:
        """These are valid here, though they matter elsewhere or resemble what matters."""
        self._valid.update(keys)
        return self

    def metadata(self) -> TrackedMapping:
        metadata = self["metadata"]
        return metadata.allowing("namespace", "labels", "resourceVersion", "deletionTimestamp")

    def annotations(self) -> dict[str, str]:
        return self.metadata().texts("annotations")

    def checking_inside(self, *keys: str) -> TrackedMapping:
        """These keys are not read. A field that was indented under one by mistake is refused."""
        self._checked_inside = keys
        return self

    def keys_read(self) -> set[str]:
        """In the whole workload."""
        return {key for part in self._parts.values() for key in part._read}

    def check_typos(self) -> None:
        """Of the whole workload, once all of it has been read."""
        elsewhere = self.keys_read()
        for part in self._parts.values():
            try:
                check_keys(part.value, part._read, part._valid, elsewhere)
                inside = {key: part.value.get(key) for key in part._checked_inside}
                check_within(inside, ("matchLabels", "matchExpressions"), elsewhere)
            except BadField as bad:
                raise bad.within(part.path) from None

    def _typed(self, key: str, convert: Callable[[Any], Value], default: Value) -> Value:
        value = self.get(key)
        try:
            return default if value is None else convert(value)
        except BadField as bad:
            raise bad.within(self.path_of(key)) from None


def _as_texts(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise expected("object", value)
    return {as_text(key): as_scalar(item) for key, item in value.items()}


def _as_share(value: object) -> str:
    if not is_share(text := as_scalar(value)):
        raise BadField("", f"{quote(value)} is no count or percentage")
    return text


def as_count(value: object) -> int:
    try:
        if (count := as_integer(value)) >= 0:
            return count
    except BadField:
        pass
    raise BadField("", f"{quote(value)} is not a count")
