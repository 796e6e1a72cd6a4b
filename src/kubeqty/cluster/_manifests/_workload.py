"""From one object to a Workload for each of its pod templates."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kubeqty._errors import QuantityError, in_field
from kubeqty._public import public
from kubeqty.cluster._decode._pure import read_sections
from kubeqty.cluster._decode._values import dig
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._manifests._kinds import Read, count_key
from kubeqty.cluster._manifests._plain import as_kubectl_reads
from kubeqty.cluster._manifests._template import (
    GROUP,
    MEMBER,
    Origin,
    Template,
    Unknowable,
    numbered,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping
from kubeqty.cluster._manifests._typos import check_object
from kubeqty.cluster._rules._admission._placement_fields import check_words
from kubeqty.cluster._rules._admission._policy_fields import check_policy
from kubeqty.cluster._schema._kinds import CLAIM, POD
from kubeqty.cluster._schema._pods import REQUIRED, PodSections, PodStatus, is_stored
from kubeqty.cluster._schema._storage import PersistentVolumeClaim

_COUNTS = ("replicas", "parallelism", "completions")


@public
@dataclass(frozen=True)
class Workload:
    """One pod template of a manifest, as `read_workloads` gives it."""

    name: str
    """Its kind and name, and its role if the object has several: "RayCluster train head"."""
    replicas: int | None
    """How many of its pods run at once. A DaemonSet has None."""
    pod: dict[str, Any]
    """A Pod manifest, with what the controller or the operator adds."""
    note: str = ""
    """What to know about the count, such as that the workload is suspended or can grow."""
    policies: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    """The LimitRanges, quotas and other policies that were read with it."""
    _origin: Origin = field(default_factory=Origin, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of release 0.2.0 has no origin, and no label that differs between its pods.
        vars(self).update({"_origin": {"prefixes": ["statefulset.kubernetes.io/"]}} | state)


def pod_workload(document: dict[str, Any]) -> Workload:
    name = title_of("Pod", document)
    with errors_named(name):
        if not _is_stored(document):
            check_object(document, POD, _COUNTS)
        sections = _read_pod(document)
    document = document if sections.is_stored else as_kubectl_reads(document)
    workload = Workload(name, 1, {"apiVersion": "v1", "kind": "Pod"} | document)
    return _with_sections(workload, sections)


def workloads_of(document: dict[str, Any], kind: str, read: Read | str) -> list[Workload]:
    """`read` is the kind's entry in WORKLOAD_KINDS."""
    title = title_of(kind, document)
    with errors_named(title):
        root = TrackedMapping(document)
        metadata = root.metadata()
        name, namespace = metadata.text("name") or kind.lower(), metadata.text("namespace")
        try:
            if isinstance(read, str):
                raise Unknowable(read)
            templates = list(read(root, name))
        except Unknowable as cause:
            raise IngestError(f"its pods cannot be known, since {cause}", "", title) from None
        except BadField:
            root.check_typos()  # A typo is the likelier cause of what is missing.
            raise
        written = [each.holder.get(each.key) or each.default for each in templates]
        root.check_typos()
        if not templates:
            raise BadField("spec", "holds no pod template")
        workloads = []
        for template, source in zip(templates, written, strict=True):
            try:
                check_object(source or {}, POD, {*root.keys_read(), *_COUNTS})
                sections = _read_pod(source)
                pod = _made_pod(source, template, template.owner or (kind, name), namespace)
                sections = _with_additions(sections, pod, template)
            except BadField as bad:
                raise bad.within(template.holder.path_of(template.key)) from None
            role = f"{title} {template.role}".strip()
            labels = template.labels.items()
            own = {key: value for key, value in labels if GROUP in value or MEMBER in value}
            origin = copy.deepcopy(template.origin) | {"numbered": own}
            origin["claims"] = {
                each.volume: (each.claim, _claim_template(each.template))
                for each in template.claims
                if each.template
            }
            origin["objects"] = _counted_objects(document, kind, name, template)
            note = "; ".join(template.notes)
            workload = Workload(role, template.replicas, pod, note, (), origin)
            workloads.append(_with_sections(workload, sections))
    return workloads


def sections_of(workload: Workload) -> PodSections:
    """A workload that a user has held is decoded again, since its pod may have been edited."""
    with errors_named(workload.name):
        return vars(workload).get("_sections") or _read_pod(workload.pod)


def _with_sections(workload: Workload, sections: PodSections) -> Workload:
    """They are no field, so `read_workloads` drops them when it replaces the policies."""
    vars(workload)["_sections"] = sections
    return workload


def title_of(kind: str, document: object) -> str:
    return f"{kind} {dig(document, 'metadata', 'name') or ''}".strip()


@contextmanager
def errors_named(title: str) -> Iterator[None]:
    try:
        yield
    except BadField as bad:
        if isinstance(bad.cause, QuantityError):
            raise in_field(f"{title}: {bad.path}", bad.cause.input, bad.cause) from None
        raise IngestError(bad.cause, "", title, bad.path) from None


def _is_stored(pod: object) -> bool:
    return is_stored(dig(pod, "metadata", "uid"), dig(pod, "status", "phase"))


