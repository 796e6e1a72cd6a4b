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
    ledger = state._ledger
    tables = ledger.pods, ledger.nodes, ledger.tenancies, ledger.namespaces, ledger.bad_pods
    assert not any(tables) and state.report() == ClusterState().report()
