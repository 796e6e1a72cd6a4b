"""Node types from a file that a person wrote."""

from dataclasses import fields
from typing import Any

from kubeqty._errors import quote, warn
from kubeqty._parsing._messages import FEW_BYTES
from kubeqty._public import public
from kubeqty._spelling import meant_by
from kubeqty._yaml import Unquoted
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._ingest import name_of, read_documents
from kubeqty.cluster._manifests._tracked import as_count
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import distinct

MOST_TYPES = 10_000

_KEYS = [each.name for each in fields(NodeType)]


@public
def read_node_types(source: object) -> list[NodeType]:
    """Read a YAML or JSON list of `NodeType` fields from a path, bytes or a binary file."""
    documents = [each for each in read_documents(source) if each is not None]
    lists = [document if isinstance(document, list) else [document] for document in documents]
    entries = [entry for listed in lists for entry in listed]
    try:
        if not 0 < len(entries) <= MOST_TYPES:
            raise ValueError(f"must list between 1 and the limit of {MOST_TYPES:,} node types")
        return distinct(_node_type(number, entry) for number, entry in enumerate(entries, 1))
    except (ValueError, TypeError) as error:
        raise IngestError(str(error), name_of(source)) from None


def _node_type(number: int, entry: Any) -> NodeType:
    where = f"node type {number}"
    if not isinstance(entry, dict):
        raise ValueError(f"{where} must be a mapping with a name and resources, not {quote(entry)}")
    for key in entry.keys() - _KEYS:
        meant = meant_by(key, _KEYS)
        advice = f"did you mean {meant}?" if meant else f"the keys are {', '.join(_KEYS)}"
        raise ValueError(f"{where}: {quote(key)} is no key; {advice}")
    given = {key: value for key, value in entry.items() if value is not None}
    for key in "name", "resources":
        if key not in given:
            raise ValueError(f"{where} has no {key}")
    try:
        for key in given.keys() & {"max_nodes", "group_size"}:
            given[key] = as_count(given[key])
        for key in given.keys() & {"devices", "volume_limits", "cost_is_size"}:
            given[key] = _typed(given[key])
    except BadField as bad:
        raise ValueError(f"{where}: {key}: {bad.cause}") from None
    made = NodeTemplate(NodeType(**given)).type  # A template checks the taints.
    for name in made.resources:
        if (meant := meant_by(name, ("cpu", "memory", "pods"))) not in (None, name):
            raise ValueError(f"{where}: {quote(name)} is no resource; did you mean {meant}?")
    if 0 < made.resources.get("memory", 0) < FEW_BYTES:
        warn(f"{where} has {made.resources['memory']} bytes of memory; did you mean Gi?")
    return made


def _typed(value: Any, key: object = None) -> Any:
    """With what YAML left unquoted as the integer or the bool that it stands for."""
    if isinstance(value, dict):
        return {name: _typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    if not isinstance(value, Unquoted) or key in ("version", "string"):
        return value
    if value.flag is not None:
        return value.flag
    return int(value) if value.removeprefix("-").isdigit() else str(value)
