"""The most work that one evaluation of a selector can take, and what it reads of a device.

The library cannot be stopped while it evaluates, so this is worked out beforehand. A unit of work
is about a nanosecond. A function that has no rule here is not evaluated at all.
"""

import re
from typing import NamedTuple

from kubeqty.cluster._rules._cel._functions import OWN_FUNCTIONS
from kubeqty.cluster._rules._cel._tree import Call, Constant, Expression, Loop, Variable
from kubeqty.cluster._rules._doubts import Undecided

MOST_WORK = 25_000_000  # For one device. This bounds the memory too.
# Twice what the API server lets a device have.
LONGEST_ATTRIBUTE, MOST_ATTRIBUTES = 128, 64
DRIVER = "<driver>"  # Stands for the text of device.driver

_STEP, _BYTE, _CALLBACK = 40, 4, 6_000  # Of work
_WORD = 8  # The size of a number, in bytes
_DEEPEST = 6  # The type checker's time grows fast with the nesting of lists and maps.

_FIELDS = {"_._", "_?._", "_[_]", "_[?_]"}
_TO_A_WORD = {
    *("_&&_", "_||_", "!_", "@not_strictly_false", "_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_"),
    *("_-_", "-_", "_*_", "_/_", "_%_", "int", "uint", "double", "bool", "type", "size"),
    *("startsWith", "endsWith", "hasValue"),
}
_SEARCHES = {"@in", "contains", "indexOf", "lastIndexOf"}
_NO_LARGER = {
    *("_+_", "_?_:_", "dyn", "string", "bytes", "lowerAscii", "upperAscii", "trim", "charAt"),
    *("substring", "reverse", "value", "or", "orValue", "none", "optional.none"),
}
_CONTAINERS = {"[]", "{}", "of", "optional.of", "ofNonZeroValue"}
_PATTERN_PART = re.compile(
    r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]])*\]|\\[pPx]\{[^}]*\}|\\.|\{[\d,]+\}|.", re.S
)

Path = tuple[str, ...]  # Within the device: "attributes" or "capacity", a domain, and a name


class Value(NamedTuple):
    """What is known of a value before any device is."""

    size: int = _WORD  # At most, with all that it holds
    items: int = 0  # At most, in it or in anything that it holds
    depth: int = 0
    texts: frozenset[str] | None = None  # All that it or its items can be, if that is known
    paths: frozenset[Path] = frozenset()  # The parts of the device that it may be


_ATTRIBUTE = Value(LONGEST_ATTRIBUTE + 2 * _WORD, 1)  # Its name, or its value


class Estimate:
    """Filled in by one walk over a selector."""

    def __init__(self) -> None:
        self.work = 0
        self.read: set[Path] = set()  # With all that lies within each
        self.indexed: set[Path] = set()  # The domains that it looks into
        self.tested: set[Path] = set()  # The domains that it looks for with `in`
        self.compared: set[Path] = set()  # What it compares with a literal by == or !=

    def value_of(self, expression: Expression, scope: dict[str, Value], times: int) -> Value:
        """Count the work of evaluating it so many times."""
        self._spend(_STEP * times)
        match expression:
            case Constant(text, size):
                return Value(size + _WORD, texts=None if text is None else frozenset([text]))
            case Variable(name):
                return scope.get(name, Value())  # The type checker refuses an unknown one.
            case Loop():
                return self._loop(expression, scope, times)
        arguments = [self.value_of(each, scope, times) for each in expression.arguments]
        if part := self._part_of_device(expression, arguments):
            return part
        for argument in arguments:
            self.read |= argument.paths
        value, work = _result_of(expression.function, arguments)
        self._spend(work * times)
        if value.depth > _DEEPEST:
            raise Undecided
        return value

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise Undecided

    def _loop(self, loop: Loop, scope: dict[str, Value], times: int) -> Value:
        over = self.value_of(loop.over, scope, times)
        total = self.value_of(loop.start, scope, times)
        self.read |= over.paths
        if over.items:
            item = _ATTRIBUTE if over.paths else over
            # Each turn adds no more to the total than the first does, and may copy all of it.
            inner = scope | {loop.item: item, loop.total: total}
            first = self.value_of(loop.step, inner, times * over.items)
            total = Value(first.size * over.items, max(first.items, over.items), first.depth)
            self._spend(total.size * _BYTE * times * over.items if first.items else 0)
        return self.value_of(loop.result, scope | {loop.total: total}, times)

    def _part_of_device(self, call: Call, arguments: list[Value]) -> Value | None:
        """A field, or a test for one, whose name is known. It reads only that much."""
        if call.function in ("_==_", "_!=_") and isinstance(call.arguments[1], Constant):
            self.compared |= arguments[0].paths
        if call.function not in _FIELDS and call.function != "@in":
            return None
        whole, key = reversed(arguments) if call.function == "@in" else arguments
        if not whole.paths or key.texts is None or len(whole.paths) * len(key.texts) > 1000:
            return None

        self.read |= key.paths
        self._spend(_CALLBACK * len(whole.paths) * (len(key.texts) - 1))  # For this very walk
        paths = frozenset([(*path, name) for path in whole.paths for name in key.texts])
        domains = {path for path in paths if len(path) == 2}
        if call.function == "@in":
            self.tested |= domains
            self.read |= paths - domains
            return Value()
        self.indexed |= domains
        if paths == {("driver",)}:
            return Value(2 * LONGEST_ATTRIBUTE, texts=frozenset([DRIVER]))
        if min(map(len, paths), default=3) < 3:
            return whole._replace(paths=paths)
        return _ATTRIBUTE._replace(paths=paths)


