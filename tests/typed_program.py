"""A user's program with the manual's idioms. `make lint` has pyright and strict mypy check it.

Each ignored error is a mistake that both must find.
"""

from decimal import Decimal

from typing_extensions import assert_type

from kubeqty import (
    Quantity,
    Resources,
    SchedulerUnits,
    fits,
    format_quantity,
    parse_bytes,
    parse_millis,
    parse_quantity,
    scan_quantity,
)
from kubeqty.cluster import (
    ClusterState,
    NodeState,
    PodState,
    Scaler,
    Watcher,
    pod_requests,
    read_node_types,
    read_workloads,
    snapshot,
)
from kubeqty.columns import parse_bytes_column
from kubeqty.packing import NodeType, pack


def parsing() -> None:
    assert_type(parse_quantity("250m"), Decimal)
    assert_type(parse_bytes("1.2Gi", rounding="up") + parse_millis(0.5), int)
    assert_type(scan_quantity("10E").saturated, bool)
    assert_type(format_quantity(Decimal(1024), "Ki"), str)
    assert_type(parse_bytes_column(["1Gi", None]).to_list(), list[int | None])
    parse_bytes("1Gi", rounding="nearest")  # type: ignore[arg-type]


def values() -> None:
    memory = Quantity("1Gi") + Quantity(512) * 2
    assert_type(memory, Quantity)
    assert_type(memory.to("Mi", rounding="up"), int)
    assert_type(memory // Quantity("1Mi"), int)
    print(f"{memory / 2:f}", round(memory), round(memory, 2))
    assert_type(max(memory, Quantity("2G")) > 0, bool)
    Quantity(["1Gi"])  # type: ignore[arg-type]

    requests = Resources({"cpu": "250m", "memory": memory}) * 3 + {"cpu": 1}
    assert_type(requests["cpu"], Quantity)
    assert_type(dict(requests.items()), dict[str, Quantity])
    assert_type(sum([requests, requests], Resources()), Resources)
    assert_type(requests.to_scheduler_units(), SchedulerUnits)
    assert_type(bool(fits(requests, {"cpu": 4})), bool)


def reports(state: ClusterState) -> None:
    report = state.report()
    assert_type(report["totals"]["free"]["cpu"], int)
    assert_type([name for name, node in report["nodes"].items() if node["ready"]], list[str])
    assert_type(report["pending"][0]["count"], int)
    report["total"]  # type: ignore[typeddict-item]

    assert_type(state.nodes["gpu-1"], NodeState)
    assert_type(state.nodes["gpu-1"].free["nvidia.com/gpu"], Quantity)
    assert_type(list(state.pods.where(namespace="shop").values()), list[PodState])
    assert_type(pod_requests({"spec": {}}), Resources)


def questions() -> None:
    state = ClusterState.load("cluster.json", errors="collect")
    assert_type(state.fit({"cpu": 2}, assume=["volumes"]).nodes, dict[str, int])
    assert_type(state.place(*read_workloads("app.yaml")).state, ClusterState)
    assert_type(state.drain("a", delete_emptydir_data=True).blocked, dict[str, str])
    types = [*state.node_types("label:pool", cost={"cpu": "0.38"}), *read_node_types("types.yaml")]
    types.append(NodeType("small", {"cpu": 4, "memory": "16Gi"}, cost=0.19))
    assert_type(state.plan(types).placement.state, ClusterState)
    assert_type(state.shrink("label:pool").saving, Decimal)
    scaler = Scaler("label:pool", types=types, limits={"cpu": 64, "memory": "1Ti"})
    for order in scaler.step(state, now=0).add:
        assert_type(order.type, NodeType)
        scaler.failed(order)
    assert_type(Scaler("label:pool", saved=scaler.to_dict()).step(state).remove, list[str])
    assert_type(pack([({"cpu": 1}, 10)], types).cost, Decimal)


async def live() -> None:
    assert_type(snapshot(policies=["budgets"]), ClusterState)
    with Watcher() as watcher:
        assert_type(watcher.health.stale, bool)
        for state in watcher.changes():
            assert_type(state, ClusterState)
    async with Watcher() as watcher:
        async for state in watcher.changes(every=5):
            assert_type(state, ClusterState)
