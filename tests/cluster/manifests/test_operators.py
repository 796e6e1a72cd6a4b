"""What operators add to their pods decides where those can go."""

import pytest

from kubeqty.cluster import ClusterState, IngestError, pod_requests, read_workloads
from tests.cluster.manifests.test_kinds import made
from tests.cluster.objects import HOST, REQUIRED, container, ready_node
from tests.support import DATA

JOB_SET, SET = "jobset.x-k8s.io/v1alpha2 JobSet", "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet"


def template(**spec):
    return {"spec": {"containers": [container(cpu="100m")], **spec}}


def repelling(key, value=None):
    rule = (
        {"key": key, "operator": "In", "values": [value]}
        if value
        else {"key": key, "operator": "Exists"}
    )
    term = {"labelSelector": {"matchExpressions": [rule]}, "topologyKey": HOST}
    return template(affinity={"podAntiAffinity": {REQUIRED: [term]}})


def ray(pod, **group):
    workers = {"groupName": "w", "replicas": 3, "template": pod, **group}
    spec = {"headGroupSpec": {"template": template()}, "workerGroupSpecs": [workers]}
    return made("ray.io/v1 RayCluster", spec)


def job_set(pod, jobs=3, parallelism=1, **spec):
    entry = {"name": "j", "replicas": jobs}
    entry["template"] = {"spec": {"parallelism": parallelism, "template": pod}}
    return made(JOB_SET, {"replicatedJobs": [entry], **spec})


def leader_worker_set(pod, groups=1, size=4, **more):
    group = {"size": size, "leaderTemplate": template(), "workerTemplate": pod, **more}
    return made(SET, {"replicas": groups, "leaderWorkerTemplate": group})


def mpi(pod, version="v2beta1"):
    roles = {"Launcher": {"template": template()}, "Worker": {"replicas": 3, "template": pod}}
    return made(f"kubeflow.org/{version} MPIJob", {"mpiReplicaSpecs": roles})


def knative(pod):
    scale = {"metadata": {"annotations": {"autoscaling.knative.dev/min-scale": "3"}}}
    return made("serving.knative.dev/v1 Service", {"template": pod | scale})


def keda(pod):
    target = {"template": pod}
    return made("keda.sh/v1alpha1 ScaledJob", {"minReplicaCount": 3, "jobTargetRef": target})


def volcano(pod, **spec):
    tasks = [{"replicas": 3, "template": pod}]
    return made("batch.volcano.sh/v1alpha1 Job", {"tasks": tasks, **spec})


def nodes(count, racks=1):
    return ClusterState.load(
        [ready_node(f"n{n}", labels={"rack": f"r{n % racks}"}) for n in range(count)]
    )


@pytest.mark.parametrize(
    ("make", "key", "value"),
    [
        (ray, "ray.io/is-ray-node", "yes"),
        (ray, "app.kubernetes.io/name", "kuberay"),
        (lambda pod: ray(pod, labels={"tier": "gpu"}), "tier", "gpu"),
        (mpi, "training.kubeflow.org/job-role", "worker"),
        (lambda pod: mpi(pod, "v1"), "training.kubeflow.org/replica-index", None),
        (leader_worker_set, "leaderworkerset.sigs.k8s.io/worker-index", None),
        (job_set, "jobset.sigs.k8s.io/job-index", None),
        (knative, "serving.knative.dev/service", "x"),
        (keda, "scaledjob.keda.sh/name", "x"),
        (volcano, "volcano.sh/job-name", "x"),
    ],
)
def test_pods_repel_each_other_by_their_operators_label(make, key, value):
    manifest = make(repelling(key, value))
    assert nodes(1).place(manifest).workloads[-1].placed <= 1
    placement = nodes(4).place(manifest)
    assert list(placement.workloads[-1].nodes.values()) == [1, 1, 1]
    assert "operatorLabels" not in placement.unchecked


def test_each_pod_has_its_own_index():
    manifest = job_set(repelling("jobset.sigs.k8s.io/job-index", "2"), parallelism=2)
    assert nodes(1).place(manifest).workloads[0].placed == 4
    pods = nodes(1).place(leader_worker_set(template(), groups=2, size=3)).state.pods
    assert list(pods) == [f"default/x-{name}" for name in ("0", "0-1", "0-2", "1", "1-1", "1-2")]


def test_another_label_of_the_operator_is_unchecked():
    manifest = job_set(repelling("jobset.sigs.k8s.io/job-global-index"))
    assert (
        nodes(3).place(manifest).unchecked == nodes(3).fit(manifest).unchecked == ["operatorLabels"]
    )