def estimate_of(tree: Expression) -> Estimate:
    size = MOST_ATTRIBUTES * 3 * LONGEST_ATTRIBUTE
    device = Value(size, MOST_ATTRIBUTES, paths=frozenset([()]))
    estimate = Estimate()
    result = estimate.value_of(tree, {"device": device}, 1)
    estimate.read |= result.paths
    return estimate


def _result_of(function: str, arguments: list[Value]) -> tuple[Value, int]:
    """With the work that it takes."""
    size = sum([each.size for each in arguments]) + _WORD
    items = sum([each.items for each in arguments])
    depth = max([each.depth for each in arguments], default=0)

    if function in _FIELDS:
        return arguments[0]._replace(paths=frozenset(), texts=None), arguments[1].size
    if function in _TO_A_WORD:
        return Value(), size
    if function in _NO_LARGER:
        return Value(size + 4 * _WORD, items, depth), size * _BYTE
    if function in _CONTAINERS:
        known = [each.texts for each in arguments if each.texts is not None]
        texts = frozenset().union(*known) if len(known) == len(arguments) else None
        items = max([len(arguments), *[each.items for each in arguments]])
        return Value(size, items, depth + 1, texts), size * _BYTE
    if function in OWN_FUNCTIONS:
        return Value(size + 100, 1), _CALLBACK + size * 4 * _BYTE

    if len(arguments) < 2 and function != "join":
        raise Undecided
    first, last = arguments[0], arguments[-1]
    if function in _SEARCHES:
        return Value(), size if function == "@in" else first.size * arguments[1].size // _WORD
    if function == "split":
        return Value(first.size * _WORD, first.size, 1), first.size * size
    if function in ("replace", "join"):
        repeats = first.size if function == "replace" else first.items
        longest = size + repeats * (size - first.size)
        return Value(longest), longest * _BYTE
    if function == "matches" and last.texts is not None:
        steps = max(map(_steps_of_pattern, last.texts), default=0)
        return Value(), _CALLBACK + steps * (400 + first.size)
    raise Undecided


def _steps_of_pattern(pattern: str) -> int:
    """About the size of the program that RE2 compiles, which it does at every call."""
    if "\\Q" in pattern:  # It would hide brackets from this count.
        raise Undecided
    groups, last, ignores_case = [1], 0, bool(re.search(r"\(\?\w*i", pattern))
    for part in _PATTERN_PART.findall(pattern):
        if part == "(":
            groups.append(1)
            continue
        if part == ")" and groups[1:]:
            last = groups.pop()
        elif part[0] == "{" and part[1:]:
            most = max([int(count[:5] or 0) for count in part[1:-1].split(",")])
            groups[-1] += last * most
            last *= most + 1
            continue
        elif part in "*+?":
            last += 1
            groups[-1] += 1
            continue
        else:
            last = _steps_of_characters(part, ignores_case)
        groups[-1] += last
    return sum(groups)


def _steps_of_characters(part: str, ignores_case: bool) -> int:
    """A set that reaches past ASCII needs steps for each length of UTF-8."""
    if "\\p" in part or "\\P" in part:
        return 5000 * len(part)
    if not part.isascii() or "\\x" in part:
        return 100 * len(part)
    is_wide = part == "." or "^" in part[1:] or bool(re.search(r"\\[DSW]", part))
    is_wide = is_wide or (ignores_case and len(part) > 1)  # Such as the Kelvin sign, for k
    return len(part) // 4 + (10 if is_wide else 1)
