"""Seeded pods and nodes that use every part of the table, and what a reader makes of them."""

import copy
from contextlib import contextmanager

import kubeqty
from kubeqty.cluster import IngestError
from kubeqty.cluster._ingest import named_in_errors, read_source
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._rules._releases import release_named
from kubeqty.cluster._schema._records import Node, Pod
from tests.cluster.wire import PREFERRED, REQUIRED

TIME = "2026-01-05T10:00:00Z"
AWKWARD = [
    'a"b',
    "back\\slash",
    "\\",
    "café",
    "\U0001f600",
    "<&>",
    "{[",
    "]}",
    "a\nb\t",
    "",
    "x" * 200,
]

if kubeqty.BACKEND == "native":
    from kubeqty.cluster._decode._native import FORMS, use_form
else:
    FORMS, use_form = ("pure",), str


@contextmanager
def cpu_form(form):
    use_form(form)
    try:
        yield
    finally:
        use_form(FORMS[0])


def some(randomly, **members):
    return {key: value for key, value in members.items() if randomly.random() < 0.6}


def several(randomly, make, least=0):
    return [make(randomly) for _ in range(randomly.randint(least, 2))]


def text(randomly):
    return randomly.choice(["web", "db", "zone-a", "ok", *AWKWARD[: randomly.randrange(12)]])


def labels(randomly):
    return {key: text(randomly) for key in randomly.sample(["app", "a/b", 'q"', "é", "tier"], 2)}


def amounts(randomly):
    cpu = randomly.choice(["0", "100m", "1.5", "1e1", "1500001n"])
    memory = randomly.choice(["1.1Gi", "500M", "64Gi", "9E", "1288490188800m"])
    return some(randomly, cpu=cpu, memory=memory, **{"x.io/gpu": "2", "ephemeral-storage": "1Ti"})


def resources(randomly):
    return some(randomly, requests=amounts(randomly), limits=amounts(randomly))


def container(randomly):
    port = {"containerPort": 80} | some(randomly, hostPort=8080, protocol="UDP", hostIP="10.0.0.1")
    return {"name": randomly.choice("abc")} | some(
        randomly,
        image=text(randomly),
        env=[{"name": "n", "value": text(randomly)}],
        resources=resources(randomly),
        restartPolicy="Always",
        ports=[port],
    )


def container_status(randomly):
    always = {"name": randomly.choice("abc"), "image": "i", "imageID": text(randomly)}
    always |= {"ready": True, "restartCount": randomly.randrange(200)}
    return always | some(
        randomly, resources=resources(randomly), allocatedResources=amounts(randomly)
    )


def condition(randomly):
    kinds = ["Ready", "PodScheduled", "PodResizePending"]
    always = {"type": randomly.choice(kinds), "status": randomly.choice(["True", "False"])}
    reason = randomly.choice(["Infeasible", "Unschedulable"])
    return always | some(randomly, reason=reason, message=text(randomly), lastTransitionTime=TIME)


def expression(randomly):
    return {"key": "app", "operator": "In"} | some(randomly, values=several(randomly, text))


def selector(randomly):
    return some(
        randomly, matchLabels=labels(randomly), matchExpressions=several(randomly, expression)
    )


def pod_term(randomly):
    return {"topologyKey": "zone"} | some(
        randomly,
        labelSelector=selector(randomly),
        namespaceSelector=selector(randomly),
        namespaces=several(randomly, text),
        matchLabelKeys=["app"],
        mismatchLabelKeys=["tier"],
    )


def pod_affinity(randomly):
    preferred = [{"weight": 1, "podAffinityTerm": pod_term(randomly)}]
    return some(randomly, **{REQUIRED: several(randomly, pod_term), PREFERRED: preferred})


def spread(randomly):
    always = {"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    return always | some(
        randomly, labelSelector=selector(randomly), minDomains=3, nodeTaintsPolicy="Honor"
    )


def taint(randomly):
    return {"key": "k", "effect": "NoSchedule"} | some(randomly, value=text(randomly))


