"""Where a compute config holds memory."""

from collections.abc import Callable, Mapping
from typing import Any

from kubeqty import QuantityError, parse_bytes
from kubeqty._errors import in_field, quote
from kubeqty._parsing._messages import FEW_BYTES, few_bytes_error
from kubeqty._spelling import meant_by

Convert = Callable[[str, Any], object]

# A dict names keys, a list stands for every item, and None is a value to convert.
_NODE = {"required_resources": {"memory": None, "Memory": None}}
_CLUSTER = {
    "head_node": _NODE,
    "worker_nodes": [_NODE],
    "head_node_type": _NODE,
    "worker_node_types": [_NODE],
}
_CONFIG = {**_CLUSTER, "configs": [_CLUSTER], "deployment_configs": [_CLUSTER]}
_INLINE = {**_CONFIG}  # In the file of a job, a service or a workspace. It may be a name instead.
_FILE = {**_CONFIG, "compute_config": _INLINE, "job_config": {"compute_config": _INLINE}}


def map_memories(config: object, convert: Convert) -> dict[str, Any]:
    """Rebuild the containers that lead to a memory, so that one shared with another place stays."""
    if not isinstance(config, Mapping):
        raise ValueError("a compute config is a mapping, with keys such as head_node")
    result: dict[str, Any] = _map(config, _FILE, "", convert)
    return result


def _map(value: Any, shape: Any, path: str, convert: Convert) -> Any:
    if value is None or (shape is _INLINE and not isinstance(value, Mapping | list)):
        return value
    if shape is None:
        return convert(path, value)
    if isinstance(shape, list):
        if not isinstance(value, list | tuple):
            raise ValueError(f"{path}: expected a list")
        return [_map(item, shape[0], f"{path}[{n}]", convert) for n, item in enumerate(value)]
    if not isinstance(value, Mapping):
        raise ValueError(f"{path}: expected a mapping")
    for key in value:
        if key not in shape and isinstance(key, str) and (meant := meant_by(key, shape)):
            where = f"{path}.{key}".lstrip(".")
            raise ValueError(f"{quote(where)} is no key of Anyscale's; did you mean {meant}?")
    return {
        key: _map(item, shape[key], f"{path}.{key}".lstrip("."), convert) if key in shape else item
        for key, item in value.items()
    }


class BadValues:
    """Gathers errors, so that one run shows all that there is to mend."""

    def __init__(self) -> None:
        self._errors: list[QuantityError] = []

    def to_bytes(self, where: str, value: Any) -> int | None:
        try:
            count = parse_bytes(value)
            if isinstance(value, str) and value.endswith("m") and 0 < count < FEW_BYTES:
                raise few_bytes_error(value, count)
            return count
        except (QuantityError, TypeError) as error:
            self._errors.append(in_field(where, value, error))
            return None

    def raise_if_any(self) -> None:
        if self._errors:
            first = self._errors[0]
            raise type(first)("\n".join(map(str, self._errors)), first.input, first.reason)
