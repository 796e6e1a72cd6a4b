"""The kernel of this backend, the columns that it searches, and sets of nodes as bit masks."""

from array import array

from kubeqty._backend import NATIVE
from kubeqty.cluster._scheduling._nodes._pure import WORD_LIMIT, Column, Mask, Need, Term

if NATIVE:
    from kubeqty.cluster._scheduling._nodes import _native as kernel
else:
    from kubeqty.cluster._scheduling._nodes import _pure as kernel  # type: ignore[no-redef]

__all__ = [
    "WORD_LIMIT",
    "Column",
    "Mask",
    "Need",
    "Term",
    "changed",
    "column_of",
    "first_in",
    "kernel",
]

EVERY: Mask = -1  # Whatever nodes there are


def column_of(amounts: list[int]) -> Column:
    is_small = not amounts or (min(amounts) >= -WORD_LIMIT and max(amounts) <= WORD_LIMIT)
    return array("q", amounts) if is_small else amounts


def changed(column: Column, node: int, amount: int) -> Column:
    """The column with one amount set. It is the same one, unless it has had to become a list."""
    if not -WORD_LIMIT <= amount <= WORD_LIMIT and not isinstance(column, list):
        column = list(column)
    column[node] = amount
    return column


def first_in(mask: Mask) -> int:
    """With no node, it is -1."""
    return (mask & -mask).bit_length() - 1


def only(node: int) -> Mask:
    return 1 << node


def has(mask: Mask, node: int) -> bool:
    return bool(mask >> node & 1)


def without(mask: Mask, others: Mask) -> Mask:
    """This is `mask & ~others`, with no negative number made on the way."""
    return mask ^ (mask & others)
