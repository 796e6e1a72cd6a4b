"""Whether a key is a slip of the keyboard for another."""

from collections.abc import Iterable


def meant_by(written: str, keys: Iterable[str]) -> str | None:
    """The nearest key that differs only in case, or by a letter; or by two if it is long."""
    near = []
    for key in keys:
        is_plural = written.lower() == key.lower() + "s"
        allowed = 2 if len(key) > 5 else int(len(key) > 3 or is_plural)
        if abs(len(written) - len(key)) <= allowed:
            slips = _slips(written.lower(), key.lower(), allowed)
            if slips <= allowed:
                near.append((slips, key))
    return min(near)[1] if near else None


def _slips(one: str, other: str, most: int) -> int:
    """How many letters must be added, dropped, changed or swapped, counted up to `most`."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if not one or not other:
        return len(one) + len(other)
    if not most:
        return 1
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return 1 + min(_slips(*rest, most - 1) for rest in rests)
