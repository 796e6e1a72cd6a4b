"""The native footprint of a usual pod is the one that the Python rule gives."""

import random

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster import wire
from tests.cluster.footprints import RELEASES, checked_footprints, resources_of
from tests.cluster.objects import PODS, container, pod
from tests.support import native_only

pytestmark = native_only

NAMES = ["cpu"] * 4 + ["memory"] * 4 + ["ephemeral-storage", "pods", "hugepages-2Mi", "a.io/gpu"]
CORES = ["0", "1", "100m", "1500u", "3n", "0.5", "2e1", "1k"]
BYTES = ["0", "1", "100m", "129e6", "1288490188800m", "1.5Gi", "256Gi", "9Ti"]
ODD = ["-1", "", "1 ", "1e-12", "71Ti", "8Ei", "9223372036854775807", "1.0000000001", "2Gb", "-0"]


def amount(randomly, usual):
    return randomly.choice(ODD + CORES + BYTES if randomly.random() < 0.01 else usual)


def amounts(randomly):
    names = randomly.sample(NAMES, randomly.randrange(5))
    return {name: amount(randomly, CORES if name == "cpu" else BYTES) for name in names}


def random_container(randomly, name, policy=None):
    made = container(name, amounts(randomly), policy, **amounts(randomly))
    ports = [{"containerPort": 80, "hostPort": randomly.choice([None, None, 0, 8080])}]
    return made | {"ports": ports[: randomly.randrange(2)]}


def status_of(randomly, written):
    """Most repeat their spec. Some are being resized, and some are of no container."""
    requests, limits = (
        amounts(randomly) if randomly.random() < 0.04 else written["resources"][side]
        for side in ("requests", "limits")
    )
    name = written["name"] if randomly.random() < 0.98 else "other"
    applied = randomly.choice([None, {}, {"requests": requests, "limits": limits}])
    return {"name": name, "allocatedResources": requests, "resources": applied}


def random_pod(randomly, name):
    apps = [
        random_container(randomly, f"c{n % 7}") for n in range(randomly.choice([1, 1, 2, 3, 8]))
    ]
    inits = [
        random_container(randomly, f"i{n}", randomly.choice([None, "Always"]))
        for n in range(randomly.choice([0, 0, 1, 3]))
    ]
    spec, status = {"containers": apps, "initContainers": inits}, {"phase": "Running"}
    for key, listed in ("containerStatuses", apps), ("initContainerStatuses", inits):
        status[key] = [status_of(randomly, each) for each in listed if randomly.random() < 0.7]
    pending = {"type": "PodResizePending", "reason": randomly.choice(["Infeasible", "Deferred"])}
    for holder, key, value in [
        (spec, "overhead", amounts(randomly)),
        (spec, "resources", {randomly.choice(["requests", "limits"]): amounts(randomly)}),
        (
            status,
            "allocatedResources",
            randomly.choice([apps[0]["resources"]["requests"], {"cpu": "9"}]),
        ),
        (status, "resources", randomly.choice([apps[0]["resources"], {}])),
        (status, "conditions", [pending]),
    ]:
        if randomly.random() < 0.1:
            holder[key] = value
    return pod(name, status=status, **spec)


@pytest.mark.parametrize("encode", [lambda pods: pods, lambda pods: wire.listed("Pod", pods)])
def test_random_pods_under_each_releases_rules(encode):
    randomly = random.Random(32)
    sections = resources_of(encode([random_pod(randomly, f"p{n}") for n in range(1500)]))
    assert 500 < checked_footprints(sections) < 1200


def test_most_real_pods_are_usual_and_stay_undecoded(monkeypatch):
    from kubeqty.cluster._ingest import _builder

    decoded, rule = [], _builder._footprint_rule(RELEASES[0])
    monkeypatch.setattr(
        _builder, "_footprint_rule", lambda _: lambda of: decoded.append(of) or rule(of)
    )
    state = ClusterState.load(PODS)
    assert len(decoded) < len(state.pods) / 3 < checked_footprints(resources_of(PODS))


@pytest.mark.parametrize(
    ("containers", "is_usual"),
    [
        ([container(f"c{n}", memory="65Ti") for n in range(32)], True),
        ([container(f"c{n}", memory="1") for n in range(33)], False),
        ([container(**{f"a.io/r{n}": "1" for n in range(5)})], True),
        ([container(**{f"a.io/r{n}": "1" for n in range(6)})], False),
        ([container(memory="66Ti")], False),
        ([container(cpu="73M")], False),
    ],
)
def test_what_could_overflow_is_left_to_the_rule(containers, is_usual):
    assert checked_footprints(resources_of([pod(containers=containers)])) == is_usual
