"""The alternatives that a SkyPilot task allows, by the keys of SkyPilot 0.14."""

from collections.abc import Iterator, Mapping
from typing import Any

from kubeqty._errors import quote
from kubeqty._spelling import meant_by

_SIZES = {"cpus", "memory", "accelerators", "gpus", "instance_type", "any_of", "ordered"}
# These take nothing from the cpus, memory and accelerators that tasks share.
_HARMLESS = {
    *("cloud", "region", "zone", "infra", "use_spot", "job_recovery", "max_hourly_cost"),
    *("volumes", "disk_size", "disk_tier", "ephemeral_storage", "local_disk", "network_tier"),
    *("ports", "labels", "accelerator_args", "image_id", "autostop", "hooks"),
    *("priority", "priority_class"),
}
_OF_A_TASK = {
    *("name", "workdir", "event_callback", "num_nodes", "file_mounts", "file_mounts_mapping"),
    *("service", "pool", "setup", "run", "envs", "secrets", "managed_secrets", "inputs"),
    *("outputs", "config", "volume_mounts", "api_server_access"),
}


def alternatives(task: Any, label: str) -> tuple[list[tuple[str, object]], int]:
    """What one node may be, each with a label for errors, and how many nodes there are."""
    is_mapping = isinstance(task, Mapping)
    nodes = task.get("num_nodes") if is_mapping else getattr(task, "num_nodes", None)
    if nodes is not None and (type(nodes) is not int or nodes < 1):
        raise ValueError(f"{label}.num_nodes: {quote(nodes)} is not a count of nodes")
    if is_mapping and "resources" in task:
        for key in task.keys() - _OF_A_TASK - {"resources"}:
            if key in _SIZES or meant_by(str(key), ["num_nodes", "resources"]):
                raise ValueError(f"{label}: {quote(key)} is no key of a task")
        task, label = {} if task["resources"] is None else task["resources"], f"{label}.resources"
    elif is_mapping:
        task = {key: value for key, value in task.items() if key not in _OF_A_TASK}
    return list(_choices(task, label)), nodes or 1


def _choices(resources: Any, label: str) -> Iterator[tuple[str, object]]:
    if not isinstance(resources, Mapping):
        yield label, resources
        return
    for key in resources.keys() - _SIZES - _HARMLESS:
        if not str(key).startswith("_"):  # SkyPilot writes those for itself.
            raise ValueError(f"{label}: {quote(key)} is no key of SkyPilot's resources")
    base = without_alias(resources, label)
    lists = {
        key: value for key in ("any_of", "ordered") if (value := base.pop(key, None)) is not None
    }
    accelerators = base.get("accelerators")
    if isinstance(accelerators, Mapping):  # YAML reads {A100:1, H100:1} as keys with no value.
        accelerators = [name if n is None else {name: n} for name, n in accelerators.items()]
    if not lists and isinstance(accelerators, list | set) and accelerators:
        yield from ((label, base | {"accelerators": each}) for each in accelerators)
    elif not lists:
        yield label, base
    for key, entries in lists.items():
        if len(lists) > 1 or not isinstance(entries, list | tuple) or not entries:
            raise ValueError(f"{label}.{key}: expected one list of alternatives")
        for index, entry in enumerate(entries):
            where = f"{label}.{key}[{index}]"
            if not isinstance(entry, Mapping) or entry.keys() & {"any_of", "ordered"}:
                raise ValueError(f"{where}: expected a mapping of resources")
            yield from _choices(base | without_alias(entry, where), where)


def without_alias(resources: Mapping[str, Any], label: str) -> dict[str, Any]:
    if "gpus" in resources and "accelerators" in resources:
        raise ValueError(f"{label}: gpus is another name for accelerators, and both are given")
    return {"accelerators" if key == "gpus" else key: value for key, value in resources.items()}
