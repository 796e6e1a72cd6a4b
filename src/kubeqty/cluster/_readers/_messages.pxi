# From one protobuf pod or node to its record: the counterpart of _objects.py.

from kubeqty.cluster import _accounting
from kubeqty.cluster._errors import BadField, api_error
from kubeqty.cluster._readers import _assemble
from kubeqty.cluster._records import (
    NOTHING,
    Amounts,
    Condition,
    Container,
    ContainerStatus,
    Expression,
    Pod,
    PodResources,
    Skipped,
    Taint,
    Term,
    Toleration,
)

cdef bytes RESIZE_PENDING = _assemble.RESIZE_PENDING.encode()
cdef object usage = _accounting.usage
cdef object is_finished = _accounting.is_finished

cdef struct Outline:  # Where the parts of one object lie.
    Span metadata, spec, status
    Span name, namespace, uid, version, deletion
    Span node, phase, resize_reason
    bint gated

cdef struct ContainerOutline:
    Span name, restart_policy, resources


cdef int outline_object(Span message, Outline* found) except -1:
    cdef Field field
    memset(found, 0, sizeof(Outline))
    while next_field(&message, &field):
        if field.number == OBJECT_METADATA:
            take(&field, &found.metadata)
        elif field.number == OBJECT_SPEC:
            take(&field, &found.spec)
        elif field.number == OBJECT_STATUS:
            take(&field, &found.status)
    message = found.metadata
    cdef uint64_t wanted = (
        bit(META_NAME) | bit(META_NAMESPACE) | bit(META_UID) | bit(META_VERSION)
        | bit(META_DELETION_TIMESTAMP)
    )
    while next_of(&message, wanted, &field):
        if field.number == META_NAME:
            take(&field, &found.name)
        elif field.number == META_NAMESPACE:
            take(&field, &found.namespace)
        elif field.number == META_UID:
            take(&field, &found.uid)
        elif field.number == META_VERSION:
            take(&field, &found.version)
        elif field.number == META_DELETION_TIMESTAMP:
            take(&field, &found.deletion)
    return 0


cdef int outline_container(Span message, ContainerOutline* found) except -1:
    cdef Field field
    found[0] = ContainerOutline(ABSENT, ABSENT, ABSENT)
    cdef uint64_t wanted = (
        bit(CONTAINER_NAME) | bit(CONTAINER_RESOURCES) | bit(CONTAINER_RESTART_POLICY)
    )
    while next_of(&message, wanted, &field):
        if field.number == CONTAINER_NAME:
            take(&field, &found.name)
        elif field.number == CONTAINER_RESOURCES:
            take(&field, &found.resources)
        elif field.number == CONTAINER_RESTART_POLICY:
            take(&field, &found.restart_policy)
    return 0


cdef int outline_pod_spec(Outline* pod, Key* resources) except -1:
    """Also add to the key all in the spec that pod_resources() reads."""
    cdef Field field
    cdef Span rest = pod.spec, body
    cdef ContainerOutline container
    while next_field(&rest, &field):
        if field.number == SPEC_CONTAINERS or field.number == SPEC_INIT_CONTAINERS:
            take(&field, &body)
            outline_container(body, &container)
            extend(resources, field.number, container.name)
            extend(resources, field.number, container.restart_policy)
            extend(resources, field.number, container.resources)
        elif field.number == SPEC_OVERHEAD or field.number == SPEC_RESOURCES:
            take(&field, &body)
            extend(resources, field.number, body)
        elif field.number == SPEC_NODE_NAME:
            take(&field, &pod.node)
        elif field.number == SPEC_SCHEDULING_GATES:
            pod.gated = True
    return 0


cdef int outline_pod_status(Outline* pod, Key* resources) except -1:
    """Also add to the key all in the status that pod_resources() reads."""
    cdef Field field, inner
    cdef Span rest = pod.status, body, part
    cdef bint resizing = False
    cdef uint64_t wanted_of_container = (
        bit(CONTAINER_STATUS_NAME) | bit(CONTAINER_STATUS_ALLOCATED)
        | bit(CONTAINER_STATUS_RESOURCES)
    )
    while next_field(&rest, &field):
        if field.number == STATUS_PHASE:
            take(&field, &pod.phase)
        elif field.number == STATUS_CONDITIONS and not resizing:
            take(&field, &body)
            resizing = next_numbered(&body, CONDITION_TYPE, &part) and equals(part, RESIZE_PENDING)
            if resizing:
                pod.resize_reason = child(field.body, CONDITION_REASON)
        elif field.number == STATUS_CONTAINERS or field.number == STATUS_INIT_CONTAINERS:
            take(&field, &body)
            extend(resources, 128 + field.number, ABSENT)
            while next_of(&body, wanted_of_container, &inner):
                take(&inner, &part)
                extend(resources, 64 + inner.number, part)
    extend(resources, 0, pod.resize_reason)
    return 0


