import pytest

from kubeqty.cluster import ClusterState, pod_requests
from tests.cluster.manifests.test_operators import ray, template
from tests.cluster.objects import pod, ready_node, spread, workload
from tests.cluster.rules.validation_cases import CASES, pod_of


@pytest.mark.parametrize(("spec", "is_taken"), CASES)
def test_validation(spec, is_taken):
    found = ClusterState.load(ready_node("n1", "a"), kubernetes="1.34").fit(pod_of(spec))
    assert found.reasons == ({} if is_taken else {"n1": ["admission"]})


@pytest.mark.parametrize(("release", "cpu"), [("1.33", "100m"), ("1.36", "4"), ("1.37", "100m")])
def test_pod_level_limits_under_a_limit_range(release, cpu):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]
    limit_range = {"kind": "LimitRange", "metadata": {"name": "l"}, "spec": {"limits": limits}}
    asked = pod_of({"resources": {"limits": {"cpu": "4"}}})
    placement = ClusterState.load(ready_node("n1"), limit_range, kubernetes=release).place(asked)
    assert str(placement.workloads[0].requests["cpu"]) == cpu
    assert pod_requests(asked, kubernetes=release) == ({} if release == "1.33" else {"cpu": 4})


@pytest.mark.parametrize(("release", "replicas"), [("1.37", 7), ("1.38", 2)])
def test_a_spread_with_an_empty_selector(release, replicas):
    nodes = [
        ready_node("n1", "a"),
        ready_node("n2", "b"),
        pod("full", "n2", cpu="4", namespace="x"),
    ]
    state = ClusterState.load(nodes, kubernetes=release)
    asked = workload(cpu="550m", topologySpreadConstraints=[spread("", skew=2, labelSelector={})])
    assert state.fit(asked).replicas == replicas


def quota(hard, used=None):
    made = {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}
    return made | {"status": {"hard": hard, "used": used}} if used else made


@pytest.mark.parametrize(
    ("key", "kind"),
    [
        ("count/deployments.apps", "Deployment"),
        ("count/replicasets.apps", "Deployment"),
        ("count/statefulsets.apps", "StatefulSet"),
        ("count/jobs.batch", "Job"),
    ],
)
def test_a_quota_counts_workloads(key, kind):
    state = ClusterState.load(ready_node("n1"), quota({key: "3"}, {key: "2"}))
    manifests = [workload(name, kind=kind) | {"apiVersion": None} for name in "ab"]
    if kind == "Job":
        manifests = [each | {"spec": {"template": each["spec"]["template"]}} for each in manifests]
    first, second = state.place(manifests).workloads
    assert (first.placed, second.placed, second.reason) == (
        1,
        0,
        f"quota q: none of 3 {key} is left",
    )
    running = ClusterState.load(ready_node("n1")).place(manifests[0]).state
    assert [bool(running.place(quota({key: n}), manifests[1])) for n in "12"] == [False, True]


def test_a_workload_with_several_templates_is_counted_once():
    key = "count/rayclusters.ray.io"
    state = ClusterState.load(ready_node("n1"), quota({key: "1"}, {key: "0"}))
    placement = state.place(ray(template()))
    assert placement and not placement.state.place(ray(template()))
