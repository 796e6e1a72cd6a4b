"""Against kube-apiserver and kube-scheduler. Run by `make test-live`."""

import json
import random
import signal
import subprocess
import sys
import time

import pytest

from kubeqty.cluster import ClusterState, IngestError, Watcher, pod_limits, pod_requests, snapshot
from kubeqty.cluster._live import _follower, _listing
from tests.cluster.live.roles import documented
from tests.cluster.objects import nonzero
from tests.support import outcome

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for, write_kubeconfig
from tests.cluster.rules.validation_cases import CASES, pod_of

pytestmark = pytest.mark.live

PODS = "namespaces/default/pods"
TAINTS = [
    {"key": "gpu", "value": "yes", "effect": "NoSchedule"},
    {"key": "spot", "effect": "NoExecute"},
    {"key": "old", "effect": "PreferNoSchedule"},
]


def random_node(randomly, name):
    amounts = {"cpu": randomly.choice(["3900m", "8"]), "memory": "30.5Gi", "pods": "20"}
    amounts["example.com/gpu"] = randomly.choice("02")
    labels = {"zone": randomly.choice("abc"), "gen": randomly.choice(["3", "10", "new"])}
    return {
        "metadata": {
            "name": name,
            "labels": dict(randomly.sample(list(labels.items()), 1 + (randomly.random() < 0.8))),
        },
        "spec": {
            "taints": [taint for taint in TAINTS if randomly.random() < 0.25],
            "unschedulable": randomly.random() < 0.15,
        },
        "status": {"capacity": amounts, "allocatable": amounts},
    }


def random_container(randomly, name, **fields):
    requests = {
        "cpu": randomly.choice(["0.0005", "100m", "1.5"]),
        "memory": randomly.choice(["1.1Gi", "200M"]),
    }
    gpus = {"example.com/gpu": "1"} if randomly.random() < 0.1 else {}
    side = randomly.choice(["requests", "requests", "limits"])
    resources = {"limits": {}, side: requests}
    resources["limits"] |= gpus
    return {"name": name, "image": "none", "resources": resources, **fields}


def random_pod(randomly, name, **spec):
    spec["containers"] = [
        random_container(randomly, f"c{n}") for n in range(randomly.randint(1, 2))
    ]
    spec["initContainers"] = [
        random_container(randomly, f"i{n}", restartPolicy=randomly.choice([None, "Always"]))
        for n in range(randomly.choice([0, 0, 1, 3]))
    ]
    if randomly.random() < 0.15:
        spec["resources"] = {randomly.choice(["requests", "limits"]): {"cpu": "7600m"}}
    return {"metadata": {"name": name}, "spec": spec}


def random_placement(randomly):
    def expression():
        operator = randomly.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        if operator in ("Gt", "Lt"):
            return {"key": "gen", "operator": operator, "values": [randomly.choice(["3", "9"])]}
        return {
            "key": "zone",
            "operator": operator,
            "values": randomly.sample("abc", 2 * ("In" in operator)),
        }

    by_name = {"key": "metadata.name", "operator": "In", "values": [f"n{randomly.randrange(6)}"]}
    terms = [{"matchExpressions": [expression() for _ in range(n)]} for n in range(3)]
    terms = randomly.sample([*terms, {"matchFields": [by_name]}], randomly.randint(1, 2))
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    tolerations = [
        {"key": "gpu", "value": randomly.choice(["yes", "no"])},
        {"key": "spot", "operator": "Exists", "effect": randomly.choice(["", "NoSchedule"])},
        {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
    ]
    return {
        "nodeSelector": {"zone": randomly.choice("abc")} if randomly.random() < 0.3 else {},
        "affinity": {"nodeAffinity": required} if randomly.random() < 0.6 else {},
        "tolerations": randomly.sample(tolerations, randomly.randint(0, 3)),
    }


def churn(plane, randomly, steps):
    """Names repeat, so that many calls find their object gone or already there."""
    for _ in range(steps):
        name, node = f"p{randomly.randrange(40)}", f"n{randomly.randrange(6)}"
        spec = randomly.choice(
            [{"nodeName": node}, {"schedulerName": "none"}, {"runtimeClassName": "heavy"}]
        )
        held = {"cpu": randomly.choice(["50m", "2"])}
        reason = randomly.choice(["Infeasible", "Deferred"])
        status = {
            "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
            "containerStatuses": [
                {"name": "c0", "allocatedResources": held, "resources": {"requests": held}}
            ],
        }
        resize = {"containers": [{"name": "c0", "resources": {"requests": {"cpu": "75m"}}}]}
        calls = [
            *[("POST", PODS, random_pod(randomly, name, **spec))] * 6,
            *[("POST", "nodes", random_node(randomly, node))] * 2,
            (
                "POST",
                f"{PODS}/{name}/binding",
                {"metadata": {"name": name}, "target": {"name": node}},
            ),
            *[("PATCH", f"{PODS}/{name}/status", {"status": status})] * 2,
            ("PATCH", f"{PODS}/{name}/resize", {"spec": resize}),
            ("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Succeeded"}}),
            ("DELETE", f"{PODS}/{name}"),
            ("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0"),
            ("PATCH", f"nodes/{node}/status", {"status": {"allocatable": held}}),
            ("PATCH", f"nodes/{node}", {"spec": {"unschedulable": randomly.random() < 0.5}}),
            ("DELETE", f"nodes/{node}"),
        ]
        plane.call(*randomly.choice(calls), may_fail=(403, 404, 409, 422))


