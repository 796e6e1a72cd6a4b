"""A slip that is ignored makes a pod ask for less, and so fit."""

import re

import pytest

from kubeqty.cluster import IngestError, pod_requests, read_workloads
from tests.cluster.objects import node, state_of

JOB = """
apiVersion: batch/v1
kind: Job
metadata: {name: etl, namespace: shop}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata: {labels: {app: etl}}
    spec:
      nodeName: n1
      hostNetwork: false
      nodeSelector: {disk: ssd}
      initContainers: [{name: proxy, restartPolicy: Always}]
      containers:
      - name: app
        ports: [{containerPort: 80, hostPort: 80}]
        resources: {requests: {cpu: 1}, limits: {cpu: 2}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, labelSelector: {matchLabels: {app: etl}}}
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
"""
FREE = {"apiVersion", "kind", "name", "app", "disk", "cpu"}
KEYS = sorted(set(re.findall(r"(\w+):", JOB)) - FREE)


@pytest.mark.parametrize("key", KEYS)
def test_a_near_miss_of_any_key_that_matters_is_refused(key):
    assert read_workloads(JOB.encode())
    for slip in key.upper(), key[:2] + key[3:], key + "s", key[0] + key[2] + key[1] + key[3:]:
        for match in re.finditer(rf"\b{key}:", JOB) if slip != key else ():
            with pytest.raises(IngestError):
                read_workloads(f"{JOB[: match.start()]}{slip}:{JOB[match.end() :]}".encode())


@pytest.mark.parametrize(
    ("beside", "line"),
    [
        ("kind: Job", "parallelism: 50"),
        ("  completions: 2", "  nodeSelector: {a: b}"),
        ("      nodeName: n1", "      parallelism: 50"),
        ("      nodeName: n1", "      podAntiAffinity: {}"),
        ("        ports:", "        cpu: 64"),
        ("        ports:", "        hostPort: 80"),
        ("        ports:", "        tolerations: []"),
    ],
)
def test_a_misplaced_key_is_refused(beside, line):
    with pytest.raises(IngestError, match=f"{line.split(':')[0].strip()}: belongs"):
        read_workloads(JOB.replace(beside, f"{line}\n{beside}").encode())


def test_labels_and_keys_of_later_releases_are_left_alone():
    text = JOB.replace("{labels: {app: etl}}", "{labels: {resouces: x}, annotations: {cpu: y}}")
    assert read_workloads(text.replace("nodeName", "warpDrive").encode())


@pytest.mark.parametrize(
    "kind", ["Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicaSet"]
)
def test_no_key_of_the_clients_models_is_taken_for_a_slip(kind):
    models = pytest.importorskip("kubernetes.client.models")

    plain = {"str": "", "int": 1, "bool": False}

    def example(type_name):
        """With every key that the type has."""
        outer, _, inner = type_name.lower().partition("[")
        if outer == "list":
            return [example(type_name[5:-1])]
        if not hasattr(models, type_name):
            return {} if inner or "(" in outer else plain.get(type_name)
        model = getattr(models, type_name)
        full = {
            key: example(model.openapi_types[name]) for name, key in model.attribute_map.items()
        }
        return full | {"operator": "Exists"} if "operator" in full else full

    manifest = example(f"V1{kind}") | {"kind": kind, "status": None}
    assert len(read_workloads(manifest)) == 1


def manifest(spec):
    return f"kind: Pod\nspec: {spec}".encode()


def test_an_unquoted_yes_is_no_text():
    with pytest.raises(IngestError, match="needs quotes"):
        pod_requests(manifest("{containers: [], nodeSelector: {gpu: yes}}"))
    with pytest.warns(UserWarning, match="needs quotes"):
        pod_requests(manifest("{containers: [], nodeSelector: {generation: 5}}"))


def test_an_unquoted_no_is_false():
    asked = manifest("{hostNetwork: no, containers: [{name: a, ports: [{containerPort: 80}]}]}")
    assert state_of(node()).fit(asked).replicas == 110


@pytest.mark.parametrize(
    ("requests", "cores"),
    [
        ("{cpu: 1, <<: {cpu: 64}}", 64),
        ("{<<: {cpu: 64}, cpu: 1}", 1),
        ("{<<: [{cpu: 2}, {cpu: 3}]}", 2),
        ('{cpu: !!int "010"}', 8),
        ("{cpu: !!str 010}", 10),
        ("{cpu: 0o17}", 15),
        ("{cpu: 0b11}", 3),
    ],
)
def test_yaml_is_read_as_kubectl_reads_it(requests, cores):
    spec = f"{{containers: [{{resources: {{requests: {requests}}}}}]}}"
    assert pod_requests(manifest(spec))["cpu"].to() == cores


def test_a_key_in_the_right_place_is_called_misspelled():
    with pytest.raises(IngestError, match="is misspelled: it belongs here, as replicas"):
        pod_requests(
            {"kind": "Deployment", "spec": {"replica": 3, "template": {"spec": {"containers": []}}}}
        )
