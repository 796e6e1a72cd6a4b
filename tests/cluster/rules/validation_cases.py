"""Pod specs that differ in one field, and whether the API server takes each."""

from tests.cluster.objects import HOST, REQUIRED, ZONE, apart, container, spread


def ports(*each, **spec):
    containers = [container(f"c{n}") | {"ports": [port]} for n, port in enumerate(each)]
    return {"containers": containers, **spec}


def on_nodes(**term):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term] if term else []}}}}


def rule(operator, *values, key=HOST):
    return [{"key": key, "operator": operator, "values": list(values)}]


def tolerating(**toleration):
    return {"tolerations": [toleration]}


def spreading(*each):
    return {"topologySpreadConstraints": list(each)}


WEB = {"containerPort": 80, "hostPort": 80}
SOFT = spread("a", whenUnsatisfiable="ScheduleAnyway")

REFUSED = [
    tolerating(key="k", operator="exists"),
    tolerating(key="k", operator="Exists", value="v"),
    tolerating(value="v"),
    tolerating(key="k", effect="NoSchedul"),
    tolerating(key="a b"),
    tolerating(key="k", value="a b"),
    tolerating(key="k", operator="Gt", value="1"),
    spreading(spread("a", whenUnsatisfiable=None)),
    spreading(spread("a"), spread("b")),
    spreading(SOFT | {"minDomains": 2}),
    spreading(spread("a", minDomains=0)),
    spreading(spread("a", skew=0)),
    spreading(spread("a", key="")),
    spreading(spread("a b")),
    spreading(spread("a", labelSelector=None, matchLabelKeys=["x"])),
    spreading(spread("a", matchLabelKeys=["app"])),
    ports(WEB | {"protocol": "tcp"}),
    ports(WEB, WEB | {"containerPort": 81}),
    ports(WEB | {"hostPort": 81}, hostNetwork=True),
    ports({"containerPort": 80}, {"containerPort": 80}, hostNetwork=True),
    ports(WEB | {"hostPort": 70_000}),
    on_nodes(),
    on_nodes(matchExpressions=rule("NotIn")),
    on_nodes(matchExpressions=rule("Exists", "a")),
    on_nodes(matchExpressions=rule("Gt", "1", "2")),
    on_nodes(matchExpressions=rule("NotIn", "a", key="a b")),
    on_nodes(matchFields=rule("NotIn", "a", key="spec.x")),
    on_nodes(matchFields=rule("In", "n1", "n2", key="metadata.name")),
    {"affinity": apart("a", key="")},
    {"affinity": apart("a", key="a b")},
    {"affinity": apart("a", matchLabelKeys=["x"], mismatchLabelKeys=["x"])},
    {"affinity": apart("a", matchLabelKeys=["app"])},
    {"affinity": apart("a", labelSelector={"matchExpressions": rule("In")})},
    {"nodeSelector": {"a b": "c"}},
    {"nodeName": "n1", "schedulingGates": [{"name": "g"}]},
    {"activeDeadlineSeconds": 0},
    {"preemptionPolicy": "never"},
    {"priorityClassName": "system-node-critical", "preemptionPolicy": "Never"},
    {"containers": [container(gpu="0")]},
]
TAKEN = [
    tolerating(operator="Exists"),
    tolerating(key="k"),
    spreading(spread("a", minDomains=1), SOFT, spread("a", key=HOST, matchLabelKeys=["x"])),
    ports(WEB, WEB | {"protocol": "UDP"}, WEB | {"hostIP": "10.0.0.1"}),
    ports({"containerPort": 80}, {"containerPort": 80}),
    ports(WEB, initContainers=[container("i") | {"ports": [WEB]}], hostNetwork=True),
    on_nodes(matchFields=rule("In", "n1", key="metadata.name")),
    {"affinity": apart("a", ZONE, mismatchLabelKeys=["app"])},
    {"priorityClassName": "system-node-critical", "preemptionPolicy": "PreemptLowerPriority"},
]
CASES = [(spec, False) for spec in REFUSED] + [(spec, True) for spec in TAKEN]


def pod_of(spec):
    spec = {"containers": [container()]} | spec
    for key in spec.keys() & {"containers", "initContainers"}:
        spec[key] = [each | {"image": "i"} for each in spec[key]]
    return {"kind": "Pod", "metadata": {"name": "p", "labels": {"app": "b"}}, "spec": spec}