def assert_in_step(plane, *watchers):
    def agreed():
        report = snapshot(kubeconfig=plane.kubeconfig).report()
        return (
            all(each.report() == report and not each.health.stale for each in watchers) and report
        )

    return wait_for(agreed)


def test_after_churn_watchers_snapshots_and_the_scheduler_agree(plane, monkeypatch):
    monkeypatch.setattr(_listing, "PAGE_SIZE", 7)
    monkeypatch.setattr(_follower, "WATCH_SECONDS", 2)
    usual, in_json = Watcher(kubeconfig=plane.kubeconfig), Watcher(kubeconfig=plane.kubeconfig)
    in_json._followers._api.accept = "application/json"

    def scheduler_agrees():
        report = assert_in_step(plane, usual, in_json)
        entries = report["nodes"] | report["missing_nodes"]
        ours = {name: nonzero(entry["requested"]) for name, entry in entries.items()}
        return ours == plane.scheduler_totals() and report

    with usual, in_json:
        for seed in range(3):
            churn(plane, random.Random(seed), 200)
            report = wait_for(scheduler_agrees)
            assert report["namespaces"]["default"]["requested"]["pods"] > 3
            assert not report["problems"]


def test_fit_agrees_with_the_scheduler(plane):
    randomly = random.Random(7)
    for n in range(6):
        plane.call("POST", "nodes", random_node(randomly, f"n{n}"))
    wait_for(lambda: len(plane.scheduler_totals()) == 6)
    placed = 0
    for n in range(120):
        manifest = random_pod(randomly, f"p{n}", **random_placement(randomly))
        found = snapshot(kubeconfig=plane.kubeconfig, policies=False).fit(manifest)
        stored = plane.call("POST", PODS, manifest)
        assert (pod_requests(manifest), pod_limits(manifest)) == (
            pod_requests(stored),
            pod_limits(stored),
        )

        def decided(path=f"{PODS}/p{n}"):
            current = plane.call("GET", path)
            return current["status"].get("conditions") and current

        chosen = wait_for(decided)["spec"].get("nodeName")
        assert chosen in found.nodes if chosen else not found.nodes, (manifest, found)
        placed += bool(chosen)
        if not chosen or n % 4:
            plane.call("DELETE", f"{PODS}/p{n}?gracePeriodSeconds=0")
            count = len(plane.call("GET", PODS)["items"])
            wait_for(
                lambda count=count: (
                    sum(each.get("pods", 0) for each in plane.scheduler_totals().values()) == count
                )
            )
    print(f"{placed} of 120 pods were placed")
    assert 10 < placed < 110


def test_the_documented_role_is_enough_and_no_less(plane):
    role = documented("ClusterRole")
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    plane.call("POST", f"{rbac}/clusterroles", role)
    binding = {"metadata": {"name": "reader"}, "subjects": [{"kind": "User", "name": "reader"}]}
    binding["roleRef"] = {"kind": "ClusterRole", "name": role["metadata"]["name"]}
    plane.call("POST", f"{rbac}/clusterrolebindings", binding)

    for token, code in (plane.tokens["nobody"], "403"), ("not-a-real-token", "401"):
        with pytest.raises(IngestError, match=code) as caught:
            Watcher(kubeconfig=plane.kubeconfig_for("denied", {"token": token})).__enter__()
        assert token not in str(caught.value)

    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    credential["status"] = {"token": plane.tokens["reader"]}
    plugin = {
        "apiVersion": credential["apiVersion"],
        "command": "echo",
        "args": [json.dumps(credential)],
    }
    with Watcher(kubeconfig=plane.kubeconfig_for("plugin", {"exec": plugin})) as watcher:
        plane.call("POST", "nodes", random_node(random.Random(1), "n1"))
        plane.call("POST", PODS, random_pod(random.Random(1), "p1", nodeName="n1"))
        assert list(assert_in_step(plane, watcher)["nodes"]) == ["n1"]
    with Watcher(kubeconfig=plane.folder / "plugin.kubeconfig", usage=True) as watcher:
        report = watcher.report()
        of_nodes, of_pods = report["warnings"]  # No metrics server runs.
        assert all("Metrics" in each and "404" in each for each in (of_nodes, of_pods))
        assert report["kubernetes"] == "1.34" and not watcher.health.stale

    with pytest.raises(IngestError, match=r'403.*User "nobody"'):
        snapshot(
            kubeconfig=plane.kubeconfig_for("as", {"token": plane.tokens["admin"], "as": "nobody"})
        )


