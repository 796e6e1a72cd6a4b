"""Volumes, updates and drains beside the real controllers. Run by `make test-live`."""

import json
from collections import Counter

import pytest

from kubeqty._cli._commands import run
from kubeqty.cluster import Watcher, snapshot
from kubeqty.packing import NodeType
from tests.cluster.live.roles import documented
from tests.cluster.objects import ZONE, apart, spread, workload
from tests.cluster.storage import budget, claim, made, quota, stateful, storage_class, using, volume

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for

pytestmark = pytest.mark.live

LOCAL = storage_class(provisioner="kubernetes.io/no-provisioner")


def app(replicas, name="web", **spec):
    return workload(name, replicas, namespace="shop", **spec)


def test_an_ordinary_application_has_no_doubt_under_the_documented_role(managed, tmp_path, capsys):
    role = documented("ClusterRole")
    binding = made("ClusterRoleBinding", "reader", subjects=[{"kind": "User", "name": "reader"}])
    managed.apply(role, binding | {"roleRef": {"kind": "ClusterRole", "name": "kubeqty-reader"}})
    kubeconfig = managed.kubeconfig_for("reader", {"token": managed.tokens["reader"]})
    for zone in "abc":
        managed.add_node(f"{zone}1", zone, cpu="8")
    managed.apply(storage_class(), app(2, "old"), budget("old", "old", maxUnavailable=1))
    managed.enforce(quota(**{"requests.cpu": "10", "requests.storage": "100Gi"}))
    homes = managed.settled(2)
    manifests = [
        app(3, topologySpreadConstraints=[spread("web")]),
        app(1, "uploads", volumes=using("data")),
        claim(),
        stateful(3, affinity=apart("db")),
        workload("logs", kind="DaemonSet", cpu="100m", namespace="shop"),
        budget(minAvailable=2),
        made("Service", "web", "shop", spec={"ports": [{"port": 80}]}),
    ]
    with Watcher(kubeconfig=kubeconfig) as watcher:
        state = watcher.snapshot()
    assert not state.warnings
    for answer in (
        state.fit(manifests[0]),
        state.place(manifests),
        state.drain(next(iter(homes.values()))),
        state.plan(state.node_types(f"label:{ZONE}"), manifests).placement,
    ):
        assert answer and not answer.unchecked

    (file := tmp_path / "app.json").write_text(json.dumps(manifests))
    for command in ["place", "-f", file], ["place", "--drain", "a1"], ["plan", "-f", file]:
        more = ["--by", f"label:{ZONE}"] * (command[0] == "plan")
        assert run(list(map(str, [*command, *more, "--kubeconfig", kubeconfig]))) == 0
        assert "doubt" not in "".join(capsys.readouterr())


def test_a_stateful_set_is_scaled_across_zones(managed):
    for zone in "abc":
        managed.add_node(f"{zone}1", zone)
    managed.apply(LOCAL, *(volume(name, name[0]) for name in ("a1", "a2", "b1", "c1")))

    def scaled(replicas):
        """kubeqty's answer, once the cluster has agreed with it."""
        manifest = stateful(replicas, cpu="1500m")
        placement = snapshot(kubeconfig=managed.kubeconfig).place(manifest)
        managed.apply(manifest)
        homes = managed.settled(replicas)
        assert placement.workloads[0].placed == len(list(filter(None, homes.values())))
        assert not placement.unchecked
        return placement, homes

    _, before = scaled(3)
    scaled(1)
    placement, after = scaled(4)  # The claims that were left behind keep their zones.
    assert placement and after.items() >= before.items()
    assert {each.name: each.node for each in placement.state.pods.values()} == after
    assert not scaled(5)[0]

    managed.apply(volume("d1", "d"))
    types = [NodeType(zone, {"cpu": 4}, n, labels={ZONE: zone}) for n, zone in enumerate("abcd")]
    assert snapshot(kubeconfig=managed.kubeconfig).plan(types).add == {"d": 1}
    managed.add_node("d1", "d")
    wait_for(lambda: managed.settled(5)["db-4"] == "d1")


