"""A control plane on 127.0.0.1 whose controllers run, and whose scheduler preempts."""

import json
import threading
import time

import urllib3

from tests.cluster.live.control_plane import ControlPlane, wait_for
from tests.cluster.objects import ready_node

CONTROLLERS = [
    *("deployment", "replicaset", "statefulset", "daemonset", "job", "disruption"),
    *("resourcequota", "resourceclaim", "persistentvolume-binder", "ephemeral-volume"),
    "garbage-collector",
]
# Each kind's API, plural and whether it is namespaced. Owners come before what they make.
KINDS = {
    "Deployment": ("apps/v1", "deployments", True),
    "ReplicaSet": ("apps/v1", "replicasets", True),
    "StatefulSet": ("apps/v1", "statefulsets", True),
    "DaemonSet": ("apps/v1", "daemonsets", True),
    "Job": ("batch/v1", "jobs", True),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets", True),
    "Pod": ("v1", "pods", True),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims", True),
    "PersistentVolume": ("v1", "persistentvolumes", False),
    "StorageClass": ("storage.k8s.io/v1", "storageclasses", False),
    "CSINode": ("storage.k8s.io/v1", "csinodes", False),
    "ResourceClaimTemplate": ("resource.k8s.io/v1", "resourceclaimtemplates", True),
    "ResourceClaim": ("resource.k8s.io/v1", "resourceclaims", True),
    "ResourceSlice": ("resource.k8s.io/v1", "resourceslices", False),
    "DeviceClass": ("resource.k8s.io/v1", "deviceclasses", False),
    "DeviceTaintRule": ("resource.k8s.io/v1alpha3", "devicetaintrules", False),
    "ResourceQuota": ("v1", "resourcequotas", True),
    "LimitRange": ("v1", "limitranges", True),
    "PriorityClass": ("scheduling.k8s.io/v1", "priorityclasses", False),
    "Node": ("v1", "nodes", False),
    "Event": ("v1", "events", True),
    "Namespace": ("v1", "namespaces", False),
    "ClusterRole": ("rbac.authorization.k8s.io/v1", "clusterroles", False),
    "ClusterRoleBinding": ("rbac.authorization.k8s.io/v1", "clusterrolebindings", False),
}
# The scheduler may refuse a pod whose claim it has yet to see. It tries again within a second.
SECONDS_UNTIL_A_REFUSAL_IS_FINAL = 3
LASTING = ("Event", "Namespace", "ClusterRole", "ClusterRoleBinding")


def path_of(kind, namespace=None):
    """With no namespace, the path that lists every namespace."""
    api, plural, is_namespaced = KINDS[kind]
    scope = f"namespaces/{namespace}/" if is_namespaced and namespace else ""
    return f"/{'api' if api == 'v1' else 'apis'}/{api}/{scope}{plural}"


def as_the_server_needs(item):
    """A copy with what kubeqty does without: an API version, a selector and images."""
    item = json.loads(json.dumps(item))
    item["apiVersion"] = KINDS[item["kind"]][0]
    item["metadata"].pop("uid", None)
    spec = item.get("spec") or {}
    if item["apiVersion"] == "apps/v1":
        spec.setdefault("selector", {"matchLabels": spec["template"]["metadata"]["labels"]})
    for container in spec.get("template", item).get("spec", {}).get("containers", []):
        container.setdefault("image", "none")
    return item


