"""From a manifest as a user holds it to plain dicts and lists, spelled as the API spells them."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from kubeqty._values._resources import with_units
from kubeqty._yaml import Unquoted
from kubeqty.cluster._decode._values import dig, is_model, members
from kubeqty.cluster._schema._rows import ROWS, Form, spellings

_ROWS = [row for rows in ROWS.values() for row in rows]
_JSON_KEYS = {spelling: key for row in _ROWS for key in row.path for spelling in spellings(key)}
# The keys in these are names that people chose, and keep their spelling.
_FREE_FORM = {row.path[-1] for row in _ROWS if Form.LABELS <= row.form <= Form.AMOUNTS}
_FREE_FORM |= {"annotations"}
_FLAGS = {row.path[-1] for row in _ROWS if row.form is Form.FLAG}
_TEXTS = {row.path[-1] for row in _ROWS if row.form in (Form.TEXT, Form.SCALAR)}
_SNAKE_CASE = {"api_version", "init_containers", "node_name", "node_selector"}


def to_plain(value: Any) -> Any:
    """A copy, with no member that is None."""
    levels = map(members, (value, dig(value, "spec"), dig(value, "template", "spec")))
    is_dump = any(each and each.keys() & _SNAKE_CASE for each in levels)
    return _copied(value, is_dump)


def _copied(value: Any, is_dump: bool) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_copied(item, is_dump) for item in value]
    if is_model(value):
        pairs = {key: getattr(value, name) for name, key in value.attribute_map.items()}
        return {key: _copied(item, False) for key, item in pairs.items() if item is not None}
    mapping = members(value)
    if mapping is None:
        return value.isoformat() if isinstance(value, date) else value
    copy = {}
    for written, item in mapping.items():
        key = _camel_case(written) if is_dump else written
        if isinstance(item, Mapping) and key in _FREE_FORM:
            copy[key] = dict(with_units(item))
        elif item is not None:
            copy[key] = _copied(item, is_dump)
    return copy


def _camel_case(key: object) -> str:
    first, *rest = str(key).lstrip("_").split("_")
    return _JSON_KEYS.get(str(key)) or first + "".join(word.title() for word in rest)


def as_kubectl_reads(value: Any, key: object = None) -> Any:
    """With what YAML left unquoted as the number, the bool or the text that it stands for."""
    if isinstance(value, dict):
        is_text = key in _FREE_FORM
        return {
            name: str(item)
            if is_text and isinstance(item, Unquoted)
            else as_kubectl_reads(item, name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [as_kubectl_reads(item, key) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if key in _FLAGS and value.flag is not None:
        return value.flag
    is_number = value.removeprefix("-").isdigit() and len(value) < 19 and key not in _TEXTS
    return int(value) if is_number else str(value)
