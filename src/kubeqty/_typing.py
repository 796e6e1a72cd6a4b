"""Names that the oldest Python's `typing` lacks. Only type checkers need what they mean."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self
else:
    Self = Any

__all__ = ["Self"]
