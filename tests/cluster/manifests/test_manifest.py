import pytest

from kubeqty import Quantity, QuantityError, Resources
from kubeqty.cluster import ClusterState, IngestError, explain_pod, pod_limits, pod_requests
from tests.cluster.objects import PODS, container, node, pod, read_json

TEMPLATE = {"spec": {"containers": [container(cpu=0.5, limits={"cpu": 2, "memory": "1Gi"})]}}
WORKLOADS = [
    TEMPLATE,
    TEMPLATE["spec"],
    {"kind": "Pod", **TEMPLATE},
    {"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": TEMPLATE}}}},
    *(
        {"kind": kind, "metadata": {"uid": "stored"}, "spec": {"template": TEMPLATE}}
        for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", None)
    ),
]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_missing_request_takes_its_limit(workload):
    assert pod_requests(workload) == Resources({"cpu": "500m", "memory": "1Gi"})
    assert pod_limits(workload) == Resources({"cpu": 2, "memory": "1Gi"})


def test_pod_level_defaults():
    limits = {"limits": {"cpu": 4, "memory": "2Gi"}}
    manifest = {"containers": [container(cpu=1)], "resources": limits}
    assert pod_requests(manifest) == Resources({"cpu": 1, "memory": "2Gi"})


def test_each_amount_of_a_manifest_rounds_up_to_milli():
    manifest = {"containers": [container(name, cpu="0.0001") for name in "abc"]}
    assert pod_requests(manifest)["cpu"] == Quantity("3m")


def test_client_models():
    client = pytest.importorskip("kubernetes.client")
    resources = client.V1ResourceRequirements(limits={"example.com/my_device": "1"})
    spec = client.V1PodSpec(
        containers=[client.V1Container(name="app", resources=resources)],
        init_containers=[
            client.V1Container(name="s", resources=resources, restart_policy="Always")
        ],
    )
    job = client.V1Job(spec=client.V1JobSpec(template=client.V1PodTemplateSpec(spec=spec)))
    for source in (
        client.V1Pod(spec=spec),
        spec,
        job,
        job.to_dict(),
        spec.to_dict(),
        job.spec.template.to_dict(),
    ):
        assert pod_requests(source) == Resources({"example.com/my_device": 2})
    daemons = client.V1DaemonSetSpec(selector=client.V1LabelSelector(), template=job.spec.template)
    state = ClusterState.load(node(**{"example.com/my_device": 8}))
    assert (state.fit(job).replicas, state.fit(client.V1DaemonSet(spec=daemons)).replicas) == (4, 1)


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        (
            {"containers": [container(memory="8GB")]},
            QuantityError,
            "resources.requests.memory: '8GB'",
        ),
        ({"containers": [container(cpu=float("nan"))]}, QuantityError, "finite"),
        ({"containers": [{"resources": {"cpu": 1}}]}, IngestError, "expected requests or limits"),
        ({"containers": [{"requests": {"cpu": 1}}]}, IngestError, "belongs under resources"),
        ({"containers": [{"resource": {}}]}, IngestError, "belongs in a container, as resources"),
        ({"containers": [{"nodeSelector": {}}]}, IngestError, "belongs in the pod's spec"),
        ({"containers": {"name": "app"}}, IngestError, "expected `array`"),
        ({}, IngestError, "is missing"),
    ],
)
def test_faults_name_the_workload_and_the_field(spec, error, message):
    with pytest.raises(error, match=r"^Job etl: spec\.template\.spec\.containers") as caught:
        pod_requests(
            {"kind": "Job", "metadata": {"name": "etl"}, "spec": {"template": {"spec": spec}}}
        )
    assert message in str(caught.value)


def test_other_kinds_are_refused():
    with pytest.raises(IngestError, match="Service: kind: expected one of Pod"):
        pod_requests({"kind": "Service"})


def test_explanations_add_up_for_every_captured_pod():
    for item in read_json(PODS)["items"]:
        explanation = explain_pod(item)
        for side, total in ("requests", pod_requests(item)), ("limits", pod_limits(item)):
            assert {name: each.amount for name, each in explanation[side].items()} == total
            for name, (amount, parts) in explanation[side].items():
                assert sum(part for _, part in parts) == amount
                overhead = dict(parts).get("overhead", 0)
                assert overhead in (0, Quantity(item["spec"].get("overhead", {}).get(name, 0)))


def test_explanations_name_what_decided():
    item = pod(
        initContainers=[
            container("proxy", cpu="100m", restartPolicy="Always"),
            container("small", cpu="2"),
            container("migrate", cpu="3"),
            container("late", cpu="200m", restartPolicy="Always"),
        ],
        containers=[container(cpu="1", memory="1Gi")],
        overhead={"cpu": "250m"},
        resources={"requests": {"hugepages-2Mi": "2Mi"}},
        status={
            "containerStatuses": [{"name": "app", "resources": {"requests": {"memory": "1.1Gi"}}}]
        },
    )
    requests = explain_pod(item)["requests"]
    assert {name: [why for why, _ in each.parts] for name, each in requests.items()} == {
        "cpu": ["sidecar proxy", "init container migrate", "overhead"],
        "memory": ["container app (resize: the amount in its status)", "rounding up"],
        "hugepages-2Mi": ["pod-level resources"],
    }
