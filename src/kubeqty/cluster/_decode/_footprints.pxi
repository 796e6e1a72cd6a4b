# A usual pod's footprint, from the flat copy of its resources straight to int64.
#
# _rules/_accounting.py is the definition, and takes every other pod. A usual pod has no pod-level
# resources, and no status that holds more than its spec asks for. Every release then counts its
# spec alone.

cdef enum:
    CPU, MEMORY, DISK  # The places of these three among a pod's resources
    MOST_RESOURCES = 8
    MOST_CONTAINERS = 32

# A sum has a term for each container and one for the overhead, so it stays below 2**62.
cdef int64_t AMOUNT_LIMIT = 1LL << 56
cdef int64_t LANE_LIMIT = _records.LANE_LIMIT
cdef Span ALWAYS = lasting_text("Always"), RESIZE_PENDING = lasting_text("PodResizePending")

cdef struct Amounts:  # CPU is in nano-units, and the others in thousandths.
    int64_t of[MOST_RESOURCES]
    unsigned stated  # A bit for each resource that is written, even as zero
    Span written

cdef struct Held:
    Amounts requests, limits

cdef struct ContainerSpec:
    Span name
    Held held
    bint is_init, runs_once, has_host_ports

cdef struct PodSpec:
    Span names[MOST_RESOURCES]
    ContainerSpec containers[MOST_CONTAINERS]  # Init containers are in their order.
    int name_count, container_count
    Amounts overhead
    Held total

# The slots of the table's rows
cdef uint8_t CONTAINERS, INIT_CONTAINERS, OVERHEAD, STATUSES, INIT_STATUSES, CONDITIONS
cdef uint8_t POD_ALLOCATED, POD_APPLIED, NAME, REQUESTS, LIMITS, RESTART_POLICY, PORTS, HOST_PORT
cdef uint8_t CLAIMED, STATUS_NAME, ALLOCATED, APPLIED, APPLIED_REQUESTS, CONDITION_TYPE
CONTAINERS, INIT_CONTAINERS, OVERHEAD, STATUSES, INIT_STATUSES = slots_of(
    _pods.PodResources, "containers init_containers overhead statuses init_statuses"
)
CONDITIONS, POD_ALLOCATED, POD_APPLIED, CLAIMED = slots_of(
    _pods.PodResources, "conditions allocated applied has_claimed_amounts"
)
NAME, REQUESTS, LIMITS, RESTART_POLICY, PORTS = slots_of(
    _pods.Container, "name requests limits restart_policy ports"
)
STATUS_NAME, ALLOCATED, APPLIED = slots_of(_pods.ContainerStatus, "name allocated applied")
(HOST_PORT,) = slots_of(_pods.Port, "host_port")
(APPLIED_REQUESTS,) = slots_of(_pods.Applied, "requests")
(CONDITION_TYPE,) = slots_of(_pods.Condition, "type")

cdef Span LANE_NAMES[DISK + 1]
LANE_NAMES[:] = [lasting_text("cpu"), lasting_text("memory"), lasting_text("ephemeral-storage")]
cdef Amounts ASSUMED  # What the score takes a container with no request to have
ASSUMED.of[CPU] = _accounting.ASSUMED["cpu"]
ASSUMED.of[MEMORY] = _accounting.ASSUMED["memory"] // NANOS_PER_MILLI


cdef list slots_of(message, str names):
    return [message._fields.index(name) for name in names.split()]


def usual_footprint(data):
    """Of the section of a pod's resources, as a walker copied it. None if the pod is unusual."""
    cdef PodSpec pod
    if type(data) is not bytes or not read_pod(&pod, span_of(data, 0, len(data))):
        return None
    cdef Footprint footprint = Footprint.__new__(Footprint)
    cdef const Held* total = &pod.total
    cdef int n
    footprint.pods = 1
    footprint.cpu = in_lane(footprint, &pod, CPU, False)
    footprint.memory = in_lane(footprint, &pod, MEMORY, False)
    footprint.disk = in_lane(footprint, &pod, DISK, False)
    footprint.cpu_limit = in_lane(footprint, &pod, CPU, True)
    footprint.memory_limit = in_lane(footprint, &pod, MEMORY, True)
    for n in range(DISK, pod.name_count):
        if n != DISK and total.requests.of[n]:
            footprint.set_request(text_of(pod.names[n]), rounded_up(&total.requests, n))
        if total.limits.of[n]:
            footprint.set_limit(text_of(pod.names[n]), rounded_up(&total.limits, n))
    for n in range(pod.container_count):
        footprint.has_host_ports |= pod.containers[n].has_host_ports

    cdef Amounts scored = total.requests
    if assume_requests(&pod):
        sum_up(&pod, &scored, False)
        for n in range(DISK):
            scored.of[n] = min(rounded_up(&scored, n) - rounded_up(&total.requests, n), LANE_LIMIT)
        footprint.assumed_cpu, footprint.assumed_memory = scored.of[CPU], scored.of[MEMORY]
    return footprint


