"""Ray's resources on Kubernetes, and its autoscaler's view of a cluster."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from kubeqty._errors import quote
from kubeqty._values._resources import read_field, with_units
from kubeqty.integrations._ray_report import GROUP_ID_SIZE, GROUP_LABEL, cluster_report

__all__ = [
    "cluster_report",
    "group_resources",
    "placement_group_id",
    "placement_group_label",
    "tpu_node_selectors_to_type",
]

# Accelerator: (generation, cores per chip)
_TPUS = {
    "tpu-v4-podslice": ("v4", 2),
    "tpu-v5-lite-device": ("v5litepod", 1),
    "tpu-v5-lite-podslice": ("v5litepod", 1),
    "tpu-v5p-slice": ("v5p", 2),
    "tpu-v6e-slice": ("v6e", 1),
    "tpu7x": ("v7x", 2),
}
_TPU_SELECTORS = ("cloud.google.com/gke-tpu-topology", "cloud.google.com/gke-tpu-accelerator")
_START_PARAMETERS = {"CPU": "num-cpus", "memory": "memory", "GPU": "num-gpus"}
_DIMENSION = re.compile(r"\s*\+?0*[1-9][0-9]{0,18}\s*")


def tpu_node_selectors_to_type(topology: str | None, accelerator: str | None) -> str | None:
    """Ray's name for a slice, such as "v4-16"; None for an empty or unknown argument."""
    if not topology or not isinstance(accelerator, str) or accelerator not in _TPUS:
        return None
    dimensions = topology.lower().split("x") if isinstance(topology, str) else []
    if not 0 < len(dimensions) <= 16 or not all(map(_DIMENSION.fullmatch, dimensions)):
        raise ValueError(f"topology: {quote(topology)} is not positive integers, as in 2x2x4")
    generation, cores_per_chip = _TPUS[accelerator]
    return f"{generation}-{math.prod(map(int, dimensions)) * cores_per_chip}"


def placement_group_label(id: bytes) -> str:
    """The node label for a placement group's binary id."""
    if not isinstance(id, bytes | bytearray):
        raise TypeError(f"id: a placement group id is bytes, not {quote(id)}")
    if len(id) != GROUP_ID_SIZE:
        raise ValueError(f"id: {quote(id)} is {len(id)} bytes long, not {GROUP_ID_SIZE}")
    return f"_PG_{id.hex()}"


def placement_group_id(label: str) -> bytes:
    """The binary id in a placement group's node label."""
    match = GROUP_LABEL.fullmatch(label)
    if not match:
        raise ValueError(f"label: {quote(label)} is not _PG_ and {2 * GROUP_ID_SIZE} hex digits")
    return bytes.fromhex(match[1])


def group_resources(group_spec: Mapping[str, Any]) -> dict[str, int]:
    """The resources of one node of a RayCluster's group, as Ray's autoscaler derives them."""
    parameters = _mapping(group_spec, "rayStartParams")
    stated = _mapping(group_spec, "resources")
    pod = _mapping(_mapping(group_spec, "template"), "spec")
    containers = pod.get("containers")
    if not isinstance(containers, list | tuple) or not containers:
        raise ValueError(f"template.spec.containers: expected a list, not {quote(containers)}")

    resources = {name: _whole(f"resources.{name}", value) for name, value in stated.items()}
    for name, parameter in _START_PARAMETERS.items():
        if name not in resources and parameters.get(parameter) is not None:
            resources[name] = _whole(f"rayStartParams.{parameter}", parameters[parameter])
    if not stated and parameters.get("resources") is not None:
        resources |= _custom_resources(parameters["resources"])
    _add_from_container(resources, _mapping(containers[0], "resources"))
    if "CPU" not in resources:
        raise ValueError("no CPU: set resources.CPU, rayStartParams.num-cpus or a container's cpu")

    selector = _mapping(pod, "nodeSelector")
    selected = map(selector.get, _TPU_SELECTORS)
    if "TPU" in resources and (tpu := tpu_node_selectors_to_type(*selected)):
        resources.setdefault(f"TPU-{tpu}-head", 1)
    return resources


def _add_from_container(resources: dict[str, int], container: Mapping[str, Any]) -> None:
    names = {"cpu": "CPU", "memory": "memory", "google.com/tpu": "TPU"}
    for side in "limits", "requests":
        for key, value in _mapping(container, side).items():
            name = "GPU" if str(key).endswith("gpu") else names.get(key)
            if name and name not in resources and value is not None:
                count = _whole(f"template.spec.containers[0].resources.{side}.{key}", value)
                if count or name in ("CPU", "memory"):
                    resources[name] = count


def _custom_resources(written: object) -> dict[str, int]:
    field = "rayStartParams.resources"
    try:
        text = str(written).strip().strip("\"'").replace("\\", "")
        custom = json.loads(text, parse_float=str, parse_int=str).items()
    except (ValueError, AttributeError, RecursionError):
        raise ValueError(f"{field}: {quote(written)} is not a quoted JSON object") from None
    return {name: _whole(f"{field}.{name}", value) for name, value in custom}


def _whole(field: str, value: Any) -> int:
    return read_field(field, value).to(rounding="up")


def _mapping(parent: object, key: str) -> Mapping[str, Any]:
    if not isinstance(parent, Mapping):
        raise ValueError(f"expected a mapping that may hold {key}, not {quote(parent)}")
    value = parent.get(key)
    if value is not None and not isinstance(value, Mapping):
        raise ValueError(f"{key}: expected a mapping, not {quote(value)}")
    return with_units(value or {})
