"""What is raised for input that cannot be read."""

from __future__ import annotations

from kubeqty._errors import PublicError, QuantityError
from kubeqty._public import public


@public
class IngestError(PublicError):
    """Input that cannot be read. `source`, `object` and `field` say where, as far as is known."""

    def __init__(self, message: str, source: str = "", object: str = "", field: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.object = object
        self.field = field

    def __str__(self) -> str:
        parts = self.source, self.object, self.field, self.message
        return ": ".join(part if len(part) <= 500 else f"{part[:500]}..." for part in parts if part)


class ApiError(IngestError):
    """The API server's answer was a failure."""

    code: int = 0
    retry_after: int = 0


def api_error(code: object, reason: object, message: object) -> ApiError:
    status = " ".join(str(part) for part in (code, reason) if part) or "an error"
    detail = f": {message}" if message and message != reason else ""
    error = ApiError(f"the API server answered {status}{detail}")
    error.code = code if isinstance(code, int) else 0
    return error


class BadField(Exception):
    """One field spoils its object. Callers add to the path as the error passes them."""

    def __init__(self, path: str, cause: str | QuantityError) -> None:
        self.path = path
        self.cause = cause

    def within(self, parent: str) -> BadField:
        dot = "." if parent and self.path and not self.path.startswith("[") else ""
        return BadField(f"{parent}{dot}{self.path}", self.cause)