cdef inline int64_t in_lane(Footprint footprint, PodSpec* pod, int n, bint limits) except -1:
    """An amount that is too large for its lane is kept apart, and leaves that at zero."""
    cdef int64_t amount = rounded_up(&pod.total.limits if limits else &pod.total.requests, n)
    if amount < LANE_LIMIT:
        return amount
    if limits:
        footprint.set_limit(text_of(pod.names[n]), amount)
    else:
        footprint.set_request(text_of(pod.names[n]), amount)
    return 0


cdef inline int64_t rounded_up(const Amounts* amounts, int n) noexcept nogil:
    return (amounts.of[n] + 999_999) // 1_000_000 if n == CPU else (amounts.of[n] + 999) // 1000


cdef bint read_pod(PodSpec* pod, Span flat) noexcept nogil:
    """Every amount is checked, so that no later decoding of the section can fail."""
    cdef Span rest = flat, content
    cdef uint8_t slot
    memcpy(pod.names, LANE_NAMES, sizeof(LANE_NAMES))
    pod.name_count, pod.container_count = DISK + 1, 0
    memset(&pod.overhead, 0, sizeof(Amounts))
    while rest.at != rest.end:
        slot = next_entry(&rest, &content)
        if slot == CONTAINERS or slot == INIT_CONTAINERS:
            if not read_container(pod, content, slot == INIT_CONTAINERS):
                return False
        elif slot == OVERHEAD and not read_amounts(pod, content, &pod.overhead):
            return False
    sum_up(pod, &pod.total.requests, False)
    sum_up(pod, &pod.total.limits, True)

    while flat.at != flat.end:
        slot = next_entry(&flat, &content)
        if slot == STATUSES or slot == INIT_STATUSES:
            if not status_is_within_spec(pod, content):
                return False
        elif slot == CONDITIONS:
            if same(field_of(content, CONDITION_TYPE), RESIZE_PENDING):
                return False
        elif slot == POD_ALLOCATED or slot == POD_APPLIED:
            if not is_within(pod, content, slot == POD_APPLIED, &pod.total):
                return False
            if pod.overhead.stated:  # The total has it, and a status may or may not.
                return False
        elif slot != CONTAINERS and slot != INIT_CONTAINERS and slot != OVERHEAD:
            # Pod-level resources, or amounts that claims take. The client writes empty maps.
            if content.at != content.end or slot == CLAIMED:
                return False
    return True


cdef bint read_container(PodSpec* pod, Span rest, bint is_init) noexcept nogil:
    if pod.container_count == MOST_CONTAINERS:
        return False
    cdef ContainerSpec* container = &pod.containers[pod.container_count]
    cdef Span content, port
    cdef Amounts* amounts
    cdef uint8_t slot
    memset(container, 0, sizeof(ContainerSpec))
    pod.container_count += 1
    container.is_init = container.runs_once = is_init
    while rest.at != rest.end:
        slot = next_entry(&rest, &content)
        if slot == NAME:
            container.name = content
        elif slot == REQUESTS or slot == LIMITS:
            amounts = &container.held.requests if slot == REQUESTS else &container.held.limits
            if amounts.stated or not read_amounts(pod, content, amounts):
                return False
        elif slot == RESTART_POLICY:
            container.runs_once = is_init and not same(content, ALWAYS)
        elif slot == PORTS:
            port = field_of(content, HOST_PORT)
            container.has_host_ports |= port.at != port.end and integer_of(port) != 0
    container.has_host_ports &= not container.runs_once
    return True


