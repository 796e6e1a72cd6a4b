import json

import pytest

from tests.cluster.objects import NO_BUDGETS, ready_node, unschedulable, workload
from tests.cluster.storage import budget, running, using

BY = ["--by", "label:pool", "--state", "-"]


def pooled(name, pool="main", **more):
    return ready_node(name, labels={"pool": pool}, **more)


SMALL = [pooled("n1"), pooled("n2"), pooled("n3"), running("p", "n1", owner=None)]
SMALL += [running("q", "n2"), budget(maxUnavailable=1)]


def test_it_prints_the_saving_the_nodes_and_what_keeps_the_others(kubeqty):
    assert kubeqty("shrink", *BY, "--cost", "main=0.38", stdin=SMALL) == (
        0,
        "Remove 2 of 3 nodes, which saves 0.76. 1 pod would move. In order:\n"
        "  NODE  POOL  SAVES\n"
        "  n3    main   0.38\n"
        "  n2    main   0.38\n\n"
        "What keeps 1 node:\n"
        "  1: a pod has no controller\n"
        "      n1: the pod shop/p has no controller\n",
        "",
    )
    assert kubeqty("shrink", *BY, "-o", "name", stdin=SMALL)[1] == "n3\nn2\n"


def test_with_no_prices_there_is_no_amount(kubeqty):
    out = kubeqty("shrink", *BY, stdin=SMALL[:-1])[1]
    assert "saves" not in out and "--cost" in out and "budget" in out
    answer = json.loads(kubeqty("shrink", *BY, "-o", "json", stdin=SMALL)[1])
    assert (answer["remove"], answer["saving"]) == (["n3", "n2"], None)
    assert answer["kept"] == {"n1": "the pod shop/p has no controller"}


def test_a_bad_file_of_a_folder_is_a_doubt_and_a_bad_object_an_error(kubeqty, tmp_path):
    (tmp_path / "nodes.json").write_text(json.dumps(SMALL[:3]))
    (tmp_path / "pods.json").write_text("")
    status, out, err = kubeqty("shrink", *BY[:-1], tmp_path)
    assert status == 3 and "In doubt: unreadFile" in out and "pods.json: is empty" in err
    (tmp_path / "pods.json").write_text(json.dumps(running("p", cpu="1 core")))
    status, out, err = kubeqty("shrink", *BY[:-1], tmp_path)
    assert status == 2 and "Pod shop/p" in err and not out


def test_options_keep_nodes(kubeqty):
    names = [*BY, "-o", "name"]
    assert kubeqty("shrink", *names, "--keep", "n3", stdin=SMALL)[:2] == (0, "n2\n")
    assert kubeqty("shrink", *names, "--min-nodes", "main=3", stdin=SMALL)[:2] == (1, "")


def test_a_doubt_has_its_own_exit_status(kubeqty):
    state = [pooled("n1"), ready_node("spare"), running("p", volumes=using("data")), NO_BUDGETS]
    status, out, _ = kubeqty("shrink", *BY, stdin=state)
    assert status == 3 and out.startswith("No node can go.") and "in doubt: volumes" in out
    assert kubeqty("shrink", *BY, "--assume", "volumes", stdin=state)[0] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--keep", "n9"], "no node 'n9'"),
        (["--cost", "main"], "expected a pool's name"),
        (["--cost", "main=cheap"], "cheap"),
        (["--cost", "main=-1"], "-1"),
        (["--cost", "mian=1"], "main"),
        (["--cost", "main=1", "--cost", "main=2"], "twice"),
        (["--min-nodes", "main=-1"], "-1"),
        (["--min-nodes", "mian=1"], "no node is in the pool 'mian'"),
    ],
)
def test_a_bad_option_names_its_cause(kubeqty, options, words):
    status, out, err = kubeqty("shrink", *BY, *options, stdin=SMALL)
    assert (status, out) == (2, "") and words in err


def test_a_large_cluster_takes_one_screen(kubeqty):
    state = [pooled(f"node-{n}") for n in range(400)]
    state += [running(f"p{n}", f"node-{n}", owner=None) for n in range(100)]
    state += [running(f"p{n}", f"node-{n}", cpu="3500m") for n in range(100, 200)]
    assert len(kubeqty("shrink", *BY, stdin=state)[1].splitlines()) <= 30


def test_saved_types_bring_back_an_empty_pool(kubeqty, tmp_path):
    before = [pooled("n1"), pooled("g1", "big", cpu="32"), running("p")]
    prices = ["--cost", "main=0.2", "--cost", "big=1.5"]
    status, out, err = kubeqty("plan", *BY, *prices, "--print-types", stdin=before)
    assert (status, err) == (0, "")
    (path := tmp_path / "types.yaml").write_text(out)
    after = [pooled("n1"), unschedulable("job", cpu="16", priority=-5)]
    status, out, _ = kubeqty("plan", *BY, "--types", path, stdin=after)
    assert status == 0 and out.startswith("Add 1 node, at a cost of 1.5.\n  1 x big, at 1.5 each")
    status, out, _ = kubeqty("plan", *BY, "--types", path, "--min-priority", 0, stdin=after)
    assert status == 1 and out.startswith("Add no nodes.")


def test_types_that_are_saved_with_no_prices_give_no_amount(kubeqty, tmp_path):
    state = [pooled("n1"), running("p", cpu="4"), unschedulable("job")]
    (path := tmp_path / "types.yaml").write_text(
        kubeqty("plan", *BY, "--print-types", stdin=state)[1]
    )
    options = ["plan", "--state", "-", "--types", path]
    assert kubeqty(*options, stdin=state)[1].startswith("Add 1 node.\n")
    assert "at a cost of 2." in kubeqty(*options, "--cost", "main=2", stdin=state)[1]


def test_a_pool_keeps_its_saved_price_when_its_zones_change(kubeqty, tmp_path):
    zoned = [ready_node(f"n{n}", zone, labels={"pool": "main"}) for n, zone in enumerate("ab")]
    full = [running(f"p{n}", f"n{n}", cpu="4") for n in range(2)]
    path, state = tmp_path / "types.yaml", [*zoned, *full, unschedulable("job")]
    options = ["plan", *BY, "--types", path]
    path.write_text(kubeqty("plan", *BY, "--cost", "main=50", "--print-types", stdin=zoned[:1])[1])
    assert kubeqty(*options, stdin=state)[1].startswith("Add 1 node, at a cost of 50.\n")
    # A weight by size is no price.
    path.write_text(kubeqty("plan", *BY, "--print-types", stdin=zoned[:1])[1])
    status, _, err = kubeqty(*options, "--cost", "x=1", stdin=[*state, pooled("x1", "x")])
    assert status == 2 and "no price for the pool 'main'" in err


def test_types_give_prices_and_manifests_keep_room(kubeqty, tmp_path):
    types, manifest = tmp_path / "types.yaml", tmp_path / "web.json"
    types.write_text(kubeqty("plan", *BY, "--cost", "main=2", "--print-types", stdin=SMALL)[1])
    manifest.write_text(json.dumps(workload(cpu="3")))
    out = kubeqty("shrink", *BY, "--types", types, "-f", manifest, stdin=SMALL)[1]
    assert out.startswith("Remove 1 of 3 nodes, which saves 2.")
