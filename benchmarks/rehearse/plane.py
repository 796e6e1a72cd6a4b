"""The tests' control plane, with the workloads that it should be running."""

import time
from collections import Counter

from benchmarks.rehearse.workloads import name_of
from kubeqty.cluster import snapshot
from tests.cluster.live.control_plane import wait_for
from tests.cluster.live.managed_plane import ManagedPlane, path_of

QUIET_SECONDS = 4  # The scheduler backs off for one at most.


class Plane(ManagedPlane):
    def __init__(self, folder, strategy):
        super().__init__(folder)
        self.strategy, self.wanted = strategy, {}

    def _start_scheduler(self):
        scoring = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": self.strategy}}}
        super()._start_scheduler(profiles=[{"pluginConfig": [scoring]}])

    def state(self):
        return snapshot(kubeconfig=self.kubeconfig)

    def deploy(self, manifests):
        self.wanted |= {name_of(manifest): manifest for manifest in manifests}
        for manifest in manifests:
            self.apply(manifest)

    def drop(self, names):
        for name in names:
            self.delete(self.wanted.pop(name)["kind"], name, "shop")
            self.delete("PodDisruptionBudget", name, "shop")
        wait_for(lambda: all(app_of(pod) not in names for pod in self.items("Pod")))

    def stuck(self):
        """The workloads that lack a pod or have an old one, once all run or nothing moves."""
        seen, since = None, 0
        while True:
            pods = self.items("Pod")
            running = Counter(
                (app_of(pod), pod["metadata"]["labels"].get("revision"))
                for pod in pods
                if pod["status"]["phase"] == "Running"
                and "deletionTimestamp" not in pod["metadata"]
            )
            existing, names = Counter(map(app_of, pods)), []
            for name, manifest in self.wanted.items():
                revision = manifest["spec"]["template"]["metadata"]["labels"].get("revision")
                if not running[name, revision] == existing[name] == manifest["spec"]["replicas"]:
                    names.append(name)

            versions = {pod["metadata"]["resourceVersion"] for pod in pods}
            if versions != seen:
                seen, since = versions, time.monotonic()
            if not names or time.monotonic() - since > QUIET_SECONDS:
                return names
            time.sleep(0.2)

    def drain(self, nodes, dice):
        """As kubectl does. Returns whether every pod was evicted, and runs again."""
        for node in nodes:
            self.cordon(node)
        for node in nodes:
            refusals = 0
            while pods := self.call("GET", f"pods?fieldSelector=spec.nodeName={node}")["items"]:
                evicted = [self.evict(name_of(pod), "shop") for pod in dice.sample(pods, len(pods))]
                refusals = 0 if any(evicted) else refusals + 1
                if refusals > 2 or self.stuck():
                    return False
                if not all(evicted):
                    self.wait_for_budgets()
        return not self.stuck()

    def uncordon(self, nodes):
        for node in nodes:
            self.call("PATCH", f"{path_of('Node')}/{node}", {"spec": {"unschedulable": False}})

    def evict(self, name, namespace):
        """A pod that has gone meanwhile counts as evicted."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"{path_of('Pod', namespace)}/{name}/eviction"
        return bool(self.call("POST", path, eviction, may_fail=[404, 409, 429])) or not self.get(
            "Pod", name, namespace
        )


def app_of(pod):
    return pod["metadata"]["labels"]["app"]
