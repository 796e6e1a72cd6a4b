"""Write tests/data/ray/ with Ray's generated message classes, without importing Ray itself.

pip install --no-deps --target /some/folder ray==2.61.0
python -m tests.integrations.make_ray_fixtures /some/folder
"""

import sys
import types
from pathlib import Path

from google.protobuf import json_format

from tests.support import DATA

GROUP, SPREAD, PACK = (bytes([first, *range(238, 255)]).hex() for first in (0, 1, 2))


def build(messages):
    state = messages.ClusterResourceState(cluster_resource_state_version=7)
    in_group = {f"CPU_group_{GROUP}": 4, f"CPU_group_0_{GROUP}": 4, f"bundle_group_{GROUP}": 1000}
    state.node_states.add(
        node_id=b"\xfb" * 28,
        ray_node_type_name="worker",
        status="RUNNING",
        total_resources={"CPU": 8, "memory": 2**34, "worker_group_a": 2, **in_group},
        available_resources={"CPU": 3.7, "memory": 2**34, **in_group, f"CPU_group_{GROUP}": 3},
        dynamic_labels={f"_PG_{GROUP}": ""},
    )
    for first, status in enumerate(["IDLE", "DRAINING", "RUNNING", "DEAD"]):
        amounts = {"total_resources": {"GPU": 0.1}, "available_resources": {"GPU": 0.1}}
        state.node_states.add(node_id=bytes([first]) * 28, status=status, **amounts)

    selector = {"label_constraints": [{"label_key": "zone", "operator": 1, "label_values": ["a"]}]}
    for count, request in [
        (2, {"resources_bundle": {"CPU": 0.1}}),
        (3, {"resources_bundle": {"CPU": 0.1}}),
        (1, {"resources_bundle": {"CPU": 0.1}, "label_selectors": [selector]}),
        (4, {"resources_bundle": dict.fromkeys(in_group, 1)}),
    ]:
        state.pending_resource_requests.add(request=request, count=count)
    for group, strategy, rule in (
        (SPREAD, "STRICT_SPREAD", "anti_affinity"),
        (PACK, "STRICT_PACK", "affinity"),
    ):
        constraint = {rule: {"label_name": f"_PG_{group}"}}
        bundles = [{"resources_bundle": {"GPU": 1}, "placement_constraints": [constraint]}] * 2
        state.pending_gang_resource_requests.add(
            details=f"{group}:{strategy}|PENDING",
            requests=bundles,
            bundle_selectors=[{"resource_requests": bundles}],
        )
    floor = {"request": {"resources_bundle": {"CPU": 1}}, "count": 100}
    state.cluster_resource_constraints.add(resource_requests=[floor])
    return state


if __name__ == "__main__":
    for package in "ray", "ray.core":
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [str(Path(sys.argv[1], *package.split(".")))]
    from ray.core.generated import autoscaler_pb2

    from kubeqty.integrations.ray import cluster_report

    message = build(autoscaler_pb2)
    for style, snake in ("camel", False), ("snake", True):
        text = json_format.MessageToJson(message, preserving_proto_field_name=snake, sort_keys=True)
        assert cluster_report(text) == cluster_report(message)
        (DATA / "ray" / f"state-{style}.json").write_text(text + "\n")
