"""A label selector as people give it: kubectl's text, or a mapping of labels."""

import re
from collections.abc import Mapping

from kubeqty._errors import quote
from kubeqty.cluster._rules._selectors import LABEL_KEY, LABEL_VALUE
from kubeqty.cluster._schema._common import Expression, Selector

MAX_LENGTH = 65_536

_WORD = r"[^\s,()!=<>]"
# Each of these takes all that it can, and gives nothing back.
_BLANKS, _REST = r"\s*(?!\s)", rf"{_WORD}*(?!{_WORD})"
_REQUIREMENT = re.compile(
    rf"""{_BLANKS}(?:
        !{_BLANKS}(?P<absent>{_WORD}{_REST})
        | (?P<key>{_WORD}{_REST}){_BLANKS}(?:
            (?P<sign>==|!=|[=<>]){_BLANKS}(?P<value>{_REST})
            | (?P<word>in|notin){_BLANKS}\((?P<values>[^()]*)\)
        )?
    ){_BLANKS}(?:(?P<comma>,)|\Z)""",
    re.VERBOSE,
)
_OPERATORS = {
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
}


def read_selector(written: object) -> Selector:
    if isinstance(written, Mapping):
        for key, value in written.items():
            if not isinstance(key, str) or not isinstance(value, str):
                raise TypeError(f"selector: labels are text, not {quote(key)}: {quote(value)}")
        return Selector(tuple(written.items()))
    if not isinstance(written, str):
        raise TypeError(f"a selector is text or a mapping of labels, not {quote(written)}")
    if len(written) > MAX_LENGTH:
        raise ValueError(f"the selector is longer than the limit of {MAX_LENGTH:,} characters")
    expressions = []
    at, more = 0, bool(written.strip())
    while more:
        match = _REQUIREMENT.match(written, at)
        if not match:
            found = quote(written[at:].strip()) if written[at:].strip() else "nothing"
            forms = "key, !key, key=value, key!=value or key in (a,b)"
            raise _bad(written, f"expected {forms}, and found {found}")
        expressions.append(_expression(match))
        at, more = match.end(), bool(match["comma"])
    return Selector((), tuple(expressions))


def selector_text(written: object) -> str:
    """As the API server takes it. No label of a mapping can stand for more than itself."""
    labels = read_selector(written).labels
    for key, value in labels:
        if not (LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value)):
            raise ValueError(f"selector: {quote(key)}: {quote(value)} is not a valid label")
    return written if isinstance(written, str) else ",".join(map("=".join, labels))


def _expression(match: re.Match[str]) -> Expression:
    key, sign = match["absent"] or match["key"], match["sign"] or match["word"]
    if not LABEL_KEY.fullmatch(key):
        raise _bad(match.string, f"{quote(key)} is not a valid label key")
    if not sign:
        return Expression(key, "DoesNotExist" if match["absent"] else "Exists")
    values = [each.strip() for each in (match["value"] or match["values"] or "").split(",")]
    for value in values:
        if not LABEL_VALUE.fullmatch(value):
            raise _bad(match.string, f"{quote(value)} is not a valid label value")
        if sign in "<>" and not value.isdigit():
            raise _bad(match.string, f"{sign} needs an integer, not {quote(value)}")
    return Expression(key, _OPERATORS[sign], tuple(values))


def _bad(written: str, cause: str) -> ValueError:
    return ValueError(f"the selector {quote(written)} cannot be read: {cause}")


def label_key_of(by: object) -> str:
    """The KEY of "label:KEY". For anything else it is empty."""
    return by.removeprefix("label:") if isinstance(by, str) and by.startswith("label:") else ""
