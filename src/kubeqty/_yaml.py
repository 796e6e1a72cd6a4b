"""YAML events within limits, and plain values built from them."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

import yaml

MAX_DEPTH = 100
ALIAS_NODES = 1_000_000  # What aliases may add to a document,
ALIAS_NODES_PER_WRITTEN = 10  # and how much more for each node that is written out.
CHARACTERS_PER_NODE = 32  # A long scalar counts as several.

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_CONSTANTS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_OTHER_BASE = re.compile(
    r"[-+]?(?:(0[0-7]{1,24})|0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}"
    r"|[1-9][0-9]{0,19}(?:_[0-9]+){1,7})"
)
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_NUMERAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORDS = {
    spelling: value
    for value, words in {True: ("y", "yes", "on"), False: ("n", "no", "off")}.items()
    for word in words
    for spelling in (word, word.title(), word.upper())
}


class Unquoted(str):
    """Text that kubectl takes for a number or a bool. As a float, an amount would lose digits."""

    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)  # A pickle must name no private module.

    @property
    def flag(self) -> bool | None:
        return _WORDS.get(self)


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


def refusal(problem: str, event: yaml.Event) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def describe(error: yaml.YAMLError, text: str = "") -> str:
    """One line, where PyYAML writes several. `text` is the start of the input, to quote from."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        number = error.problem_mark.line
        line = "".join(text.splitlines()[number : number + 1])
        problem = str(error.problem).replace("start any token", "start any token, such as a tab")
        return f"line {number + 1}: {problem}" + (f", at {line[:60]!r}" if line else "")
    if isinstance(error, yaml.reader.ReaderError):
        return f"position {error.position}: not UTF-8 text ({error.reason})"
    return " ".join(str(error).split())


def bounded_events(source: str | Readable) -> Iterator[yaml.Event]:
    """Parse, and refuse what would be too deep or too large once built."""
    sizes: dict[str, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    written = added = 0
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // CHARACTERS_PER_NODE
            written += size
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, written + added))
            written += 1
            if len(unclosed) > MAX_DEPTH:
                raise refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", event)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            if anchor:
                sizes[anchor] = written + added - before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise refusal(f"alias *{event.anchor} has no complete anchor before it", event)
            added += sizes[event.anchor]
            if added > ALIAS_NODES + ALIAS_NODES_PER_WRITTEN * written:
                raise refusal(f"aliases expand past the limit of {ALIAS_NODES:,} nodes", event)
        elif isinstance(event, yaml.DocumentStartEvent):
            sizes.clear()
        yield event


class YamlBuilder:
    """Builds values one at a time, so that a long list need not be held whole."""

    merge_overrides = True  # As for kubectl, where << replaces the keys written before it.

    def __init__(self, source: str | Readable) -> None:
        self._events = bounded_events(source)
        self._anchors: dict[str | None, Any] = {}

    def documents(self) -> Iterator[yaml.Event]:
        """The first event of each document. Build it before asking for the next."""
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield next(self._events)

    def children(self) -> Iterator[yaml.Event]:
        """The first event of each value in the collection that has just begun."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def members(self, mapping: dict[str, Any]) -> Iterator[tuple[str, yaml.Event]]:
        """Each key of the mapping that has just begun. What `<<` brings goes into `mapping`."""
        seen = set()
        for event in self.children():
            if not isinstance(event, yaml.ScalarEvent):
                raise refusal("a key must be text; is this an unrendered template?", event)
            self._anchors[event.anchor] = event.value
            if event.value == "<<" and event.implicit[0]:
                self._merge(mapping, next(self._events))
            elif event.value in seen:
                raise refusal(f"the key {event.value[:80]!r} appears twice", event)
            else:
                seen.add(event.value)
                yield event.value, next(self._events)

    def build(self, event: Any) -> Any:
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            if event.tag == "tag:yaml.org,2002:binary":
                raise refusal("!!binary is not read", event)
            is_plain = event.tag in _TYPED or (event.implicit[0] and event.tag is None)
            value = plain_scalar(event.value) if is_plain else event.value
        elif isinstance(event, yaml.AliasEvent):
            return self._anchors[event.anchor]
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(child) for child in self.children()]
        else:
            value = {}
            for key, child in self.members(value):
                value[key] = self.build(child)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _merge(self, mapping: dict[str, Any], event: yaml.Event) -> None:
        merged = self.build(event)
        brought: dict[str, Any] = {}
        for source in reversed(merged) if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise refusal("<< takes a mapping or a list of mappings", event)
            brought |= source
        mapping |= brought if self.merge_overrides else brought | mapping


def plain_scalar(text: str) -> str | bool | int | None:
    """What unquoted text means. Like kubectl, this reads 010 as 8."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    number = _OTHER_BASE.fullmatch(text) if len(text) < 70 else None
    if number:
        return int(text, 8 if number[1] else 0)
    return Unquoted(text) if text in _WORDS or _NUMERAL.fullmatch(text) else text
