import pytest
import yaml

from kubeqty.cluster import IngestError, pod_requests, read_workloads
from tests.cluster.objects import container, workload

POD = {"spec": {"containers": [container(cpu="1")]}}
HELD = {"template": POD}
RAY = {
    "headGroupSpec": HELD,
    "workerGroupSpecs": [
        {"groupName": "w", "replicas": 1, "minReplicas": 2, "numOfHosts": 4, **HELD},
        {"groupName": "off", "replicas": 5, "suspend": True, **HELD},
    ],
}
RAY_PODS = [(1, "1"), (8, "1"), (0, "1")]
ROLES = {"Master": HELD, "Worker": {"replicas": 3, **HELD}}
SCALED = {"metadata": {"annotations": {"autoscaling.knative.dev/minScale": "3"}}, **POD}
JOBS = {"name": "j", "replicas": 2, "template": {"spec": {"parallelism": 3, **HELD}}}


def made(kind, spec):
    group, _, kind = kind.rpartition(" ")
    return {"apiVersion": group or "v1", "kind": kind, "metadata": {"name": "x"}, "spec": spec}


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("ReplicationController", HELD, [(1, "1")]),
        ("extensions/v1beta1 Deployment", {"replicas": 0, **HELD}, [(0, "1")]),
        ("apps/v1 DaemonSet", HELD, [(None, "1")]),
        ("batch/v1 Job", {"parallelism": 5, "completions": 2, **HELD}, [(2, "1")]),
        ("batch/v1 CronJob", {"jobTemplate": {"spec": {"parallelism": 4, **HELD}}}, [(4, "1")]),
        ("ray.io/v1 RayCluster", RAY, RAY_PODS),
        ("ray.io/v1 RayService", {"rayClusterConfig": RAY}, RAY_PODS),
        ("ray.io/v1 RayJob", {"rayClusterSpec": RAY}, [*RAY_PODS, (1, "500m")]),
        (
            "ray.io/v1 RayJob",
            {"submissionMode": "SidecarMode", "rayClusterSpec": {"headGroupSpec": HELD}},
            [(1, "1500m")],
        ),
        (
            "ray.io/v1 RayCluster",
            {"enableInTreeAutoscaling": True, "headGroupSpec": HELD},
            [(1, "1500m")],
        ),
        (
            "kubeflow.org/v1 PyTorchJob",
            {"pytorchReplicaSpecs": ROLES, "elasticPolicy": {"minReplicas": 1, "maxReplicas": 9}},
            [(1, "1"), (3, "1")],
        ),
        (
            "kubeflow.org/v2beta1 MPIJob",
            {"mpiReplicaSpecs": {"Launcher": HELD, "Worker": HELD}},
            [(1, "1"), (0, "1")],
        ),
        ("jobset.x-k8s.io/v1alpha2 JobSet", {"replicatedJobs": [JOBS]}, [(6, "1")]),
        (
            "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
            {"replicas": 2, "leaderWorkerTemplate": {"size": 4, "workerTemplate": POD}},
            [(2, "1"), (6, "1")],
        ),
        ("batch.volcano.sh/v1alpha1 Job", {"minAvailable": 3, "tasks": [HELD]}, [(0, "1")]),
        ("argoproj.io/v1alpha1 Rollout", {"replicas": 7, **HELD}, [(7, "1")]),
        ("serving.knative.dev/v1 Service", {"template": SCALED}, [(3, "1025m")]),
        ("keda.sh/v1alpha1 ScaledJob", {"jobTargetRef": HELD}, [(1, "1")]),
        ("kubeflow.org/v1 Notebook", HELD, [(1, "1")]),
        ("DeploymentConfig", HELD, [(0, "1")]),
        ("Service", {"ports": []}, []),
    ],
)
def test_each_kinds_pods(kind, spec, expected):
    found = read_workloads(made(kind, spec))
    assert [(each.replicas, str(pod_requests(each.pod)["cpu"])) for each in found] == expected


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("argoproj.io/v1alpha1 Workflow", {}),
        ("argoproj.io/v1alpha1 Rollout", {"workloadRef": {"name": "other"}}),
        ("ray.io/v1 RayJob", {"clusterSelector": {"ray.io/cluster": "c"}}),
        ("sparkoperator.k8s.io/v1beta2 SparkApplication", {}),
        ("example.com/v1 Widget", {"runners": [HELD]}),
        ("example.com/v1 Deployment", HELD),
        ("apps/v1 Deployments", {}),
    ],
)
def test_pods_that_cannot_be_known_are_refused_by_name(kind, spec):
    with pytest.raises(IngestError, match=f"{kind.split()[1]} x"):
        read_workloads(workload(), made(kind, spec))


def test_several_templates_point_to_read_workloads():
    with pytest.raises(IngestError, match="read_workloads"):
        pod_requests(made("ray.io/v1 RayCluster", RAY))


def test_a_count_that_may_change_has_a_note():
    (found,) = read_workloads(made("batch/v1 Job", {"suspend": True, **HELD}))
    assert (found.name, found.replicas) == ("Job x", 1) and "suspended" in found.note


def test_documents_lists_and_folders(tmp_path):
    listed = {"kind": "List", "items": [workload("b"), made("Service", {})]}
    (tmp_path / "1.yaml").write_text(yaml.safe_dump_all([workload("a"), None, listed]))
    (tmp_path / "2.yml").write_text(yaml.safe_dump(workload("c"), default_flow_style=True))
    (tmp_path / "README.md").write_text("# Not a manifest")
    skipped = []
    found = read_workloads(tmp_path, on_skip=skipped.append)
    assert [each.name[-1] for each in found] == ["a", "b", "c"] and skipped == ["Service"]
