import json

from hypothesis import given
from hypothesis import strategies as st

from kubeqty.cluster import ClusterState
from tests.cluster.objects import encodings, event, node, pod, state_of

uids = st.sampled_from(["u1", "u2"])
pods = st.builds(
    pod,
    st.sampled_from("abc"),
    st.sampled_from(["", "n1", "n2"]),
    uid=uids,
    namespace=st.sampled_from(["x", "y"]),
    cpu=st.sampled_from(["0", "100m", "2", "bad"]),
    status=st.sampled_from([{"phase": phase} for phase in ("Pending", "Running", "Succeeded")]),
)
nodes = st.builds(node, st.sampled_from(["n1", "n2"]), uid=uids, cpu=st.sampled_from(["1", "-1"]))
events = st.builds(
    event, st.sampled_from(["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]), pods | nodes
)


@given(st.lists(events, min_size=1, max_size=25))
def test_any_sequence_of_events_equals_the_final_list(sequence):
    final = {}
    for each in sequence:
        metadata = each["object"]["metadata"]
        key = metadata.get("namespace"), metadata["name"]
        if each["type"] in ("ADDED", "MODIFIED"):
            final[key] = each["object"]
        elif each["type"] == "DELETED" and key in final and final[key]["metadata"] == metadata:
            del final[key]
    listed = {"kind": "List", "items": list(final.values())[::-1]}
    expected = json.dumps(ClusterState.load(listed, errors="collect").report())
    for sources in [sequence, *([source] for source in encodings(sequence))]:
        assert json.dumps(ClusterState.load(*sources, errors="collect").report()) == expected


def test_a_stale_delete_spares_the_new_pod():
    state = state_of(
        node(), pod(uid="old"), pod(uid="new", cpu="2"), event("DELETED", pod(uid="old"))
    )
    assert state.nodes["n1"].requested["cpu"] == 2


def test_churn_leaves_nothing_behind():
    state = ClusterState()
    for n in range(50):
        for item in node(f"n{n}"), pod(f"p{n}", f"n{n}", namespace=f"s{n}"), pod(node="", cpu=n):
            state.ingest(item)
            state.ingest(event("DELETED", item))
        state.ingest([pod(cpu="bad"), event("DELETED", pod())], errors="collect")
    store = state._store.frozen()
    tables = store.pods, store.nodes, store.pods_by_node, store.namespaces, store.bad_pods
    assert not any(tables) and state.report() == ClusterState().report()


def sample(name, cpu):
    containers = [{"name": "app", "usage": {"cpu": cpu}}]
    metadata = {"name": name, "namespace": "shop"}
    return {"kind": "PodMetrics", "metadata": metadata, "containers": containers}


namesakes = st.builds(pod, st.sampled_from("ab"), uid=uids)
samples = st.builds(sample, st.sampled_from("ab"), st.sampled_from("123"))
steps = st.lists(namesakes | samples | st.builds(event, st.just("DELETED"), namesakes), max_size=8)


@given(steps, steps)
def test_one_ingest_keeps_the_samples_that_several_would(earlier, later):
    one, several = ClusterState.load(earlier, later), ClusterState.load(*earlier, *later)
    for state in one, several:
        state.ingest([pod(name) for name in "ab" if f"shop/{name}" not in state.pods])
    assert dict(one.pods) == dict(several.pods)


def test_a_namesake_does_not_inherit_a_sample():
    for between in [], [event("DELETED", pod(uid="old"))]:
        state = ClusterState.load([pod(uid="old"), sample("web", "1"), *between, pod(uid="new")])
        assert state.pods["shop/web"].usage is None


@given(st.lists(st.lists(events, max_size=6), min_size=1, max_size=5))
def test_a_copy_never_changes(batches):
    state, copies = ClusterState(), []
    for batch in batches:
        state.ingest(batch, errors="collect")
        copies.append((state.copy(), state.report(), dict(state.pods)))
    assert all((each.report(), dict(each.pods)) == tuple(held) for each, *held in copies)


def test_pods_are_found_by_key_across_many_copies():
    state = ClusterState.load([pod(f"p{n}") for n in range(100)])
    for n in range(100):
        before = state.copy()
        state.ingest([event("DELETED", pod(f"p{n}")), pod(f"q{n}")])
        assert f"shop/p{n}" in before.pods and f"shop/p{n}" not in state.pods
        assert f"shop/q{n}" in state.pods and len(state.pods) == len(list(state.pods)) == 100
