"""Scale-down."""

import gzip
import statistics

import pytest

from benchmarks import generate
from kubeqty.cluster import ClusterState
from tests.cluster.objects import NO_BUDGETS, read_json
from tests.support import DATA


def test_saving(figure):
    """The baseline takes nodes in cluster-autoscaler's manner."""
    ours, rehearsed, theirs = [], [], []
    for instance in read_json(DATA / "shrink" / "index.json"):
        paths = [DATA / "shrink" / f"{instance['name']}.{k}.json.gz" for k in ("nodes", "pods")]
        state = ClusterState.load(
            NO_BUDGETS, *[gzip.decompress(path.read_bytes()) for path in paths]
        )
        for shares, assume in (ours, ["tight"]), (rehearsed, []):
            found = state.shrink(
                f"label:{instance['pool_label']}", cost=instance["prices"], assume=assume
            )
            shares.append(float(found.saving) / instance["best_known_saving"])
        theirs.append(instance["baseline_saving"] / instance["best_known_saving"])
    work = f"Share of the best known saving, over {len(ours)} clusters, unrehearsed"
    own, other = statistics.mean(ours), statistics.mean(theirs)
    figure(work, f"{own:.1%}", "cluster-autoscaler's manner", f"{other:.1%}", own / other)
    figure("The same, rehearsed", f"{statistics.mean(rehearsed):.1%}")


@pytest.fixture(scope="module")
def movable(usual, huge):
    """Both clusters with ReplicaSets for Jobs, since a Job's pod would keep every node."""
    owners = b'"batch/v1","kind":"Job"', b'"apps/v1","kind":"ReplicaSet"'
    return [
        ClusterState.load(folder / "nodes.pb", (folder / "pods.json").read_bytes().replace(*owners))
        for folder in (usual, huge)
    ]


@pytest.mark.parametrize("assume", [["tight"], []], ids=["unrehearsed", "rehearsed"])
def test_speed(race, movable, assume):
    def shrink(state):
        found = state.shrink(
            f"label:{generate.POOL}",
            delete_emptydir_data=True,
            assume=["volumes", "disruptionBudgets", *assume],
        )
        assert found
        return found

    for state in movable:
        gone, how = len(shrink(state).remove), "unrehearsed" if assume else "rehearsed"
        title = f"`shrink` of {len(state.nodes):,} nodes, {how}, listing {gone:,}"
        race(title, lambda state=state: shrink(state), rounds=1)