class ManagedPlane(ControlPlane):
    feature_gates = ",".join(
        f"DRA{gate}=true" for gate in ("ExtendedResource", "DeviceTaints", "PartitionableDevices")
    )
    disabled_admission = f"{ControlPlane.disabled_admission},StorageObjectInUseProtection"
    extra_apis = "resource.k8s.io/v1alpha3=true"

    def __enter__(self):
        super().__enter__()
        self._is_stopping = False
        self._refused_at = {}
        try:
            flags = {"kubeconfig": self.kubeconfig, "leader-elect": "false", "secure-port": 0}
            flags |= {"controllers": ",".join(f"{name}-controller" for name in CONTROLLERS)}
            flags |= {"kube-api-qps": 1000, "kube-api-burst": 1000}
            flags |= {"feature-gates": self.feature_gates, "pvclaimbinder-sync-period": "1s"}
            self._start("kube-controller-manager", flags)
            self._start_scheduler()
            self.apply({"kind": "Namespace", "metadata": {"name": "shop"}})
            threading.Thread(target=self._be_the_kubelets, daemon=True).start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._is_stopping = True
        super().__exit__(*exception)

    def apply(self, *items):
        """Creates each object, or patches its namesake. Returns the last one as stored."""
        for item in map(as_the_server_needs, items):
            path = path_of(item["kind"], item["metadata"].get("namespace") or "default")
            stored = self.call("POST", path, item, may_fail=[409])
            stored = stored or self.call("PATCH", f"{path}/{item['metadata']['name']}", item)
            if item["kind"] == "PersistentVolume":
                self._wait_for_phase(f"{path}/{item['metadata']['name']}")
        return stored

    def enforce(self, quota):
        """Creates a quota, and waits until its controller has counted what is used."""
        name, namespace = map(self.apply(quota)["metadata"].get, ("name", "namespace"))
        hard = quota["spec"]["hard"].keys()
        path = f"{path_of('ResourceQuota', namespace)}/{name}"
        wait_for(lambda: self.call("GET", path)["status"].get("used", {}).keys() == hard)

    def get(self, kind, name, namespace="default"):
        return self.call("GET", f"{path_of(kind, namespace)}/{name}", may_fail=[404])

    def items(self, kind):
        return self.call("GET", path_of(kind))["items"]

    def delete(self, kind, name, namespace="default"):
        self.call("DELETE", f"{path_of(kind, namespace)}/{name}", may_fail=[404])

    def add_node(self, name, zone=None, **more):
        """Takes the arguments of `ready_node`."""
        return self.apply(ready_node(name, zone, **more))

    def cordon(self, name):
        self.call("PATCH", f"nodes/{name}", {"spec": {"unschedulable": True}})

    def evict(self, name, namespace="default"):
        """Asks as `kubectl drain` does. False if a budget refuses."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"{path_of('Pod', namespace)}/{name}/eviction"
        return self.call("POST", path, eviction, may_fail=[429, 500]) is not None

    def settled(self, pods):
        """Each pod's name → its node or None, once that many are ready or unschedulable."""

        def is_judged(pod):
            seen = {(c["type"], c.get("reason")) for c in pod["status"].get("conditions", [])}
            waits = pod["status"].get("nominatedNodeName") or pod["spec"].get("nodeName")
            is_final = pod["status"]["phase"] == "Running"
            if ("PodScheduled", "Unschedulable") in seen and not waits:
                since = self._refused_at.setdefault(pod["metadata"]["uid"], time.monotonic())
                is_final = time.monotonic() - since > SECONDS_UNTIL_A_REFUSAL_IS_FINAL
            return is_final and "deletionTimestamp" not in pod["metadata"]

        def all_judged():
            found = self.items("Pod")
            return len(found) == pods == sum(map(is_judged, found)) and [found]

        return {p["metadata"]["name"]: p["spec"].get("nodeName") for p in wait_for(all_judged)[0]}

    def wait_for_event(self, stem, words):
        """Until a controller has said so of an object whose name starts with `stem`."""
        wait_for(
            lambda: any(
                each["involvedObject"]["name"].startswith(stem) and words in each["message"]
                for each in self.items("Event")
            )
        )

    def wait_for_budgets(self):
        """Until each budget's status counts the pods that now run. Each selects by `app`."""

        def is_current(budget):
            app, status = budget["spec"]["selector"]["matchLabels"]["app"], budget["status"]
            pods = self.call("GET", f"pods?labelSelector=app={app}")["items"]
            running = sum(each["status"]["phase"] == "Running" for each in pods)
            is_seen = status.get("observedGeneration") == budget["metadata"]["generation"]
            return is_seen and status["currentHealthy"] == running and "disruptedPods" not in status

        wait_for(lambda: all(map(is_current, self.items("PodDisruptionBudget"))))

    def clean(self):
        """Deletes everything but namespaces and roles."""
        wait_for(lambda: not sum(self._delete_all(kind) for kind in KINDS if kind not in LASTING))
        wait_for(lambda: not self.scheduler_totals())
        self.call("DELETE", path_of("Event", "shop"))

    def _wait_for_phase(self, path):
        wait_for(lambda: self.call("GET", path)["status"]["phase"] != "Pending")

    def _delete_all(self, kind):
        found = [each["metadata"] for each in self.items(kind)]
        found = [each for each in found if not each["name"].startswith("system-")]
        for each in found:
            path = f"{path_of(kind, each.get('namespace'))}/{each['name']}"
            options = "gracePeriodSeconds=0&propagationPolicy=Background"
            self.call("DELETE", f"{path}?{options}", may_fail=[404, 409])
            if each.get("finalizers"):
                self.call("PATCH", path, {"metadata": {"finalizers": None}}, may_fail=[404, 409])
        return len(found)

    def _be_the_kubelets(self):
        """Starts each bound pod at once, and lets each terminating pod go at once."""
        url = f"{self.server}/api/v1/pods?watch=1&resourceVersion=0&fieldSelector=spec.nodeName!="
        headers = {"Authorization": f"Bearer {self.tokens['admin']}"}
        while not self._is_stopping:
            try:
                for line in self._http.request("GET", url, headers=headers, preload_content=False):
                    if (event := json.loads(line))["type"] in ("ADDED", "MODIFIED"):
                        self._tend(event["object"])
            except (urllib3.exceptions.HTTPError, ValueError, AssertionError):
                if not self._is_stopping:
                    raise

    def _tend(self, pod):
        metadata = pod["metadata"]
        path = f"{path_of('Pod', metadata['namespace'])}/{metadata['name']}"
        same = {"uid": metadata["uid"]}  # A StatefulSet's next pod has the same name.
        if "deletionTimestamp" in metadata:
            options = {"gracePeriodSeconds": 0, "preconditions": same}
            self.call("DELETE", path, options, may_fail=[404, 409])
        elif pod["status"]["phase"] == "Pending":
            status = {"phase": "Running", "startTime": metadata["creationTimestamp"]}
            status["conditions"] = [{"type": "Ready", "status": "True"}]
            patch = {"metadata": same, "status": status}
            self.call("PATCH", f"{path}/status", patch, may_fail=[404, 409, 422])