def test_the_callers_client_and_the_service_account(plane, monkeypatch, tmp_path):
    from kubernetes.config import incluster_config, new_client_from_config

    plane.call("POST", "nodes", random_node(random.Random(1), "n1"))
    assert list(snapshot(new_client_from_config(str(plane.kubeconfig))).nodes) == ["n1"]
    (tmp_path / "token").write_text(plane.tokens["admin"])
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", plane.server.rpartition(":")[2])
    assert list(snapshot().nodes) == ["n1"]


def test_an_unknown_certificate_is_refused(plane, tmp_path):
    trusting_nothing = write_kubeconfig(tmp_path / "config", plane.server, {"token": "unused"})
    with pytest.raises(IngestError, match="CERTIFICATE_VERIFY_FAILED"):
        snapshot(kubeconfig=trusting_nothing)


def test_the_commands(plane, interruptible):
    churn(plane, random.Random(5), 60)
    hungry = {"name": "c", "image": "none", "resources": {"requests": {"cpu": "99"}}}
    spec = {"containers": [hungry], "tolerations": [{"operator": "Exists"}]}  # Churn taints nodes.
    plane.call("POST", PODS, {"metadata": {"name": "big"}, "spec": spec})

    command, live = [sys.executable, "-m", "kubeqty"], ["--kubeconfig", plane.kubeconfig]
    assert subprocess.run([*command, "fit", "cpu=99", *live], capture_output=True).returncode == 1
    why = subprocess.run([*command, "why", "default/big", *live], capture_output=True)
    assert b"insufficient cpu" in why.stdout and not why.stderr
    arguments = [*command, "report", "--watch", "-o", "json", *live]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert "late" not in json.loads(process.stdout.readline())["nodes"]
            plane.call("POST", "nodes", random_node(random.Random(1), "late"))
            assert any("late" in json.loads(line)["nodes"] for line in process.stdout)
            process.send_signal(signal.SIGINT)
            assert (process.wait(5), process.stderr.read()) == (130, b"")
        finally:
            process.kill()


def test_nothing_is_lost_across_a_restart_and_a_version_that_is_too_old(plane, monkeypatch):
    codes = []
    recover = _follower.Follower._recover_from

    def recording(follower, error):
        codes.append(getattr(error, "code", None))
        recover(follower, error)

    monkeypatch.setattr(_follower.Follower, "_recover_from", recording)
    with Watcher(kubeconfig=plane.kubeconfig) as watcher:
        churn(plane, random.Random(8), 60)
        time.sleep(1)
        before = assert_in_step(plane, watcher)
        plane.kill("kube-apiserver")
        wait_for(lambda: watcher.health.stale)
        assert watcher.report() == before and "connection" in watcher.health.reason
        plane.start_api_server()
        churn(plane, random.Random(9), 60)
        assert assert_in_step(plane, watcher) != before
    assert 410 in codes  # A restarted server no longer has the versions from before.


def test_a_watcher_with_a_role_misses_no_budget_across_restarts(plane):
    """For a moment after it starts, the server knows no role, and refuses every request."""
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    role = documented("ClusterRole") | {"metadata": {"name": "restarts"}}
    binding = {"metadata": role["metadata"], "subjects": [{"kind": "User", "name": "watcher"}]}
    binding["roleRef"] = {"kind": "ClusterRole", "name": "restarts"}
    plane.call("POST", f"{rbac}/clusterroles", role)
    plane.call("POST", f"{rbac}/clusterrolebindings", binding)
    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    kubeconfig = plane.kubeconfig_for("watcher", {"token": plane.tokens["watcher"]})
    wait_for(lambda: isinstance(outcome(snapshot, kubeconfig=kubeconfig), ClusterState))
    with Watcher(kubeconfig=kubeconfig) as watcher:
        for count in 1, 2:
            plane.kill("kube-apiserver")
            wait_for(lambda: watcher.health.stale)
            plane.start_api_server()
            plane.call("POST", budgets, {"metadata": {"name": f"b{count}"}})
            wait_for(lambda: not watcher.health.stale)
            assert not watcher.warnings
            wait_for(lambda n=count: watcher.snapshot().kinds["PodDisruptionBudget"] == n, 10)
    plane.call("DELETE", budgets)


def test_the_server_refuses_what_kubeqty_does(plane):
    for spec, is_taken in CASES:
        path = "namespaces/default/pods?dryRun=All"
        stored = plane.call("POST", path, pod_of(spec), may_fail=[403, 422])
        assert bool(stored) == is_taken, spec
