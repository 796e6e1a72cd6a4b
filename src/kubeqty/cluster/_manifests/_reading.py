"""From manifests as people have them to workloads and policies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kubeqty._errors import QuantityError, in_field, quote, warn
from kubeqty._public import public
from kubeqty._spelling import meant_by
from kubeqty.cluster._decode._pure import read_sections
from kubeqty.cluster._decode._values import dig, kind_of_model, members
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest import name_of, named_in_errors, read_documents
from kubeqty.cluster._ingest._folders import files_under, is_folder, is_read
from kubeqty.cluster._ingest._source import is_collection, is_encoded
from kubeqty.cluster._manifests import _built_in, _train_job
from kubeqty.cluster._manifests._kinds import WORKLOAD_KINDS, reader_of
from kubeqty.cluster._manifests._plain import as_kubectl_reads, to_plain
from kubeqty.cluster._manifests._typos import check_object
from kubeqty.cluster._manifests._workload import (
    Workload,
    errors_named,
    pod_workload,
    title_of,
    unknown_workload,
    workloads_of,
)
from kubeqty.cluster._rules._admission._policy_fields import check_policy
from kubeqty.cluster._schema._changes import unread_version
from kubeqty.cluster._schema._kinds import POLICIES

MOST_TEMPLATES = 20_000

_GROUPS = {"Pod": "", **{kind.name: kind.group for kind in POLICIES.values()}}
_GROUPS |= {kind: group for group, kind in reversed(WORKLOAD_KINDS)}
_HELM_HOOK = "helm.sh/hook"
_RUNNING_HOOKS = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
_MAKE_NO_PODS = ("PodTemplate", "ControllerRevision", "PodMetrics")


@public
def read_workloads(
    *manifests: object, on_skip: Callable[[str], object] | None = None
) -> list[Workload]:
    """Return a `Workload` for each pod template in the manifests, in their order.

    A manifest is a file, a folder, bytes, a mapping or a model of the official client. Kinds that
    make no pods are passed over, and `on_skip` is called with each such object's kind. A kind whose
    pods cannot be known raises `IngestError`.
    """
    found = ManifestSet(manifests)
    if on_skip:
        for kind in found.skipped:
            on_skip(kind)
    policies = tuple(found.policies.values())
    return [replace(each, policies=policies) for each in found.workloads + found.unknown]


def only_workload(manifest: object) -> tuple[Workload, ManifestSet]:
    """The one pod template of a manifest, and all that was read beside it."""
    found = ManifestSet([manifest])
    if not found.workloads and len(found.hooks) == 1:  # Then that hook is what is asked about.
        del found.hooks[0]["metadata"]["annotations"][_HELM_HOOK]
        found = ManifestSet([*found.hooks, *found.policies.values()])
    if not found.workloads:
        title = ", ".join(dict.fromkeys([*found.skipped, *(each.name for each in found.unknown)]))
        raise IngestError("expected one of Pod, Deployment or another workload", "", title, "kind")
    if len(found.workloads) > 1:
        raise IngestError(
            f"has {len(found.workloads)} pod templates; take each from read_workloads()",
            name_of(manifest) if is_encoded(manifest) else "",
            found.workloads[0].name,
        )
    return found.workloads[0], found


class ManifestSet:
    """Some manifests, sorted into workloads, policies and what is passed over."""

    def __init__(self, manifests: Iterable[object], unread: type | tuple[()] = ()) -> None:
        """An instance of `unread`, such as a PodState, stands among the workloads as it is."""
        self.workloads: list[Any] = []  # Until the end, a TrainJob stands here as a dict.
        self.unknown: list[Workload] = []  # One for each object whose operator may make pods
        self.hooks: list[dict[str, Any]] = []  # Those that no install or upgrade runs
        self._unread = unread
        self._runtimes: dict[tuple[str, str], dict[str, Any]] = {}  # Of TrainJobs
        self.policies: dict[int, dict[str, Any]] = {}  # By id, as workloads share theirs.
        self.skipped: list[str] = []  # The kind of each object that makes no pods
        self._named: set[str] = set()  # All that the specs of custom objects say
        for manifest in manifests:
            self._add(manifest)
        # A TrainJob waits until here, since its runtime may come after it.
        read = partial(_train_job.train_job, self._runtimes)
        self.workloads = [
            self._with_templates_to_come(workload)
            for each in self.workloads
            for workload in (workloads_of(each, "TrainJob", read) if type(each) is dict else [each])
        ]

    def _with_templates_to_come(self, workload: Any) -> Any:
        """An operator may make a claim template that its object names, as for a ComputeDomain."""
        if not (self._named and isinstance(workload, Workload)):
            return workload
        names = self._named & _texts_in(workload.pod["spec"].get("resourceClaims"))
        return replace(workload, _origin=workload._origin | {"made_elsewhere": sorted(names)})

    def _add(self, manifest: Any) -> None:
        if isinstance(manifest, self._unread):
            self.workloads.append(manifest)
        elif isinstance(manifest, Workload):
            self.workloads.append(manifest)
            self.policies |= {id(each): each for each in manifest.policies}
        elif is_folder(manifest):
            self._add_folder(Path(manifest))
        elif is_encoded(manifest):
            if not self._add_file(manifest):
                raise IngestError("is empty", name_of(manifest))
        elif is_collection(manifest):
            for each in manifest:
                self._add(each)
        elif members(manifest) is None:
            raise TypeError(f"expected a pod or a workload as a mapping, not {quote(manifest)}")
        else:
            try:
                self._add_document(manifest, kind_of_model(manifest))
            except RecursionError:
                raise IngestError("nested deeper than the recursion limit") from None

    def _add_folder(self, folder: Path) -> None:
        """As kubectl does without -R."""
        with named_in_errors(folder):
            files = list(filter(is_read, files_under(folder)))
        deeper = [each.relative_to(folder) for each in files if each.parent != folder]
        for inner in sorted({folder / each.parts[0] for each in deeper}):
            warn(f"{inner} is not read; give each folder on its own")
        if not sum([self._add_file(each) for each in files if each.parent == folder]):
            raise IngestError("holds no manifest that ends in .json, .yaml, .yml", str(folder))

    def _add_file(self, source: object) -> int:
        documents = [each for each in read_documents(source) if each is not None]
        try:
            with named_in_errors(source):
                self._add_document(documents, "")
        except QuantityError as error:
            raise in_field(name_of(source), error.input, error) from None
        return len(documents)

    def _add_document(self, value: Any, implied_kind: str) -> None:
        if isinstance(value, list | tuple):
            for item in value:
                self._add_document(item, implied_kind or kind_of_model(item))
            return
        if members(value) is None:
            raise IngestError(f"holds no Kubernetes object, but {quote(value)}")
        kind = str(dig(value, "kind") or implied_kind)
        items = dig(value, "items")
        if isinstance(items, list | tuple) and (not kind or kind.endswith("List")):
            self._add_document(items, kind.removesuffix("List"))
        else:
            self._add_object(to_plain(value), "" if kind.endswith("Spec") else kind)
        if len(self.workloads) > MOST_TEMPLATES:
            raise IngestError(f"holds more than the limit of {MOST_TEMPLATES:,} pod templates")

    def _add_object(self, document: dict[str, Any], kind: str) -> None:
        group = str(document.get("apiVersion", "")).rpartition("/")[0]
        if _is_idle_hook(document):
            self.hooks.append(document)
            self.skipped.append(f"{kind} (a Helm hook)")
        elif not kind:
            self._add_kindless(document)
        elif kind == "Pod" and not group:
            self.workloads.append(pod_workload(document))
        elif kind in POLICIES and group in ("", POLICIES[kind].group):
            with errors_named(title_of(kind, document)):
                # The fields of another version are no typos. It is refused when it is applied.
                if not unread_version(POLICIES[kind], str(document.get("apiVersion", ""))):
                    check_object(document, POLICIES[kind])
                    check_policy(read_sections(document, POLICIES[kind])[1])
            policy = as_kubectl_reads(document) | {"kind": kind}
            self.policies[id(policy)] = policy
        elif group == _train_job.GROUP and kind == "TrainJob":
            self.workloads.append(document)
        elif group == _train_job.GROUP and kind in _train_job.RUNTIME_KINDS:
            self._runtimes[kind, dig(document, "metadata", "name")] = document
        elif read := reader_of(group, kind):
            self.workloads += workloads_of(document, kind, read)
        else:
            _refuse_if_it_may_make_pods(document, group, kind)
            if not _is_kubernetes_own(group):
                self._named |= _texts_in(document.get("spec"))
            may_make_pods = not _is_kubernetes_own(group) and _asks_for_room(document.get("spec"))
            if may_make_pods or kind == "PodGroup":  # That may hold its pods back.
                self.unknown.append(unknown_workload(document, kind))
            else:
                self.skipped.append(kind)

    def _add_kindless(self, document: dict[str, Any]) -> None:
        if "containers" in document or ("template" in document and "spec" not in document):
            document = {"spec": document}
        if dig(document, "spec", "containers") is not None:
            self.workloads.append(pod_workload(document))
        elif dig(document, "spec", "jobTemplate"):
            self.workloads += workloads_of(document, "CronJob", _built_in.cron_job)
        elif dig(document, "spec", "template", "spec", "containers") is None:
            raise IngestError("is no pod or workload: it has neither a kind nor spec.containers")
        elif document["spec"].keys() & {"parallelism", "completions"}:
            self.workloads += workloads_of(document, "Job", _built_in.job)
        else:
            self.workloads += workloads_of(document, "Workload", _built_in.replicated)


def _is_idle_hook(document: dict[str, Any]) -> bool:
    """`helm template` also prints the hooks of tests, rollbacks and deletions."""
    hooks = dig(document, "metadata", "annotations", _HELM_HOOK)
    if not isinstance(hooks, str) or dig(document, "metadata", "uid"):
        return False
    return _RUNNING_HOOKS.isdisjoint(each.strip() for each in hooks.lower().split(","))


def _refuse_if_it_may_make_pods(document: dict[str, Any], group: str, kind: str) -> None:
    title = title_of(kind, document)
    near = [name for name, its_group in _GROUPS.items() if group in ("", "extensions", its_group)]
    meant = meant_by(kind.strip(), near)
    if meant and meant != kind:
        raise IngestError(f"{quote(kind)} is no kind; did you mean {meant}?", "", title, "kind")
    if kind not in _MAKE_NO_PODS and _holds_a_pod_template(document.get("spec", document)):
        known = f"{kind} of the group {group}" if group else kind
        raise IngestError(f"holds a pod template, and kubeqty does not know {known}", "", title)


def _is_kubernetes_own(group: str) -> bool:
    return "." not in group or group.endswith(".k8s.io")


def _asks_for_room(spec: Any) -> bool:
    return any(
        "replicas" in each
        or dig(each, "resources", "requests") is not None
        or dig(each, "resources", "limits") is not None
        for each in _mappings_in(spec)
    )


def _holds_a_pod_template(spec: Any) -> bool:
    lists = [each.get("containers") for each in _mappings_in(spec)]
    return any(isinstance(item, dict) for each in lists if isinstance(each, list) for item in each)


def _texts_in(value: Any) -> set[str]:
    return {item for each in _mappings_in(value) for item in each.values() if isinstance(item, str)}


def _mappings_in(value: Any) -> Iterator[dict[str, Any]]:
    """At any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mappings_in(item)
