"""Misspelled and misplaced keys. Ignored, they would make a pod ask for less, and so fit.

The table of fields says which keys matter, and where they stand. A key that resembles none of them
is left alone, since it may be a later release's.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from kubeqty._errors import quote, warn
from kubeqty._spelling import meant_by
from kubeqty._yaml import Unquoted
from kubeqty.cluster._decode._trees import Level, Step, steps_by_key
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._kinds import POD, Kind
from kubeqty.cluster._schema._pods import PREFERRED
from kubeqty.cluster._schema._rows import Form

# These are not looked into: they decide nothing, or their keys are free or of other kinds.
_OPAQUE = {"status", "annotations", "ownerReferences", "managedFields", PREFERRED}
_OPAQUE |= {"ephemeralContainers", "volumeAttributes", "options", "ephemeral", "projected"}
_OPAQUE |= {"evictionResponders", "claimRef", "attributes"}
# These are valid in so many places that they tell nothing by where they stand.
_COMMON = {"name", "kind", "type", "key", "value", "values", "operator", "effect", "action", "uid"}
_COMMON |= {"spec", "metadata", "status", "protocol", "apiVersion", "items", "object", PREFERRED}
_COMMON |= {"restartPolicy", "activeDeadlineSeconds", "annotations", "creationTimestamp"}
_ELSEWHERE = "in another part of the workload"
_RESOURCE_NAMES = ("cpu", "memory", "ephemeral-storage")
# Valid keys that are a letter or two from one that matters.
_LOOKALIKES = {"hostIPC", "hostPID", "generation", "selector", "command"}


def check_object(value: dict[str, Any], kind: Kind[Any], elsewhere: Collection[str] = ()) -> None:
    """`elsewhere` has the keys that matter in the workload round this pod template."""
    _Check(kind, elsewhere).mapping(value, steps_by_key(kind, deciding=True), "")


def check_keys(
    value: dict[str, Any], read: Collection[str], valid: Collection[str], elsewhere: Collection[str]
) -> None:
    """For one mapping of a workload: `read` matter here, and `valid` may stand here too."""
    check = _Check(POD, elsewhere)
    for key in value:
        if key not in read and key not in valid:
            check.unknown(key, read)


def check_within(value: Any, valid: Collection[str], elsewhere: Collection[str]) -> None:
    """For a part of a workload in which no key matters."""
    _Check(POD, elsewhere).within(value, valid)


class _Check:
    def __init__(self, kind: Kind[Any], elsewhere: Collection[str]) -> None:
        others = dict.fromkeys(sorted({*elsewhere} - _COMMON), _ELSEWHERE)
        self._homes = others | _homes(kind)
        # A volume's source and a device's configuration have all sorts of keys.
        self._looks_within = kind.family not in ("storage", "devices")

    def mapping(self, value: Any, level: Level, name: str) -> None:
        for key, item in value.items() if isinstance(value, dict) else ():
            step = level.get(key)
            if step is None and name == "resources" and key != "claims":
                raise BadField(str(key), "expected requests or limits here")
            if step is None:
                self.unknown(key, _keys(level))
            try:
                if key in _OPAQUE:
                    continue
                if step is not None:
                    self._known(item, step, key)
                elif self._looks_within:
                    self.within(item, ())
            except BadField as bad:
                raise bad.within(str(key)) from None

    def unknown(self, key: object, here: Collection[str]) -> None:
        if not isinstance(key, str) or key in _LOOKALIKES:
            return
        stem = key.lower().removesuffix("s")
        for other, home in self._homes.items():
            if other.lower().removesuffix("s") == stem and (key == other or len(stem) > 4):
                if other not in here:
                    raise BadField(key, f"belongs {home}, as {other}")
                place = "here" if home == _ELSEWHERE else home
                raise BadField(key, f"is misspelled: it belongs {place}, as {other}")
        if meant := meant_by(key, here):
            raise BadField(key, f"is no field of Kubernetes; did you mean {meant}?")
        if _is_resource_name(key):
            raise BadField(key, "belongs under resources, in its requests or limits")

    def within(self, value: Any, valid: Collection[str]) -> None:
        for where, key, item in _children(value):
            if key in _OPAQUE or key in valid:
                continue
            if key in self._homes:
                raise BadField(where, f"belongs {self._homes[key]}")
            try:
                self.within(item, valid)
            except BadField as bad:
                raise bad.within(where) from None

    def _known(self, value: Any, step: Step, key: str) -> None:
        is_list = step.row is not None and step.row.repeated and isinstance(value, list)
        is_map = step.form in (Form.LABELS, Form.PAIRS) and isinstance(value, dict)
        is_list |= step.row is not None and step.row.is_map
        for where, _, item in _children(value) if is_list or is_map else [("", None, value)]:
            try:
                if step.inner:
                    self.mapping(item, step.inner, key)
                elif is_map or step.form is Form.SCALAR:
                    _check_quotes(item, key)
            except BadField as bad:
                raise bad.within(where) from None


def _check_quotes(value: object, key: str) -> None:
    if isinstance(value, Unquoted) and value.flag is not None:
        raise BadField("", f"{value} needs quotes: to kubectl it is a bool, and text belongs here")
    if isinstance(value, Unquoted | int | float) and key != "resourceVersion":
        warn(f"{quote(value)} in {key} needs quotes: kubectl refuses it where text belongs")


def _children(value: Any) -> Iterator[tuple[str, object, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), key, item) for key, item in value.items())
    elif isinstance(value, list):
        yield from ((f"[{index}]", None, item) for index, item in enumerate(value))


def _is_resource_name(key: str) -> bool:
    return key in _RESOURCE_NAMES or key.startswith("hugepages-") or key.endswith(("/gpu", "/tpu"))


def _keys(level: Level) -> list[str]:
    """In their JSON spelling, which is the first of each step's."""
    return list({step: key for key, step in reversed(level.items())}.values())


@cache
def _homes(kind: Kind[Any]) -> dict[str, str]:
    """Where each key that matters belongs. Of two places, this is the deeper."""
    homes = {}
    places = {"spec": "in the pod's spec" if kind is POD else "in its spec"}
    places |= dict.fromkeys(["containers", "initContainers"], "in a container")
    levels = [("", steps_by_key(kind, deciding=True))]
    for name, level in levels:
        for key in _keys(level):
            if key not in _COMMON and key not in _OPAQUE and name != "volumes":
                homes[key] = places.get(name, f"under {name}" if name else "beside its kind")
            if key not in _OPAQUE and name != "volumes":
                levels.append((key, level[key].inner))
    return homes