cdef bint read_amounts(PodSpec* pod, Span rest, Amounts* amounts) noexcept nogil:
    cdef Span name, text
    cdef Number number
    cdef int n
    amounts.written = rest
    while rest.at != rest.end:
        next_entry(&rest, &name)
        next_entry(&rest, &text)
        n = place_of(pod, name)
        if n < 0 or not read_text(text.at, size_of(text), &number) or number.negative:
            return False
        if to_int64(&number, -9 if n == CPU else -3, False, &amounts.of[n]) != EXACT:
            return False
        if amounts.of[n] >= AMOUNT_LIMIT:
            return False
        amounts.stated |= 1 << n
    return True


cdef inline int place_of(PodSpec* pod, Span name) noexcept nogil:
    """Two names that are not ASCII could decode to one, so they get no place."""
    cdef int n
    for n in range(pod.name_count):
        if same(name, pod.names[n]):
            return n
    if pod.name_count == MOST_RESOURCES or not is_ascii(name):
        return -1
    pod.names[pod.name_count] = name
    pod.name_count += 1
    return pod.name_count - 1


cdef inline Span field_of(Span rest, uint8_t slot) noexcept nogil:
    cdef Span content, found = Span(NULL, NULL)
    while rest.at != rest.end:
        if next_entry(&rest, &content) == slot:
            found = content
    return found


cdef bint status_is_within_spec(PodSpec* pod, Span status) noexcept nogil:
    """That of the one container with its name."""
    cdef Span name = field_of(status, STATUS_NAME), content
    cdef const Held* spec = NULL
    cdef uint8_t slot
    cdef int n
    for n in range(pod.container_count):
        if same(name, pod.containers[n].name):
            if spec:
                return False
            spec = &pod.containers[n].held
    if not spec or not is_ascii(name):
        return False
    while status.at != status.end:
        slot = next_entry(&status, &content)
        if slot == ALLOCATED or slot == APPLIED:
            if not is_within(pod, content, slot == APPLIED, spec):
                return False
    return True


cdef bint is_within(PodSpec* pod, Span rest, bint is_applied, const Held* most) noexcept nogil:
    """What is allocated is a map of requests. What is applied has one of each."""
    cdef Span content
    cdef bint are_requests
    if not is_applied:
        return are_at_most(pod, rest, &most.requests)
    while rest.at != rest.end:
        are_requests = next_entry(&rest, &content) == APPLIED_REQUESTS
        if not are_at_most(pod, content, &most.requests if are_requests else &most.limits):
            return False
    return True


cdef inline bint are_at_most(PodSpec* pod, Span written, const Amounts* most) noexcept nogil:
    if same(written, most.written):  # As nearly always
        return True
    cdef Amounts amounts
    cdef int n
    memset(&amounts, 0, sizeof(Amounts))
    if not read_amounts(pod, written, &amounts):
        return False
    for n in range(pod.name_count):
        if amounts.of[n] > most.of[n]:
            return False
    return True


cdef void sum_up(const PodSpec* pod, Amounts* total, bint limits) noexcept nogil:
    """The app containers and sidecars together, or the peak while an init container runs."""
    cdef const ContainerSpec* container
    cdef int64_t amount, running, sidecars, peak
    cdef int n, place
    memset(total, 0, sizeof(Amounts))
    for n in range(pod.name_count):
        running = sidecars = peak = 0
        for place in range(pod.container_count):
            container = &pod.containers[place]
            amount = container.held.limits.of[n] if limits else container.held.requests.of[n]
            if container.runs_once:
                peak = max(peak, sidecars + amount)
            else:
                running += amount
                sidecars += amount if container.is_init else 0
        total.of[n] = max(running, peak)
        if total.of[n] or not limits:  # Overhead makes no limit where there is none.
            total.of[n] += pod.overhead.of[n]


cdef bint assume_requests(PodSpec* pod) noexcept nogil:
    """Give each container what the score takes it to have. False if that changes none."""
    cdef bint is_changed = False
    cdef Amounts* requests
    cdef int n, place
    for place in range(pod.container_count):
        requests = &pod.containers[place].held.requests
        for n in range(DISK):
            if not requests.stated >> n & 1:
                requests.of[n], is_changed = ASSUMED.of[n], True
    return is_changed