def test_a_storage_quota_stops_a_stateful_set(managed):
    managed.add_node("n1")
    managed.apply(LOCAL, *(volume(f"v{n}") for n in range(4)))
    managed.enforce(quota(**{"requests.storage": "25Gi"}))
    manifest = stateful(4, cpu="100m")
    (found,) = snapshot(kubeconfig=managed.kubeconfig).place(manifest).workloads
    managed.apply(manifest)
    managed.wait_for_event("db", "exceeded quota")
    assert found.placed == len(managed.settled(2)) and "requests.storage" in found.reason
    # Its claims and its pods now count in the quota's status, and are not charged again.
    assert snapshot(kubeconfig=managed.kubeconfig).place(manifest).workloads[0].placed == 2


@pytest.mark.parametrize("unavailable", [0, 1])
def test_a_rolling_update_with_no_room(managed, unavailable):
    managed.add_node("n1")
    manifest = app(2, cpu="2")
    manifest["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": 1}}
    managed.apply(manifest)
    old = managed.settled(2)
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = "newer"
    placement = snapshot(kubeconfig=managed.kubeconfig).place(manifest)
    managed.apply(manifest)
    if unavailable:
        wait_for(lambda: managed.settled(2).keys().isdisjoint(old))
        assert set(managed.settled(2).values()) == {"n1"}
        assert placement and placement.workloads[0].nodes == {"n1": 2}
    else:
        assert Counter(managed.settled(3).values()) == {"n1": 2, None: 1}
        assert not placement and "the rollout stalls" in placement.workloads[0].reason


def drained(managed, node, pods):
    """Evicts until budgets refuse. Returns the pods that stay, and those with no node."""
    managed.cordon(node)
    while True:
        homes = managed.settled(pods)
        managed.wait_for_budgets()
        left = sorted(name for name, home in homes.items() if home == node)
        # One at a time: a replacement that starts in mid-wave would let a later pod go first.
        if not any(managed.evict(name, "shop") for name in left):
            return left, [name for name, home in homes.items() if not home]


@pytest.mark.parametrize(
    ("spec", "cpu_elsewhere", "blocked"),
    [
        ({"maxUnavailable": 1}, "4", 0),
        ({"maxUnavailable": 1}, "1", 1),
        ({"minAvailable": 3}, "4", 3),
    ],
)
def test_a_drain_under_a_budget(managed, spec, cpu_elsewhere, blocked):
    managed.add_node("n1", "a")
    managed.apply(LOCAL, volume("disk", "a"), app(3), stateful(1, cpu="0"), budget(**spec))
    managed.settled(4)
    managed.add_node("n2", "b", cpu=cpu_elsewhere)
    managed.wait_for_budgets()
    answer = snapshot(kubeconfig=managed.kubeconfig).drain("n1")
    left, pending = drained(managed, "n1", 4)
    assert list(answer.blocked) == [f"shop/{name}" for name in left] and len(left) == blocked
    assert sum(each.wanted - each.placed for each in answer.workloads) == len(pending)
    assert "db-0" in pending and not answer and not answer.unchecked


def test_preemption_spares_the_pod_that_a_budget_protects(managed):
    managed.apply(made("PriorityClass", "low", value=-5), made("PriorityClass", "high", value=5))
    # The victim's successor must not preempt in its turn.
    managed.apply(made("PriorityClass", "meek", value=0, preemptionPolicy="Never"))
    for name in "n1", "n2":
        managed.add_node(name)
    managed.apply(app(1, cpu="3", priorityClassName="low"))
    managed.apply(app(1, "other", cpu="3", priorityClassName="meek"))
    managed.apply(budget(minAvailable=1))
    before = managed.settled(2)
    managed.wait_for_budgets()
    urgent = app(1, "urgent", kind="StatefulSet", cpu="2", priorityClassName="high")
    placement = snapshot(kubeconfig=managed.kubeconfig).place(urgent)
    managed.apply(urgent)
    after = managed.settled(3)
    (victim,) = before.keys() - after.keys()
    assert placement.evicted == [f"shop/{victim}"] and victim.startswith("other")
    assert placement.workloads[0].nodes == {after["urgent-0"]: 1}