def metadata(randomly, name):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": text(randomly), "uid": "o"}
    annotations = some(randomly, note=text(randomly), **{"kubernetes.io/config.mirror": ""})
    return {"name": name} | some(
        randomly,
        uid=f"uid-{name}",
        labels=labels(randomly),
        annotations=annotations,
        creationTimestamp=TIME,
        ownerReferences=[owner | some(randomly, controller=randomly.random() < 0.7)],
    )


def pod(randomly, name):
    node_term = some(randomly, matchExpressions=several(randomly, expression))
    affinity = some(
        randomly,
        nodeAffinity=some(randomly, **{REQUIRED: {"nodeSelectorTerms": [node_term]}}),
        podAffinity=pod_affinity(randomly),
        podAntiAffinity=pod_affinity(randomly),
    )
    source = randomly.choice([{"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "c"}}])
    spec = {"containers": several(randomly, container, 1)} | some(
        randomly,
        initContainers=several(randomly, container),
        nodeName=randomly.choice(["n1", "n2"]),
        nodeSelector=labels(randomly),
        affinity=affinity,
        tolerations=several(randomly, taint),
        topologySpreadConstraints=several(randomly, spread),
        priority=randomly.choice([0, -5, 2_000_001_000]),
        hostNetwork=randomly.random() < 0.5,
        hostUsers=randomly.random() < 0.5,
        activeDeadlineSeconds=600,
        overhead=amounts(randomly),
        resources=resources(randomly),
        schedulingGates=several(randomly, lambda _: {"name": "gate"}),
        volumes=[{"name": text(randomly), **source}],
    )
    status = some(
        randomly,
        phase=randomly.choice(["Running", "Pending", "Succeeded"]),
        conditions=several(randomly, condition),
        containerStatuses=several(randomly, container_status),
        initContainerStatuses=several(randomly, container_status),
        nominatedNodeName="n1",
    )
    head = metadata(randomly, name) | some(randomly, namespace="shop", deletionTimestamp=TIME)
    return {"metadata": head, "spec": spec, "status": status}


def sibling(randomly, original, name):
    """Differs only in what is skipped, or else in one letter of what is read."""
    twin = copy.deepcopy(original)
    twin["metadata"]["name"] = name
    for each in twin["spec"]["containers"]:
        key = randomly.choice(["image", "image", "name"])
        if each.get(key):
            each[key] = each[key][:-1] + randomly.choice(["z", "longer", '"', "\\"])
    return twin


def pods(randomly, count):
    made = []
    for number in range(count):
        is_sibling = made and randomly.random() < 0.5
        name = f"p{number}"
        made.append(sibling(randomly, made[-1], name) if is_sibling else pod(randomly, name))
    return made


def node(randomly, name):
    spec = some(randomly, unschedulable=randomly.random() < 0.5, taints=several(randomly, taint))
    status = some(
        randomly,
        capacity=amounts(randomly),
        allocatable=amounts(randomly),
        conditions=several(randomly, condition),
    )
    return {"metadata": metadata(randomly, name), "spec": spec, "status": status}


def laid_open(change):
    if isinstance(change, Pod):
        sections = change.resources, change.labels, change.constraints, change.anti_affinity
        amounts = change.footprint and (change.footprint.requests(), change.footprint.limits())
        head = change.key, change.uid, change.node, change.status, bool(sections[-1].data)
        return change.problem or (head, amounts, [each.value() for each in sections])
    if isinstance(change, Node):
        head = change.key, change.uid, change.created, change.schedulable, change.ready
        amounts = change.capacity, change.allocatable
        return change.problem or (head, amounts, change.labels, change.taints)
    return [laid_open(change.of)] if hasattr(change, "of") else change


def records(source, walker=None):
    """Every change that the source makes, in a form that can be compared; or else the error."""
    reader = Reader(release_named("1.36"))
    reader.walker = walker or reader.walker
    try:
        with named_in_errors(source):
            return [laid_open(each) for batch in read_source(source, reader) for each in batch]
    except IngestError as error:
        return error.object, error.field, error.message