@cython.final
cdef class MessageReader:
    cdef Memo texts, requirements_seen, usages, placements
    cdef Outline outline  # Of the last object, and valid only as long as its bytes are held.

    def __cinit__(self):
        self.texts = Memo(16384)
        self.requirements_seen = Memo(1024)
        self.usages = Memo(4096)
        self.placements = Memo(1024)

    cdef object record(self, str kind, Span message):
        self.outline.version = ABSENT
        if kind == "Status":
            raise api_error(
                integer(message, FAILURE_CODE),
                decoded(child(message, FAILURE_REASON)),
                decoded(child(message, FAILURE_MESSAGE)),
            )
        if kind != "Pod" and kind != "Node":
            return Skipped(kind)
        try:
            outline_object(message, &self.outline)
            return self.pod(&self.outline) if kind == "Pod" else self.node(&self.outline)
        except (Corrupt, UnicodeDecodeError) as error:
            raise corrupt_input(error, f"{kind} {shown(self.outline.name)}".strip()) from None

    cdef object pod(self, Outline* pod):
        cdef Key key
        key.size = 0
        outline_pod_spec(pod, &key)
        outline_pod_status(pod, &key)
        cdef str namespace = self.text(pod.namespace) or _assemble.DEFAULT_NAMESPACE
        cdef str name = decoded(pod.name), uid = decoded(pod.uid), node = self.text(pod.node)
        if not name:
            return _assemble.bad_pod(namespace, name, uid, node, _assemble.no_name())
        used = self.usages.get(joined(&key))
        if used is None:
            try:
                used = self.usages.put(joined(&key), usage(self.pod_resources(pod)))
            except BadField as bad:
                return _assemble.bad_pod(namespace, name, uid, node, bad)
        effect = None
        if not is_finished(self.text(pod.phase)):
            if node:
                effect = used
            elif pod.deletion.at == NULL:
                conditions = self.conditions(pod.status, STATUS_CONDITIONS)
                effect = _accounting.demand(used, self.placement(pod.spec), pod.gated, conditions)
        return Pod(f"{namespace}/{name}", uid, namespace, node, effect)

    cdef object node(self, Outline* node):
        cdef Span rest = node.spec, taint
        cdef str name = self.text(node.name), uid = decoded(node.uid)
        if not name:
            return _assemble.bad_node(name, uid, _assemble.no_name())
        try:
            allocatable = self.amounts(node.status, NODE_STATUS_ALLOCATABLE, "status.allocatable")
        except BadField as bad:
            return _assemble.bad_node(name, uid, bad)
        taints = []
        while next_numbered(&rest, NODE_SPEC_TAINTS, &taint):
            taints.append(
                Taint(
                    self.string(taint, TAINT_KEY),
                    self.string(taint, TAINT_VALUE),
                    self.string(taint, TAINT_EFFECT),
                )
            )
        labels = self.labels(node.metadata, META_LABELS)
        cordoned = integer(node.spec, NODE_SPEC_UNSCHEDULABLE) != 0
        conditions = self.conditions(node.status, NODE_STATUS_CONDITIONS)
        return _assemble.node(name, uid, allocatable, labels, taints, cordoned, conditions)

    cdef object pod_resources(self, Outline* pod):
        containers = self.containers(pod.spec, SPEC_CONTAINERS, "spec.containers")
        init_containers = self.containers(pod.spec, SPEC_INIT_CONTAINERS, "spec.initContainers")
        statuses = {}
        self.add_statuses(statuses, pod.status, STATUS_CONTAINERS, "status.containerStatuses")
        self.add_statuses(
            statuses, pod.status, STATUS_INIT_CONTAINERS, "status.initContainerStatuses"
        )
        try:
            pod_level = self.requirements(child(pod.spec, SPEC_RESOURCES))
        except BadField as bad:
            raise bad.within("spec") from None
        overhead = self.amounts(pod.spec, SPEC_OVERHEAD, "spec.overhead")
        reason = self.text(pod.resize_reason)
        return PodResources(containers, init_containers, statuses, pod_level, overhead, reason)

    cdef list containers(self, Span spec, uint64_t number, str path):
        cdef Span message
        cdef ContainerOutline each
        cdef list containers = []
        try:
            while next_numbered(&spec, number, &message):
                outline_container(message, &each)
                resources = self.requirements(each.resources)
                containers.append(
                    Container(self.text(each.name), self.text(each.restart_policy), resources)
                )
        except BadField as bad:
            raise bad.within(f"{path}[{len(containers)}]") from None
        return containers

    cdef int add_statuses(self, dict statuses, Span status, uint64_t number, str path) except -1:
        cdef Span message, resources
        cdef Py_ssize_t index = 0
        try:
            while next_numbered(&status, number, &message):
                resources = child(message, CONTAINER_STATUS_RESOURCES)
                if resources.at != NULL:
                    actual = self.requirements(resources)
                    if same_fields(
                        message, CONTAINER_STATUS_ALLOCATED, resources, RESOURCES_REQUESTS
                    ):
                        allocated = actual.requests
                    else:
                        allocated = self.amounts(
                            message, CONTAINER_STATUS_ALLOCATED, "allocatedResources"
                        )
                    name = self.string(message, CONTAINER_STATUS_NAME)
                    statuses[name] = ContainerStatus(actual, allocated)
                index += 1
        except BadField as bad:
            raise bad.within(f"{path}[{index}]") from None
        return 0

    cdef object requirements(self, Span message):
        if message.at == message.end:
            return NOTHING
        known = self.requirements_seen.get(message)
        if known is not None:
            return known
        requests = self.amounts(message, RESOURCES_REQUESTS, "resources.requests")
        limits = self.amounts(message, RESOURCES_LIMITS, "resources.limits")
        return self.requirements_seen.put(message, Amounts(requests, limits))

    cdef dict amounts(self, Span message, uint64_t number, str path):
        cdef Span entry, text
        cdef Number scanned
        cdef dict amounts = {}
        while next_numbered(&message, number, &entry):
            name = self.string(entry, ENTRY_KEY)
            text = child(child(entry, ENTRY_VALUE), QUANTITY_STRING)
            nanos = nanos_or_none(&scanned) if read_text(text.at, size_of(text), &scanned) else None
            if nanos is None:
                try:
                    nanos = _assemble.unusual_amount(name, decoded(text))
                except BadField as bad:
                    raise bad.within(path) from None
            amounts[name] = nanos
        return amounts

    cdef object placement(self, Span spec):
        cdef Field field
        cdef Span rest = spec, body
        cdef Key key
        key.size = 0
        while next_field(&rest, &field):
            if field.number in (
                SPEC_NODE_SELECTOR, SPEC_AFFINITY, SPEC_SCHEDULER_NAME, SPEC_TOLERATIONS
            ):
                take(&field, &body)
                extend(&key, field.number, body)
        known = self.placements.get(joined(&key))
        if known is not None:
            return known
        placement = _assemble.placement(
            self.labels(spec, SPEC_NODE_SELECTOR),
            self.terms(child(spec, SPEC_AFFINITY)),
            self.tolerations(spec),
            self.string(spec, SPEC_SCHEDULER_NAME),
        )
        return self.placements.put(joined(&key), placement)

    cdef list tolerations(self, Span spec):
        cdef Span each
        cdef list tolerations = []
        while next_numbered(&spec, SPEC_TOLERATIONS, &each):
            tolerations.append(
                Toleration(
                    self.string(each, TOLERATION_KEY),
                    self.string(each, TOLERATION_OPERATOR),
                    self.string(each, TOLERATION_VALUE),
                    self.string(each, TOLERATION_EFFECT),
                )
            )
        return tolerations

    cdef list terms(self, Span affinity):
        cdef Span required = child(child(affinity, AFFINITY_NODE), NODE_AFFINITY_REQUIRED), term
        if required.at == NULL:
            return None
        cdef list terms = []
        while next_numbered(&required, SELECTOR_TERMS, &term):
            terms.append(
                Term(self.expressions(term, TERM_EXPRESSIONS), self.expressions(term, TERM_FIELDS))
            )
        return terms

    cdef tuple expressions(self, Span term, uint64_t number):
        cdef Span each, value = ABSENT
        cdef list expressions = []
        while next_numbered(&term, number, &each):
            key = self.string(each, EXPRESSION_KEY)
            operator = self.string(each, EXPRESSION_OPERATOR)
            values = []
            while next_numbered(&each, EXPRESSION_VALUES, &value):
                values.append(self.text(value))
            expressions.append(Expression(key, operator, tuple(values)))
        return tuple(expressions)

    cdef list conditions(self, Span status, uint64_t number):
        cdef Span each
        cdef list conditions = []
        while next_numbered(&status, number, &each):
            conditions.append(
                Condition(
                    self.string(each, CONDITION_TYPE),
                    self.string(each, CONDITION_STATUS),
                    self.string(each, CONDITION_REASON),
                )
            )
        return conditions

    cdef dict labels(self, Span message, uint64_t number):
        cdef Span entry
        cdef dict labels = {}
        while next_numbered(&message, number, &entry):
            labels[self.string(entry, ENTRY_KEY)] = self.string(entry, ENTRY_VALUE)
        return labels

    cdef inline str string(self, Span message, uint64_t number):
        return self.text(child(message, number))

    cdef inline str text(self, Span span):
        """A string that many objects share."""
        known = self.texts.get(span)
        return <str>(self.texts.put(span, decoded(span)) if known is None else known)


cdef str shown(Span name):
    return (<const char*>name.at)[:size_of(name)].decode("utf-8", "replace") if name.at else ""


cdef object corrupt_input(error, str where):
    cause = "a string is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
    return IngestError(f"corrupt protobuf: {cause}", "", where)