@pytest.mark.parametrize(
    ("manifest", "annotation"),
    [
        (job_set(template(), parallelism=2), "alpha.jobset.sigs.k8s.io/exclusive-topology"),
        (leader_worker_set(template(), 3, 2), "leaderworkerset.sigs.k8s.io/exclusive-topology"),
    ],
)
def test_exclusive_topology_gives_each_group_a_domain(manifest, annotation):
    manifest = manifest | {"metadata": {"name": "x", "annotations": {annotation: "rack"}}}
    for racks, placed in (1, 2), (2, 4), (3, 6):
        placement = nodes(6, racks).place(manifest)
        assert (sum(each.placed for each in placement.workloads), placement.unchecked) == (
            placed,
            [],
        )


def test_ray_takes_its_metrics_port_on_the_hosts_network():
    assert nodes(2).place(ray(template(hostNetwork=True))).workloads[1].nodes == {"n0": 1, "n1": 1}


def test_the_first_mpi_operator_gives_its_launcher_disk():
    assert str(pod_requests(read_workloads(mpi(template(), "v1"))[0])["ephemeral-storage"]) == "5Gi"


CLAIM = {"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}
MOUNTING = {"spec": {"containers": [container() | {"volumeMounts": [{"name": "data"}]}]}}


@pytest.mark.parametrize(
    ("manifest", "claim"),
    [
        (leader_worker_set(template(), volumeClaimTemplates=[CLAIM]), "data-x-0-1"),
        (job_set(MOUNTING, volumeClaimPolicies=[{"templates": [CLAIM]}]), "data-x"),
        (volcano(template(), volumes=[{"mountPath": "/", "volumeClaimName": "mine"}]), "mine"),
    ],
)
def test_an_operators_claims_are_volumes(manifest, claim):
    (volume,) = read_workloads(manifest)[-1].pod["spec"]["volumes"]
    assert volume["persistentVolumeClaim"]["claimName"] == claim


def test_a_job_that_is_a_gang_is_unchecked():
    for policy, unchecked in ("gang", ["schedulingGroup"]), ("basic", []):
        spec = {"template": template(), "scheduling": {"schedulingPolicy": {policy: {}}}}
        assert nodes(1).place(made("batch/v1 Job", spec)).unchecked == unchecked


@pytest.mark.parametrize(
    ("case", "pods"), [("helm-hooks", 1), ("train-job", 2), ("ray-cronjob", 2)]
)
def test_reported_manifests(case, pods):
    folder = DATA / "reported" / case
    placement = ClusterState.load(folder / "state.yaml").place(folder / "workload.yaml")
    assert placement and sum(each.placed for each in placement.workloads) == pods


@pytest.mark.parametrize(
    ("hooks", "count"), [("test", 0), ("pre-delete,post-rollback", 0), ("test, Pre-Upgrade", 1)]
)
def test_only_the_hooks_of_an_install_or_an_upgrade_count(hooks, count):
    job = made("batch/v1 Job", {"template": template()})
    job["metadata"]["annotations"] = {"helm.sh/hook": hooks}
    assert len(read_workloads(job)) == count and str(pod_requests(job)["cpu"]) == "100m"


def test_a_train_job_changes_its_runtimes_pods():
    def entry(name, **labels):
        pod = {"spec": {"containers": [container("node", memory="1Gi")]}}
        return {
            "name": name,
            "template": {"metadata": {"labels": labels}, "spec": {"template": pod}},
        }

    entries = [
        entry("launcher", **{"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}),
        entry("node"),
    ]
    runtime = {"mlPolicy": {"mpi": {"runLauncherAsNode": True}}}
    runtime["template"] = {"spec": {"replicatedJobs": entries}}
    override = {"targetJobs": [{"name": "node"}], "spec": {"nodeSelector": {"rack": "r1"}}}
    spec = {"runtimeRef": {"name": "x"}, "podTemplateOverrides": [override]}
    spec["trainer"] = {"numNodes": 4, "resourcesPerNode": {"limits": {"cpu": "1"}}}
    job = made("trainer.kubeflow.org/v1alpha1 TrainJob", spec)
    runtime = made("trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime", runtime)
    launcher, workers = nodes(2, 2).place(job, runtime).workloads
    assert (launcher.wanted, workers.nodes) == (1, {"n1": 3})
    assert (
        launcher.requests.to_dict() == workers.requests.to_dict() == {"cpu": "1", "memory": "1Gi"}
    )
    with pytest.raises(IngestError, match="ClusterTrainingRuntime x: give that with it"):
        read_workloads(job)
