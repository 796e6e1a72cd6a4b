"""What a source says, as the readers hand it to the store."""

from typing import Any, NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._schema._records import Node, Pod, Problem


class ApiObject(NamedTuple):
    """A policy or a sample of usage. `content` is its row of the table, or None with a problem."""

    kind: str
    key: str  # namespace/name, or the name alone
    uid: str
    content: Any
    problem: Problem | None = None


def unread_version(kind: Kind[Any], api_version: str, key: str = "") -> ApiObject | Problem | None:
    """Another version may give a field another place or meaning, so it is never read."""
    group, _, version = api_version.rpartition("/")
    if group != kind.group or version in ("", *kind.versions):
        return None
    message = f"{quote(api_version)} is not read; give {kind.api_version}"
    problem = Problem(f"{kind.name} {key}" if key else f"{kind.name}List", "apiVersion", message)
    return ApiObject(kind.name, key, "", None, problem) if kind.family else problem


class UnreadFile(Problem):
    """A file of a folder that was left out whole. Its `object` is its path."""


class Deletion(NamedTuple):
    of: Pod | Node | ApiObject


class Skipped(NamedTuple):
    kind: str


class Position(NamedTuple):
    """Where a watch can go on from."""

    version: str


class Page(NamedTuple):
    """The end of one list, or of one page of it."""

    version: str
    next_page: str
    kind: str  # Of its items; empty for a List of mixed kinds.
    size: int
    remaining: int


# A Problem stands alone when its object has no kind or no name to be filed under.
Change = Pod | Node | ApiObject | Deletion | Problem | Skipped | Position | Page


def add_event(changes: list[Change], event_type: str, change: Change, version: str) -> None:
    if event_type == "ADDED" or event_type == "MODIFIED":
        changes.append(change)
    elif event_type == "DELETED":
        changes.append(Deletion(change) if isinstance(change, (Pod, Node, ApiObject)) else change)
    elif event_type != "BOOKMARK":
        raise IngestError(f"{quote(event_type)} is no type of watch event", field="type")
    if version:
        changes.append(Position(version))
