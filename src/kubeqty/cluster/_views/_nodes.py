"""A state's nodes, as users see them."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any

from kubeqty._errors import quote
from kubeqty._public import public
from kubeqty.cluster._rules._selector_text import read_selector
from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._kinds import DEVICE_CLASS, SLICE
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views import _arrow
from kubeqty.cluster._views._node_rows import is_available
from kubeqty.cluster._views._node_state import NodeState, node_state


@public
class Nodes(Mapping[str, NodeState]):
    """Nodes by name, in sorted order. It follows the state, and `items()` is of one moment."""

    def __init__(self, _store: CurrentStore, _tests: tuple[Selector | bool, ...] = ()) -> None:
        self._store = _store
        self._tests = _tests

    def where(
        self, *, selector: str | Mapping[str, str] | None = None, available: bool | None = None
    ) -> Nodes:
        """Those that match. An available node is ready, and not cordoned, uncertain or virtual."""
        if available is not None and not isinstance(available, bool):
            raise TypeError(f"available must be True, False or None, not {quote(available)}")
        tests = [None if selector is None else read_selector(selector), available]
        return Nodes(self._store, self._tests + tuple(each for each in tests if each is not None))

    def to_arrow(self) -> Any:
        """A row for each node, for `pyarrow.table()` or `polars.DataFrame()`.

        Each amount is an int64 column in scheduler units, such as `free.cpu`.
        """
        store = self._store.frozen()
        return _arrow.of_nodes(self._chosen(store), store)

    def __getitem__(self, name: str) -> NodeState:
        with self._store.lock:
            store = self._store.latest()
            if store.held(SLICE) or store.held(DEVICE_CLASS):
                store = self._store.frozen()  # What is worked out of those is kept.
            node = store.nodes[name]
            if not self._passes(store, node):
                raise KeyError(name)
            return node_state(store, node)

    def __iter__(self) -> Iterator[str]:
        with self._store.lock:
            return iter([node.key for node in self._chosen(self._store.latest())])

    def __len__(self) -> int:
        with self._store.lock:
            return sum(1 for _ in self) if self._tests else len(self._store.latest().nodes)

    def items(self) -> ItemsView[str, NodeState]:
        """Each name with its node, all of one moment."""
        return self._now().items()

    def values(self) -> ValuesView[NodeState]:
        """The nodes, all of one moment."""
        return self._now().values()

    def __repr__(self) -> str:
        return f"<{len(self):,} nodes>"

    def _now(self) -> dict[str, NodeState]:
        store = self._store.frozen()
        return {node.key: node_state(store, node) for node in self._chosen(store)}

    def _chosen(self, store: Store) -> list[Node]:
        nodes = [store.nodes[name] for name in sorted(store.nodes)]
        return [node for node in nodes if self._passes(store, node)] if self._tests else nodes

    def _passes(self, store: Store, node: Node) -> bool:
        return all(
            is_available(store, node) == test
            if isinstance(test, bool)
            else matches(test, node.labels)
            for test in self._tests
        )
