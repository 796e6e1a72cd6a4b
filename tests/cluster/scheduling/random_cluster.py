"""Seeded nodes and pods of a few apps, which use every filter."""

from tests.cluster.objects import HOST, ZONE, apart, container, labelled, pod, ready_node, spread

APPS = ["web", "db", "cache", "job"]
TAINT = {"key": "team", "effect": "NoSchedule"}


def random_node(rng, name):
    spec = rng.choice([{}, {}, {}, {"taints": [TAINT]}, {"unschedulable": True}])
    zone = rng.choice(["a", "b", "c", "a", "b", None])
    return ready_node(name, zone, spec=spec, cpu=rng.choice("248"), pods=rng.choice(["4", "9"]))


def random_pod(rng, name, node=""):
    app, other, key = rng.choice(APPS), rng.choice(APPS), rng.choice([HOST, HOST, ZONE])
    asks = container(cpu=f"{rng.randint(1, 15)}00m", memory=f"{rng.randint(1, 3)}Gi")
    rules = [
        {},
        {"affinity": apart(app)},
        {"affinity": apart(other, key)},
        {"affinity": apart(other, key, "podAffinity")},
        {"topologySpreadConstraints": [spread(app, key, rng.randint(1, 2))]},
        {"topologySpreadConstraints": [spread(app), spread(other, HOST)]},
        {"containers": [asks | {"ports": [{"hostPort": rng.choice([80, 81])}]}]},
        {"tolerations": [{"operator": "Exists"}]},
        {"nodeSelector": {ZONE: "a"}},
    ]
    spec = {"containers": [asks], "priority": rng.choice([0, 0, 5])}
    spec |= rng.choice(rules) | rng.choice(rules)
    made = pod(name, node, uid=name, namespace=rng.choice(["shop", "shop", "lab"]), **spec)
    return labelled(made, f"ReplicaSet/{app}", app=app)
