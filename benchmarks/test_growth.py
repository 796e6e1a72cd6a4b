"""Ten times the input: how many times as long it takes."""

import gc
import time

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.packing import NodeType
from tests.cluster import devices, storage
from tests.cluster.objects import (
    HOST,
    NO_BUDGETS,
    apart,
    ready_node,
    spread,
    unschedulable,
    workload,
)

MOST = 20


def half_of(names):
    return lambda state: state.drain(*names[: len(names) // 2])


def draining_devices(names):
    items = [devices.device_class(), devices.template()]
    for name in names:
        items += [devices.offer(name, 4), *devices.holder(f"p-{name}", name, 0)]
    return items, half_of(names)


def draining_a_spread(names):
    rule = [spread("web")]
    return [storage.running(name, name, topologySpreadConstraints=rule) for name in names], half_of(
        names
    )


def draining_an_anti_affinity(names):
    pods = [storage.running(name, name, affinity=apart("web")) for name in names[: len(names) // 2]]
    return pods, half_of(names)


def preempting_under_a_budget(names):
    pods = [storage.running(f"{name}-{n}", name) for name in names for n in range(4)]
    urgent = workload("urgent", len(names), priority=9)
    return [*pods, storage.budget(maxUnavailable=1)], lambda state: state.place(urgent)


def planning_for_local_volumes(names):
    items = [storage.storage_class(provisioner="kubernetes.io/no-provisioner")]
    for name in names:
        items += [storage.volume(name, name, HOST), storage.claim(name, storageClassName="disk")]
        items.append(unschedulable(name, volumes=storage.using(name)))
    return items, lambda state: state.plan([NodeType("small", {"cpu": "4", "memory": "8Gi"})])


def seconds(case, count):
    names = [f"n{number:04}" for number in range(count)]
    items, ask = case(names)
    nodes = [ready_node(name, "abc"[number % 3]) for number, name in enumerate(names)]
    state, times = ClusterState.load(NO_BUDGETS, nodes + items), []
    for _ in range(4):
        gc.collect()
        start = time.process_time()
        assert ask(state)
        times.append(time.process_time() - start)
    return min(times)


@pytest.mark.parametrize(
    "case",
    [
        draining_devices,
        draining_a_spread,
        draining_an_anti_affinity,
        preempting_under_a_budget,
        planning_for_local_volumes,
    ],
)
def test_growth(figure, case):
    growth = seconds(case, 3000) / seconds(case, 300)
    work = case.__name__.replace("_", " ").capitalize().replace("anti ", "anti-")
    figure(
        f"{work}, on 3,000 nodes against 300", f"{growth:.1f} times", "The bound", f"{MOST} times"
    )
