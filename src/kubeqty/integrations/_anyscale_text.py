"""Converts a compute config by editing its text, so that comments and layout survive."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from kubeqty._yaml import YamlBuilder, describe
from kubeqty.integrations._anyscale_paths import BadValues, map_memories

MAX_LENGTH = 4 * 1024 * 1024

_BOM = "\ufeff"
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(eq=False)
class _Site:
    """A scalar, or an alias of one, where it is written. Aliased collections share their sites."""

    value: object
    event: Any
    origin: _Site | None = None


class _SiteBuilder(YamlBuilder):
    merge_overrides = False  # Anyscale reads with PyYAML, where a written key always wins.

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.aliases: dict[_Site, list[_Site]] = {}

    def build(self, event: Any) -> Any:
        value = super().build(event)
        if isinstance(event, yaml.ScalarEvent) and value is not None:
            value = self._anchors[event.anchor] = _Site(value, event)
        elif isinstance(event, yaml.AliasEvent) and isinstance(value, _Site):
            alias = _Site(value.value, event, origin=value)
            self.aliases.setdefault(value, []).append(alias)
            return alias
        return value


def normalize(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the config is longer than the limit of {MAX_LENGTH:,} characters")
    body = text.removeprefix(_BOM)
    # JSON's surrogate pairs are not YAML. This copy is only parsed, and has the same positions.
    builder = _SiteBuilder(_SURROGATE_ESCAPE.sub(r"\\u00", body))
    try:
        documents = [builder.build(start) for start in builder.documents()]
    except yaml.YAMLError as error:
        raise ValueError(f"cannot be read as YAML or JSON: {describe(error, body)}") from None
    edits = _edits([each for each in documents if each is not None], builder.aliases)
    return text[: len(text) - len(body)] + _edited(body, edits)


def _edits(documents: list[Any], aliases: dict[_Site, list[_Site]]) -> dict[_Site, int]:
    bad = BadValues()
    uses_as_memory: Counter[_Site] = Counter()
    wanted: dict[_Site, tuple[str, int]] = {}

    def visit(path: str, site: object) -> None:
        if not isinstance(site, _Site):
            bad.to_bytes(path, site)
            return
        where = f"line {site.event.start_mark.line + 1}: {path}"
        count = bad.to_bytes(where, site.value)
        uses_as_memory[site] += 1
        if count is not None and not _is_integer(site.origin or site, count):
            wanted.setdefault(site, (where, count))

    for document in documents:
        map_memories(document, visit)
    bad.raise_if_any()

    uses = Counter(_sites(documents))
    shared = [
        f"{where}: shares an anchor with a value that must not change; write it out on its own"
        for site, (where, _) in wanted.items()
        if any(uses[each] != uses_as_memory[each] for each in (site, *aliases.get(site, ())))
    ]
    if shared:
        raise ValueError("\n".join(shared))
    return {site: count for site, (_, count) in wanted.items() if site.origin not in wanted}


def _is_integer(site: _Site, count: int) -> bool:
    if "o" in site.event.value.lower():  # To PyYAML, 0o17 is text.
        return False
    return isinstance(site.value, int) or (site.event.implicit[0] and site.value == str(count))


def _sites(value: object) -> Iterator[_Site]:
    if isinstance(value, _Site):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _sites(child)


def _edited(text: str, edits: dict[_Site, int]) -> str:
    line_starts = [0, *(match.end() for match in _LINE_BREAK.finditer(text)), len(text)]

    def offset(mark: Any) -> int:
        return int(line_starts[mark.line] + mark.column)

    pieces, copied = [], 0
    for site in sorted(edits, key=lambda site: offset(site.event.start_mark)):
        start, end = offset(site.event.start_mark), offset(site.event.end_mark)
        if "#" in text[start:end]:
            line = site.event.start_mark.line + 1
            raise ValueError(f"line {line}: a comment lies inside the memory value; move it after")
        anchor = f"&{site.event.anchor} " if site.event.anchor and not site.origin else ""
        pieces += [text[copied:start], f"{anchor}{edits[site]}"]
        copied = start + len(text[start:end].rstrip())  # A block scalar takes in its line ends.
    return "".join([*pieces, text[copied:]])
