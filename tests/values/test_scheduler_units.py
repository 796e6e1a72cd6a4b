"""What a report gives is read back in the units that it was written in."""

import copy
import json
import pickle

import pytest

from kubeqty import QuantityError, Resources, SchedulerUnits, fits
from kubeqty.integrations.ray import group_resources
from kubeqty.integrations.skypilot import task_fits
from kubeqty.packing import NodeType, pack
from tests.support import run_python

UNITS = SchedulerUnits(cpu=1500, memory=2**30)
SAME = Resources({"cpu": "1500m", "memory": "1Gi"})


def test_it_looks_like_a_dict_and_keeps_its_type():
    plain = {"cpu": 1500, "memory": 2**30}
    assert (UNITS, repr(UNITS), json.dumps(UNITS)) == (plain, repr(plain), json.dumps(plain))
    copies = [UNITS.copy(), copy.copy(UNITS), copy.deepcopy(UNITS), SAME.to_scheduler_units()]
    for each in *copies, pickle.loads(pickle.dumps(UNITS)), UNITS | {}, {"cpu": 1} | UNITS:
        assert type(each) is SchedulerUnits and each == UNITS and each is not UNITS


def test_values_and_the_packer_read_it():
    assert Resources(UNITS) == SAME == UNITS and SAME - UNITS == {"cpu": 0, "memory": 0}
    assert (
        fits(UNITS, SAME * 2).replicas == fits(SAME, (SAME * 2).to_scheduler_units()).replicas == 2
    )
    node_type = NodeType("a", SchedulerUnits(cpu=32_000))
    assert pack([({"cpu": 16}, 50)], [node_type]).add == {"a": 25}
    assert pack([(SchedulerUnits(cpu=16_000), 50)], [node_type]).add == {"a": 25}
    with pytest.raises(QuantityError, match="scheduler units are integers"):
        Resources(UNITS | {"cpu": "2"})


def test_integrations_read_it():
    group = {"template": {"spec": {"containers": [{"resources": {"limits": UNITS}}]}}}
    assert group_resources(group) == {"CPU": 2, "memory": 2**30}
    assert task_fits({"memory": 1}, UNITS) and not task_fits({"memory": 2}, UNITS)


def test_a_cluster_writes_and_reads_it():
    cluster = pytest.importorskip("kubeqty.cluster")
    from tests.cluster.objects import node, pod, unschedulable

    def amounts_in(value):
        if isinstance(value, dict) and "cpu" in value:
            return [value]
        inner = value.values() if isinstance(value, dict) else value
        return (
            [each for item in inner for each in amounts_in(item)]
            if type(value) in (dict, list)
            else []
        )

    sample = {"kind": "NodeMetrics", "metadata": {"name": "n1"}, "usage": {"cpu": "1"}}
    state = cluster.ClusterState.load(node(), pod(), pod("a", "gone"), unschedulable("b"), sample)
    report = state.report()
    found = amounts_in([report | {"units": {}}, state.pods.totals("node")])
    assert len(found) > 12 and {type(each) for each in found} == {SchedulerUnits}
    assert state.fit(report["pending"][0]["requests"]).replicas == 3
    spec = {"containers": [{"name": "a", "resources": {"requests": UNITS}}]}
    for written in {"spec": spec}, pod(**spec):
        assert cluster.pod_requests(written) == SAME
    assert cluster.ClusterState.load(pod(**spec)).pods["shop/web"].requests == SAME


def test_a_report_is_plain_yaml_whenever_that_is_imported():
    pytest.importorskip("yaml")
    code = """
from kubeqty.cluster import ClusterState
report = ClusterState.load("examples/cluster/nodes.json", "examples/cluster/pods.json").report()
import json, yaml
plain = json.loads(json.dumps(report))
print({dump(report) == dump(plain) for dump in (yaml.dump, yaml.safe_dump)})
"""
    assert run_python(code).stdout == "{True}\n"
