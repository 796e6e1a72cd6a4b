"""A real scheduler's preemptions, and real drains under disruption budgets."""

import gzip
import json

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import state_of
from tests.cluster.scheduling.test_verdicts import encodings
from tests.support import DATA

FOLDER = DATA / "eviction"
PROBES, DRAINS = (
    json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
    for name in ("probes", "drains")
)


@encodings
def test_every_probes_outcome_node_and_victims(suffix):
    kinds = "nodes", "pods", "namespaces", "priorityclasses", "poddisruptionbudgets"
    state = ClusterState.load(
        *(FOLDER / f"{each}.{suffix}.gz" for each in kinds), kubernetes="1.34"
    )
    assert len(PROBES) == 150
    for probe in PROBES:
        found, placement = state.fit(probe["pod"]), state.place(probe["pod"])
        choice = found.preemption
        outcome = "fits" if found else "preempts" if choice else "cannot"
        assert (outcome, bool(placement)) == (probe["outcome"], outcome != "cannot"), probe
        assert found.feasible == (probe["nodes"] if found else [])
        victims = choice.victims if choice else []
        # The scheduler counts a terminating victim off a spread, finds that wrong, and goes on.
        tries_again = probe["pod"]["metadata"]["name"] == "probe-132"
        assert placement.evicted == victims + (["gamma/db-1"] if tries_again else [])
        if choice:
            assert choice.node in probe["nodes"] and placement.workloads[0].nodes == {
                choice.node: 1
            }
            assert choice.victims == probe["candidates"][choice.node]["victims"]
            assert placement.state.pods.keys().isdisjoint(choice.victims)


@pytest.mark.parametrize("case", DRAINS, ids=lambda case: case["name"])
def test_every_drain(case):
    items = case["state"]["items"]
    for state in state_of(*items), ClusterState.load(case["state"]):
        drained = state.drain(case["node"])
        assert (bool(drained), sorted(drained.blocked)) == (case["emptied"], sorted(case["left"]))
        for budget in case["blocking"]:
            assert any(budget in why for why in drained.blocked.values())
        assert drained.blocked.keys() <= drained.state.pods.where(node=case["node"]).keys()
