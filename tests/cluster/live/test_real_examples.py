"""The examples that report a state, against kube-apiserver. Run by `make test-live`."""

import json
from datetime import datetime, timezone

import pytest

from examples import free_gpus, ray_instances
from kubeqty._cli._commands import run
from kubeqty.cluster import IngestError, snapshot
from tests.cluster.live.roles import documented

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for

pytestmark = pytest.mark.live

GPU = "nvidia.com/gpu"
RAY = "namespaces/ray/pods"


def add_pod(plane, path, name, labels=None, state=None, gpus=0, **spec):
    resources = {"limits": {GPU: gpus}} if gpus else {}
    containers = [{"name": each, "image": "none"} for each in ("ray", "a-logger")]
    containers[0]["resources"] = resources
    metadata = {"name": name, "labels": labels, "annotations": {"a/b": "c", "other": "d"}}
    plane.call("POST", path, {"metadata": metadata, "spec": {"containers": containers, **spec}})
    if state:  # The kubelet sorts these by name.
        statuses = [{"name": "a-logger", "state": {"running": {}}}, {"name": "ray", "state": state}]
        status = {"phase": "Running", "podIP": "10.0.0.7", "containerStatuses": statuses}
        status["conditions"] = [{"type": "Ready", "status": str("running" in state)}]
        plane.call("PATCH", f"{path}/{name}/status", {"status": status})


def test_rays_instances_with_a_role_in_one_namespace(plane, capsys):
    rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/ray"
    plane.call("POST", "namespaces", {"metadata": {"name": "ray"}}, may_fail=[409])
    role = plane.call("POST", f"{rbac}/roles", documented("Role"))["metadata"]["name"]
    binding = {"metadata": {"name": "ray"}, "subjects": [{"kind": "User", "name": "ray"}]}
    plane.call(
        "POST", f"{rbac}/rolebindings", binding | {"roleRef": {"kind": "Role", "name": role}}
    )
    kubeconfig = plane.kubeconfig_for("ray", {"token": plane.tokens["ray"]})
    states = {"head": "running", "w1": "waiting", "w2": "terminated", "cleanup": "running"}
    for name, state in states.items():
        kind = "worker" if name[0] == "w" else name
        labels = {"ray.io/cluster": "one", "ray.io/node-type": kind, "ray.io/group": f"{kind}s"}
        add_pod(plane, RAY, name, labels, {state: {}}, nodeName="n1")
    add_pod(plane, RAY, "stranger", labels | {"ray.io/cluster": "two", "ray.io/node-type": "head"})

    with pytest.raises(IngestError, match="403"):
        snapshot(kubeconfig=kubeconfig)
    with ray_instances.watch("ray", "one", kubeconfig) as watcher:
        worker = ("worker", "workers", "10.0.0.7", False)
        expected = {"head": ("head", "heads", "10.0.0.7", True), "w1": worker, "w2": worker}
        assert ray_instances.instances(watcher) == expected and not watcher.warnings
        plane.call("PATCH", f"{RAY}/w1", {"metadata": {"labels": {"ray.io/cluster": "two"}}})
        plane.call("DELETE", f"{RAY}/w2")
        wait_for(lambda: list(ray_instances.instances(watcher)) == ["head"])
        assert "ray/w1" not in watcher.pods and not watcher.health.stale

    assert (
        run(["--kubeconfig", str(kubeconfig), "-n", "ray", "pods", "--annotation=a/b", "-ojson"])
        == 0
    )
    pods = {each["name"]: each for each in json.loads(capsys.readouterr().out)["pods"]}
    assert {name: pods[name]["containers"][0]["state"] for name in states} == states
    assert [pods[name]["ready"] for name in states] == [True, False, False, True]
    assert pods["head"]["annotations"] == {"a/b": "c"}
    assert (
        datetime.now(timezone.utc) - datetime.fromisoformat(pods["head"]["created"])
    ).seconds < 300


def test_the_free_gpus_of_each_node(plane):
    taints = {
        "busy": [{"key": GPU, "effect": "NoSchedule"}],
        "kept": [{"key": "a", "effect": "NoSchedule"}],
    }
    for name in "busy", "kept", "plain":
        amounts = {"cpu": "8", "pods": "9"} | ({} if name == "plain" else {GPU: "8"})
        status = {"capacity": amounts, "allocatable": amounts}
        status["conditions"] = [{"type": "Ready", "status": "True"}]
        status["addresses"] = [{"type": "InternalIP", "address": "10.0.0.1"}]
        metadata = {"name": name, "labels": {"skypilot.co/accelerator": "h100"}}
        spec = {"taints": taints.get(name), "providerID": f"test://{name}"}
        plane.call("POST", "nodes", {"metadata": metadata, "spec": spec, "status": status})
    add_pod(plane, "namespaces/default/pods", "train", gpus=3, nodeName="busy")
    state = snapshot(kubeconfig=plane.kubeconfig, policies=False)
    assert free_gpus.gpus_by_node(state) == {
        "busy": ("H100", 8, 5, "10.0.0.1"),
        "kept": ("H100", 8, 0, "10.0.0.1"),
    }
    node = state.nodes["busy"]
    assert (node.provider_id, node.conditions) == ("test://busy", {"Ready": "True"})
