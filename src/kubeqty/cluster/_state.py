"""ClusterState: the readers, the store, the report and the scheduling engine, joined.

Each question imports its code when it is first asked, so a program that only reports starts sooner.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, NoReturn

from kubeqty._errors import read_flag
from kubeqty._parsing._exact import check_choice
from kubeqty._public import public
from kubeqty._typing import Self
from kubeqty.cluster._ingest import named_in_errors, read_source
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._questions._answers import MIN_PRIORITY, ClusterFit, Placement, Plan, Shrink
from kubeqty.cluster._rules._releases import DEFAULT, release_named
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._reading import Reading, annotation_keys
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._nodes import Nodes
from kubeqty.cluster._views._pods import Pods
from kubeqty.cluster._views._report import build_report, warnings_of
from kubeqty.cluster._views._report_types import Report
from kubeqty.packing import NodeType

if TYPE_CHECKING:
    from kubeqty.cluster._questions._asker import Asker


@public
class ClusterState:
    """The nodes, pods and policies that were ingested. Threads may share one.

    `kubernetes` is the release whose rules apply. The default is right for earlier releases too.
    `annotations` are the keys to keep of each pod's and each node's annotations.
    """

    def __init__(self, *, kubernetes: str = DEFAULT, annotations: Iterable[str] = ()) -> None:
        reading = Reading(release_named(kubernetes), annotation_keys(annotations))
        self._hold(CurrentStore(Store(reading)))

    def _hold(self, store: CurrentStore) -> Self:
        self._store = store
        self._reader: Reader | None = None
        # Held while input is read. The store's own lock is not, so readers need not wait.
        self._writer = threading.RLock()
        return self

    @classmethod
    def _of(cls, store: Store) -> Self:
        return cls.__new__(cls)._hold(CurrentStore(store))

    @classmethod
    def load(
        cls,
        *sources: object,
        errors: Literal["raise", "collect"] = "raise",
        kubernetes: str = DEFAULT,
        annotations: Iterable[str] = (),
    ) -> Self:
        """A new state that has ingested each source in turn."""
        state = cls(kubernetes=kubernetes, annotations=annotations)
        for source in sources:
            state.ingest(source, errors=errors)
        return state

    def ingest(self, source: object, *, errors: Literal["raise", "collect"] = "raise") -> None:
        """Add and replace objects from a file, a folder, bytes, mappings or client models.

        After an `IngestError` the state is as it was. With `errors="collect"` a bad object goes to
        the report's `problems` instead, and its node is marked uncertain. A bad file in a folder
        is then left out, and is the doubt `unreadFile`.
        """
        check_choice("errors", errors, ("raise", "collect"))
        if self._writer._is_owned():  # type: ignore[attr-defined]
            raise RuntimeError("a source cannot call ingest() on the state that is reading it")
        with named_in_errors(source), self._writer:
            # A reader that was interrupted is not used again.
            release, annotations, *_ = self._store.reading
            reader, self._reader = self._reader or Reader(release, annotations), None
            collect = errors == "collect"
            self._store.apply(read_source(source, reader, collect), collect)
            self._reader = reader

    def copy(self) -> Self:
        """An independent state. It is quick, since the two share what neither has changed."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin._hold(CurrentStore(self._store.frozen()))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.nodes):,} nodes and {len(self.pods):,} pods>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a ClusterState cannot be pickled: keep its sources or its report(), or use copy()"
        )

    @property
    def nodes(self) -> Nodes:
        """The nodes by name."""
        return Nodes(self._store)

    @property
    def pods(self) -> Pods:
        """The unfinished pods by "namespace/name"."""
        return Pods(self._store)

    @property
    def skipped(self) -> dict[str, int]:
        """How many objects of each other kind the sources held."""
        with self._store.lock:
            return dict(self._store.latest().skipped)

    @property
    def kinds(self) -> dict[str, int]:
        """How many objects it holds of each kind that was read, besides pods and nodes."""
        with self._store.lock:
            return {kind: len(held) for kind, held in sorted(self._store.latest().objects.items())}

    @property
    def warnings(self) -> list[str]:
        """The report's `warnings`, with no report built."""
        with self._store.lock:
            return warnings_of(self._store.latest())

    def report(self) -> Report:
        """Plain JSON data, with every amount an integer in scheduler units."""
        return build_report(self._store.frozen())

    def fit(
        self,
        demand: object,
        *,
        namespace: str | None = None,
        tolerate: Iterable[str] = (),
        assume: Iterable[str] = (),
    ) -> ClusterFit:
        """Where one pod fits, and how many times, on top of all that runs.

        `demand` is a mapping of quantities, a pod, a `PodState`, a `Workload`, or a manifest with
        one pod template. `namespace` is for a manifest that names none, and is by default a live
        context's own. `tolerate` holds taints as kubectl writes them, such as "key" or
        "key=value:NoSchedule". `assume` names the doubts to take as harmless.
        """
        from kubeqty.cluster._questions import _asked, _fit

        with self._asker(assume) as asker:
            store, made = _asked.one_demand(self._whole(), demand, namespace, tolerate)
            return _fit.fit(store, made, asker.assume)

    def place(
        self,
        *manifests: object,
        namespace: str | None = None,
        tolerate: Iterable[str] = (),
        assume: Iterable[str] = (),
    ) -> Placement[Self]:
        """Place all the manifests' pods together: DaemonSets first, and then the rest in order.

        A manifest is a file, a folder, bytes, a mapping, a client model, a `Workload` or a
        `PodState`. A workload that already runs is updated, and a pod preempts others where the
        scheduler would let it. This state is not changed.
        """
        from kubeqty.cluster._questions import _asked, _place

        with self._asker(assume) as asker:
            store, demands, refused = _asked.demands(self._whole(), manifests, namespace, tolerate)
            return _place.place(store, demands, refused, asker)

    def drain(
        self, *nodes: str, delete_emptydir_data: bool = False, assume: Iterable[str] = ()
    ) -> Placement[Self]:
        """Where the pods of these nodes would go if they were evicted, and which could not be.

        As with kubectl, a pod with an emptyDir is not evicted unless `delete_emptydir_data` is set.
        """
        from kubeqty.cluster._questions import _drain

        with self._asker(assume) as asker:
            deletes_emptydirs = read_flag("delete_emptydir_data", delete_emptydir_data)
            return _drain.drain(self._whole(), nodes, deletes_emptydirs, asker)

    def node_types(
        self, by: str, *, cost: Mapping[str, float | Decimal | str] | None = None
    ) -> list[NodeType]:
        """A type for each kind of node in each pool. `by` is "label:KEY", which names the pools.

        A type has a healthy node's room beside its DaemonSet and mirror pods, and the lasting
        labels and taints that its nodes share. `cost` gives the price of a node by its pool's
        name, or by its type's. With no `cost`, prices follow size, and are not money.
        """
        from kubeqty.cluster._questions._planning import _node_types

        with self._asker(()) as asker:
            return _node_types.node_types(self._whole(), by, cost, asker)

    def plan(
        self,
        node_types: Iterable[NodeType],
        *manifests: object,
        ordered: Mapping[str, int] = {},
        namespace: str | None = None,
        assume: Iterable[str] = (),
        min_priority: int = MIN_PRIORITY,
    ) -> Plan[Self]:
        """Which nodes to add for the pending pods and the manifests, at near the least cost.

        The types may come from `node_types` or from `read_node_types`. Room on existing and
        starting nodes is used first. `ordered` counts the nodes of each type that have yet to
        register, which are used likewise. No node is bought for a pod that is in doubt or below
        `min_priority`, or for a part of a gang. This state is not changed.
        """
        from kubeqty.cluster._questions import _asked, _plan

        with self._asker(assume, min_priority) as asker:
            store, demands, refused = _asked.demands(self._whole(), manifests, namespace, ())
            return _plan.plan(store, node_types, ordered, demands, refused, asker)

    def shrink(
        self,
        by: str,
        *manifests: object,
        cost: Mapping[str, float | Decimal | str] | None = None,
        types: Iterable[NodeType] = (),
        min_nodes: Mapping[str, int] = {},
        keep: Iterable[str] = (),
        delete_emptydir_data: bool = False,
        assume: Iterable[str] = (),
        min_priority: int = MIN_PRIORITY,
    ) -> Shrink[Self]:
        """Which nodes can go, for the greatest saving that is found, and what keeps the others.

        `by` and `cost` are as for `node_types`. `min_nodes` is the least size of each pool, and
        `keep` names nodes that must stay. A pod with an emptyDir on disk keeps its node, unless
        `delete_emptydir_data` is set. A pod whose priority is below `min_priority` needs no new
        node. It leaves room for the `manifests`. `types` gives prices where `cost` does not, and
        the sizes of groups. This state is not changed.
        """
        from kubeqty.cluster._questions import _asked, _shrink

        with self._asker(assume, min_priority) as asker:
            store, demands, _ = _asked.demands(self._whole(), manifests, None, ())
            return _shrink.shrink(
                store,
                demands,
                asker,
                by=by,
                cost=cost,
                types=types,
                min_nodes=min_nodes,
                keep=keep,
                deletes_emptydirs=read_flag("delete_emptydir_data", delete_emptydir_data),
            )

    def _asker(
        self, assume: Iterable[str], min_priority: int = MIN_PRIORITY
    ) -> AbstractContextManager[Asker[Self]]:
        from kubeqty.cluster._questions._asker import asking

        return asking(assume, self._of, min_priority)

    def _whole(self) -> Store:
        if self._store.reading.is_scoped:
            raise ValueError(
                "this state was read with a namespace or a selector, so it has no nodes to ask "
                "about; read the whole cluster instead"
            )
        return self._store.frozen()
