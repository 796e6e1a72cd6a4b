"""Fit, place and plan against kube-scheduler and admission. Run by `make test-live`."""

import random
import time
from collections import Counter

import pytest

from kubeqty.cluster import Watcher, read_workloads, snapshot
from kubeqty.packing import NodeType
from tests.cluster.objects import HOST, ZONE, apart, spread, workload

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for

pytestmark = pytest.mark.live

PODS = "namespaces/default/pods"
TAINT = {"key": "special", "effect": "NoSchedule"}
TOLERANT = {"tolerations": [{"key": "special", "operator": "Exists"}]}


def add_node(plane, name, labels, amounts, taints=()):
    status = {"allocatable": amounts, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": name, "labels": labels | {HOST: name}}
    plane.call(
        "POST", "nodes", {"metadata": metadata, "spec": {"taints": taints}, "status": status}
    )


def made(name, app, requests, port=0, **spec):
    ports = [{"containerPort": port, "hostPort": port}] * bool(port)
    container = {"name": "c", "image": "none", "resources": {"requests": requests}, "ports": ports}
    return {
        "metadata": {"name": name, "labels": {"app": app}},
        "spec": {"containers": [container], **spec},
    }


def wait_until_judged(plane, name):
    return wait_for(lambda: plane.call("GET", f"{PODS}/{name}")["status"].get("conditions"))


def random_pod(chance, name, **spec):
    app = chance.choice("xyz")

    def other():
        return chance.choice([app, app, *"xyz"])

    def key():
        return chance.choice([HOST, ZONE])

    spreads = [
        spread(other(), each, chance.randint(1, 2))
        | chance.choice([{}, {"minDomains": chance.randint(2, 5)}])
        | chance.choice([{}, {"nodeTaintsPolicy": "Honor"}, {"nodeAffinityPolicy": "Ignore"}])
        for each in (HOST, ZONE)
        if chance.random() < 0.35
    ]
    affinity = {}
    for kind in "podAffinity", "podAntiAffinity":
        affinity |= apart(other(), key(), kind) if chance.random() < 0.2 else {}
    spec |= TOLERANT if chance.random() < 0.5 else {}
    spec |= {"nodeSelector": {"disk": "ssd"}} if chance.random() < 0.2 else {}
    requests, port = {"cpu": chance.choice(["100m", "1", "2"])}, 80 * (chance.random() < 0.15)
    return made(
        name, app, requests, port, affinity=affinity, topologySpreadConstraints=spreads, **spec
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_pods_pass_on_the_same_nodes(plane, seed):
    chance = random.Random(seed)
    urgent = {"metadata": {"name": "urgent"}, "value": 10}
    plane.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", urgent, may_fail=[409])
    for n in range(9):
        labels = {"disk": chance.choice(["ssd", "hdd"])} | ({ZONE: "abc"[n % 3]} if n else {})
        add_node(
            plane, f"n{n}", labels, {"cpu": "4", "pods": "20"}, [TAINT] * (chance.random() < 0.2)
        )
    wait_for(lambda: len(plane.scheduler_totals()) == 9)
    for n in range(4 * seed + 3):
        plane.call("POST", PODS, random_pod(chance, f"r{n}", nodeName=f"n{chance.randrange(9)}"))
    for n in range(4):
        name, priority = f"held-nominee-{n}", {"priorityClassName": "urgent"} if n % 2 else {}
        plane.call("POST", PODS, random_pod(chance, name, **priority))
        wait_until_judged(plane, name)
        status = {"nominatedNodeName": f"n{chance.randrange(9)}"}
        plane.call("PATCH", f"{PODS}/{name}/status", {"status": status})
    time.sleep(1)

    state, sizes = snapshot(kubeconfig=plane.kubeconfig, policies=True), Counter()
    for n in range(80):
        name, priority = f"held-{seed}-{n}", {"priorityClassName": "urgent"} if n % 4 == 0 else {}
        manifest = random_pod(chance, name, **priority)
        stored = plane.call("POST", PODS, manifest)
        wait_until_judged(plane, name)
        passed = plane.extender.shown.get(name, [])
        assert state.fit(manifest).feasible == state.fit(stored).feasible == passed, manifest
        plane.call("DELETE", f"{PODS}/{name}")
        sizes[len(passed)] += 1
    nominees = [
        each["status"].get("nominatedNodeName") for each in plane.call("GET", PODS)["items"]
    ]
    assert len(sizes) > 4 and sum(map(bool, nominees)) == 4


def settled(watcher):
    """The state, once no pod has been bound for longer than the scheduler waits to try again."""
    last, since = None, 0
    while True:
        state = watcher.snapshot()
        statuses = Counter(each.status for each in state.pods.values())
        if statuses != last:
            last, since = statuses, time.monotonic()
        elif time.monotonic() - since > 3 and not statuses["waiting"]:
            return state
        time.sleep(0.1)


def test_a_mixed_file_under_a_limit_range_and_a_quota(plane):
    for n in range(3):
        add_node(plane, f"n{n}", {}, {"cpu": "4", "memory": "16Gi", "pods": "20"})
    plane.call("POST", "namespaces", {"metadata": {"name": "team"}})
    limit = {"type": "Container", "defaultRequest": {"cpu": "500m"}, "max": {"cpu": "3"}}
    with Watcher(kubeconfig=plane.kubeconfig, policies=True) as watcher:
        sizes = {"metadata": {"name": "sizes"}, "spec": {"limits": [limit]}}
        plane.call("POST", "namespaces/team/limitranges", sizes)
        hard = {"hard": {"requests.cpu": "10"}}
        plane.call(
            "POST", "namespaces/team/resourcequotas", {"metadata": {"name": "q"}, "spec": hard}
        )
        status = hard | {"used": {"requests.cpu": "0"}}  # No controller runs to write it.
        plane.call("PATCH", "namespaces/team/resourcequotas/q/status", {"status": status})
        workloads = read_workloads(
            workload("db", 4, kind="StatefulSet", affinity=apart("db")),
            workload("huge", 1, cpu="3500m"),
            workload("heavy", 2, runtimeClassName="heavy"),
            workload("web", 9, containers=[{"name": "app"}]),
        )
        placement = settled(watcher).place(*workloads, namespace="team")
        for index, each in enumerate(workloads):
            spec = each.pod["spec"] | {
                "containers": [each.pod["spec"]["containers"][0] | {"image": "i"}]
            }
            for n in range(each.replicas):
                metadata = {"name": f"w{index}-{n}", "labels": each.pod["metadata"]["labels"]}
                plane.call(
                    "POST", "namespaces/team/pods", {"metadata": metadata, "spec": spec}, [403, 422]
                )
        bound = Counter(
            each.name[1] for each in settled(watcher).pods.where(status="bound").values()
        )
    assert (
        [each.placed for each in placement.workloads] == [bound[n] for n in "0123"] == [3, 0, 2, 7]
    )


def test_a_plan_carried_out_leaves_nothing_pending(plane):
    chance = random.Random(3)
    types = {
        f"{size}-{zone}": NodeType(
            f"{size}-{zone}",
            {"cpu": cpu, "memory": f"{memory}Gi", "pods": 110},
            cost,
            labels={ZONE: zone, "size": size},
            taints=[TAINT] * (size == "special"),
        )
        for zone in "abc"
        for size, cpu, memory, cost in [
            *(("small", 4, 16, 0.2), ("large", 16, 64, 0.77)),
            *(("roomy", 8, 64, 0.5), ("special", 8, 32, 0.6)),
        ]
    }
    with Watcher(kubeconfig=plane.kubeconfig) as watcher:
        for shape in range(16):
            app, millis = f"app{shape}", chance.choice([100, 250, 500, 1000, 1500, 3000])
            requests = {"cpu": f"{millis}m", "memory": f"{millis * chance.choice([1, 2, 4, 8])}Mi"}
            rules = [
                {"affinity": apart(app)},
                {"topologySpreadConstraints": [spread(app)]},
                {"nodeSelector": {"size": "special"}, **TOLERANT},
                {"port": 80},
                {"nodeSelector": {ZONE: "b"}},
            ]
            rule = rules[shape] if shape < len(rules) else {}
            for n in range(chance.randint(4, 8) if shape in (0, 3) else chance.randint(10, 25)):
                plane.call("POST", PODS, made(f"{app}-{n}", app, requests, **rule))
        costs = []
        while (state := settled(watcher)).pods.where(status="pending"):
            plan = state.plan(types.values())
            costs.append(plan.cost)
            assert plan.placement and len(costs) <= 4
            # It then gets the nodes together, however slowly a busy machine adds them.
            with plane.paused("kube-scheduler"):
                for name, type_name in plan.nodes.items():
                    each = types[type_name]
                    add_node(plane, name, each.labels, each.resources.to_dict(), each.taints)
    print(f"{len(state.pods)} pods on {len(state.nodes)} nodes; the rounds cost", *costs)
    assert len(state.pods) > 200 and 4 * sum(costs[1:]) <= costs[0]
