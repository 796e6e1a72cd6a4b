"""Seeded nodes and workloads, with the mix of rules and preferences that real clusters have."""

from tests.cluster.objects import HOST, ZONE, apart, container, ready_node, spread, workload

SHAPES = {
    "c4m16": (4, 16),
    "c4m32": (4, 32),
    "c8m16": (8, 16),
    "c8m32": (8, 32),
    "c16m64": (16, 64),
}
PRICES = {pool: cpus + gibs / 8 for pool, (cpus, gibs) in SHAPES.items()}
PRIORITIES = {"low": -5, "high": 1000}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def random_pools(dice):
    """Each pool's taints. The first has none."""
    pools = {pool: [] for pool in dice.sample(sorted(SHAPES), dice.randint(2, 4))}
    for pool, effect in zip(list(pools)[1:], ("PreferNoSchedule", "NoSchedule"), strict=False):
        if dice.random() < 0.4:
            pools[pool] = [{"key": pool, "effect": effect}]
    return pools


def random_nodes(dice, pools):
    weights = [1 if taints else 3 for taints in pools.values()]
    for number, pool in enumerate(
        sorted(dice.choices(list(pools), weights, k=dice.randint(8, 20)))
    ):
        cpus, gibs = SHAPES[pool]
        room = {"cpu": f"{cpus * 1000 - 90}m", "memory": f"{gibs * 900}Mi"}
        name, spec = f"n{dice.getrandbits(24):06x}", {"taints": pools[pool]}
        yield ready_node(name, "abc"[number % 3], labels={"pool": pool}, spec=spec, **room)


def random_workload(dice, name, pools, others):
    """`others` are the names of those that it may prefer to be near."""
    spec, affinity, pool = {"terminationGracePeriodSeconds": 0}, {}, dice.choice(sorted(pools))
    if (roll := dice.random()) < 0.12:
        affinity |= apart(name)
    elif roll < 0.3:
        affinity["podAntiAffinity"] = preferring(name, HOST, 100)
    if others and dice.random() < 0.08:
        affinity["podAffinity"] = preferring(dice.choice(others), dice.choice([HOST, ZONE]), 50)
    if (roll := dice.random()) < 0.25:
        when = "DoNotSchedule" if roll < 0.15 else "ScheduleAnyway"
        spec["topologySpreadConstraints"] = [spread(name, whenUnsatisfiable=when)]

    if (roll := dice.random()) < (0.6 if pools[pool] else 0.1):
        spec["tolerations"] = [{"key": pool, "operator": "Exists"}]
        spec["nodeSelector"] = {"pool": pool} if roll < 0.25 else {}
    elif roll > 0.9:
        wish = {"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]}
        affinity["nodeAffinity"] = {PREFERRED: [{"weight": 50, "preference": wish}]}
    if dice.random() < 0.2:
        spec["priorityClassName"] = dice.choice(sorted(PRIORITIES))

    cpu = dice.choice([250, 500, 500, 750, 1000, 1000, 1500, 2000, 3000])
    asks = container(cpu=f"{cpu}m", memory=f"{cpu * dice.choice([1, 2, 2, 4, 4, 4, 8])}Mi")
    if dice.random() < 0.05:
        asks["ports"] = [{"containerPort": 80, "hostPort": dice.choice([80, 443])}]
    kind = dice.choice(["Deployment"] * 4 + ["StatefulSet"])
    replicas = dice.choice([1, 2, 2, 3, 3, 4, 5, 6, 8])
    made = workload(
        name, replicas, kind=kind, namespace="shop", containers=[asks], affinity=affinity, **spec
    )
    made["spec"]["selector"] = {"matchLabels": {"app": name}}
    if kind == "Deployment" and (roll := dice.random()) < 0.3:
        surge = int(roll < 0.2)
        made["spec"]["strategy"] = {
            "rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}
        }
    return made


def preferring(app, key, weight):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {PREFERRED: [{"weight": weight, "podAffinityTerm": term}]}


def requests_of(manifest):
    return manifest["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]


def amounts_of(manifest):
    """Of one pod, in millicores and Mi."""
    requests = requests_of(manifest)
    return int(requests["cpu"].removesuffix("m")), int(requests["memory"].removesuffix("Mi"))


def name_of(item):
    return item["metadata"]["name"]