def _read_pod(pod: Any) -> PodSections:
    sections = PodSections(*read_sections(pod or {}, POD))
    if dig(pod, "spec", "containers") is None:
        raise BadField("spec.containers", "is missing")
    check_words(sections)
    for volume in sections.claims.volumes:
        try:
            check_policy(volume.template)
        except BadField as bad:
            raise bad.within(f"spec.volumes.{volume.name}.ephemeral.volumeClaimTemplate") from None
    return sections


def _with_additions(written: PodSections, pod: dict[str, Any], template: Template) -> PodSections:
    """Only what the controller has set is decoded anew."""
    keys = {*template.settings, *template.added, *(["affinity"] if template.exclusive else [])}
    keys.update(["containers"] if template.port else [], ["volumes"] if template.claims else [])
    spec = {key: value for key, value in pod["spec"].items() if key in keys}
    added = PodSections(*read_sections({"metadata": pod["metadata"], "spec": spec}, POD))
    status = PodStatus(priority=written.status.priority)
    kept = written._replace(own=added.own, labels=added.labels, status=status)
    return PodSections._make(map(_overlaid, kept, added))


def _overlaid(old: Any, new: Any) -> Any:
    return old._make([ours or theirs for ours, theirs in zip(new, old, strict=True)])


def _claim_template(written: TrackedMapping) -> dict[str, Any]:
    try:
        check_object(written.value, CLAIM)
        check_policy(claim_of(written.value))
    except BadField as bad:
        raise bad.within(written.path) from None
    plain: dict[str, Any] = as_kubectl_reads(written.value | {"status": {}})
    return plain


def claim_of(template: dict[str, Any]) -> PersistentVolumeClaim:
    claim: PersistentVolumeClaim = read_sections(template, CLAIM)[1]
    return claim


def unknown_workload(document: dict[str, Any], kind: str) -> Workload:
    """It has no replica, and keeps an answer from being a yes."""
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": []}}
    note = "kubeqty does not know this kind, whose operator may make pods"
    return Workload(title_of(kind, document), 0, pod, note, (), {"doubts": ["unknownKind"]})


def _counted_objects(
    document: dict[str, Any], kind: str, name: str, template: Template
) -> dict[str, str]:
    """What a quota counts besides pods: the workload, and what it makes to own its pods."""
    objects = {count_key(kind, str(document.get("apiVersion", "")).rpartition("/")[0]): name}
    if template.owner:
        objects[count_key(template.owner[0])] = template.owner[1]
    return objects


def _made_pod(
    source: Any, template: Template, owner: tuple[str, str], namespace: str
) -> dict[str, Any]:
    """A Pod manifest of the workload's first pod, with all that its controller adds."""
    written = as_kubectl_reads(source)
    spec = dict(template.settings) | written["spec"]
    for key, items in template.added.items():
        if items:
            spec[key] = [*spec.get(key, ()), *_for_first_pod(items, template.origin)]
    if template.claims:
        claims = {each.volume: numbered(each.claim, template.origin, 0) for each in template.claims}
        volumes = [each for each in spec.get("volumes", ()) if each.get("name") not in claims]
        spec["volumes"] = volumes + [
            {"name": name, "persistentVolumeClaim": {"claimName": claim}}
            for name, claim in claims.items()
        ]
    if template.port and spec.get("hostNetwork") and spec["containers"]:
        _add_port(spec["containers"], template.port)
    if template.exclusive:
        _keep_groups_apart(spec.setdefault("affinity", {}), *template.exclusive)
    held = written.get("metadata", {})
    metadata: dict[str, Any] = {"generateName": f"{owner[1]}-"}
    metadata |= {"namespace": namespace} if namespace else {}
    metadata |= {"annotations": held["annotations"]} if "annotations" in held else {}
    labels = {**template.default_labels, **held.get("labels", {})}
    metadata["labels"] = labels | _for_first_pod(dict(template.labels), template.origin)
    metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _for_first_pod(value: Any, origin: Origin) -> Any:
    if isinstance(value, dict):
        return {key: _for_first_pod(item, origin) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_first_pod(item, origin) for item in value]
    return numbered(str(value), origin, 0) if isinstance(value, str) else value


def _add_port(containers: list[dict[str, Any]], number: int) -> None:
    ports = [port for each in containers for port in each.get("ports", ())]
    if not any(port.get("containerPort") == number or _is_operators(port) for port in ports):
        containers[0].setdefault("ports", []).append({"containerPort": number})


def _is_operators(port: dict[str, Any]) -> bool:
    """An operator leaves its port out if the template has one of that name."""
    name = str(port.get("name"))
    return name in ("metrics", "master") or name.endswith("job-port")


def _keep_groups_apart(affinity: dict[str, Any], label: str, term: dict[str, Any]) -> None:
    """Each group takes a domain for itself. The label tells the groups apart."""
    in_a_group = {"matchExpressions": [{"key": label, "operator": "Exists"}]}
    for kind, more in [
        ("podAffinity", {"labelSelector": {}, "matchLabelKeys": [label]}),
        ("podAntiAffinity", {"labelSelector": in_a_group, "mismatchLabelKeys": [label]}),
    ]:
        affinity.setdefault(kind, {}).setdefault(REQUIRED, []).append(term | more)
