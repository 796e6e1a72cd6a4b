"""A policy among the manifests that is misread or passed over would turn a no into a yes."""

import re

import pytest

from kubeqty.cluster import IngestError
from tests.cluster.objects import ready_node, state_of

MANIFESTS = """
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: logs}
spec: {accessModes: [ReadWriteMany], volumeMode: Block}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpus}
spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, count: 2}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: all}
spec:
  spec:
    devices:
      requests: [{name: a, firstAvailable: [{name: b, deviceClassName: x, allocationMode: All}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  template:
    spec:
      containers: [{name: db}]
      volumes:
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            spec: {storageClassName: disk, resources: {requests: {storage: 2Gi}}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: disk, resources: {requests: {storage: 1Gi}}}
"""


def place(text):
    return state_of(ready_node("n1")).place(f"---{text}".encode())


def test_as_written_the_quota_applies():
    assert [(each.placed, each.wanted) for each in place(MANIFESTS).workloads] == [(1, 2)]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("{name: q}", "{}", "ResourceQuota (no name): metadata.name: is missing"),
        ("v1, kind: Res", "v2, kind: Res", "ResourceQuota default/q: apiVersion: 'v2' is not read"),
        ("policy/v1", "policy/v1beta1", "'policy/v1beta1' is not read; give policy/v1"),
        ("v1\nkind: ResourceClaim\n", "v1beta1\nkind: ResourceClaim\n", "give resource.k8s.io/v1"),
        ("minAvailable: 2", "minAvailable: 50 %", "'50 %' is no count or percentage"),
        ("minAvailable: 2", "minAvailable: 2, maxUnavailable: 1", "has both minAvailable and"),
        ("AlwaysAllow", "Always", "'Always' is none of IfHealthyBudget, AlwaysAllow"),
        ("WaitForFirst", "waitForFirst", "StorageClass disk: volumeBindingMode: 'waitForFirst"),
        ("ReadWriteMany", "RWX", "spec.accessModes: 'RWX' is none of ReadWriteOnce"),
        ("Block", "block", "spec.volumeMode: 'block' is none of Filesystem, Block"),
        ("count: 2", "count: -2", "spec.devices.requests[0]: its count is negative: -2"),
        ("deviceClassName: gpu", "deviceClass: gpu", "requests[0]: has no deviceClassName"),
        ("Mode: All", "Mode: all", "spec.spec.devices.requests[0]: 'all' is none of ExactCount"),
        ("storage: 1Gi", "storag: 1Gi", "Templates[0].spec.resources.requests: expected storage"),
        ("storage: 2Gi", "size: 2Gi", "ephemeral.volumeClaimTemplate.spec.resources.requests"),
    ],
)
def test_a_bad_policy_is_refused(right, wrong, message):
    assert MANIFESTS.count(right) == 1
    with pytest.raises(IngestError, match=re.escape(message)):
        place(MANIFESTS.replace(right, wrong))
