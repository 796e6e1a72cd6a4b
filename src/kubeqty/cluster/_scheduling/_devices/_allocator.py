"""Which devices of one node a pod's claims get. A set of devices is a bit mask.

As in the scheduler, the first that fit are taken, and the search backtracks.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kubeqty.cluster._rules._cel._functions import A_LIST, plain_value
from kubeqty.cluster._rules._cel._selector import Selector
from kubeqty.cluster._rules._devices import MOST_DEVICES, Ask
from kubeqty.cluster._rules._doubts import Doubt, Undecided
from kubeqty.cluster._rules._taints import BARRING, is_tolerated
from kubeqty.cluster._scheduling._nodes._kernel import has, only, without
from kubeqty.cluster._schema._devices import Device, DeviceConstraint, DeviceTaintRule
from kubeqty.cluster._store._devices import Counters, DeviceGroup

MOST_STEPS = 20_000  # For one node
MOST_PICKED = 128  # For one pod. The search recurses for each.
MOST_REMEMBERED = 8192


class DeviceError(Exception):
    """The scheduler gives the pod up, on every node."""


class Request(NamedTuple):
    """One request of a claim, with its selectors compiled."""

    claim: int  # Its place among the pod's claims
    asks: tuple[Ask, ...]
    selectors: tuple[tuple[Selector, ...], ...]  # For each ask, with those of its class first
    constraints: tuple[DeviceConstraint, ...]  # Of its claim


class Match(NamedTuple):
    """What one ask makes of some devices."""

    selected: int
    tainted: int
    failing: int  # A selector gives an error.


class View(NamedTuple):
    """What the requests make of some devices. Like nodes have equal ones."""

    size: int
    matches: tuple[tuple[Match, ...], ...]  # For each request, and each of its asks
    values: tuple[tuple[object, ...], ...]  # For each attribute of a constraint, each device's
    uses: tuple[Counters, ...]
    is_complete: bool
    error: str
    is_shareable: bool  # Whether any device that is selected serves several claims


class Pick(NamedTuple):
    """The devices that one request gets."""

    claim: int
    ask: Ask
    devices: int


class Allocator:
    """Finds devices for one list of requests. Like nodes share its answers."""

    def __init__(
        self, requests: tuple[Request, ...], rules: tuple[DeviceTaintRule, ...], is_strict: bool
    ) -> None:
        """If `is_strict`, a pool that lacks a slice gives no device."""
        if len(requests) > MOST_PICKED:
            raise Undecided(Doubt.DEVICE_SEARCH_LIMIT)
        self.requests, self._rules, self._is_strict = requests, rules, is_strict
        constraints = [each for request in requests for each in request.constraints]
        self.attributes = sorted({each.match or each.distinct for each in constraints})
        self._views: dict[object, View] = {}
        self._joins: dict[object, tuple[list[View], View]] = {}
        self._answers: dict[object, tuple[View, list[Pick] | None]] = {}

    def view_of(self, groups: list[DeviceGroup]) -> View:
        views = [group.views.get(self) or self._look_at(group) for group in groups]
        if len(views) == 1:
            return views[0]
        known = self._joins.get(key := tuple(map(id, views)))
        if known is None:
            self._joins = self._joins if len(self._joins) < MOST_REMEMBERED else {}
            known = self._joins[key] = views, self._joined(views)  # The views keep their ids.
        return known[1]

    def picks(self, view: View, taken: int, left: Counters) -> list[Pick] | None:
        """None if the claims cannot all be met. This may raise DeviceError or Undecided."""
        known = self._answers.get((id(view), taken, left))
        if known is None:
            if len(self._answers) > MOST_REMEMBERED:
                self._answers = {}
            found = _Search(self, view, taken, left).solve(0, [])
            known = self._answers[id(view), taken, left] = view, found  # The view keeps its id.
        return known[1]

    def _shared(self, view: View) -> View:
        if len(self._views) > MOST_REMEMBERED:
            self._views = {}
        return self._views.setdefault(view, view)

    def _look_at(self, group: DeviceGroup) -> View:
        errors: list[str] = []
        matches = [
            [
                self._match(ask, selectors, group, errors)
                for ask, selectors in zip(request.asks, request.selectors, strict=True)
            ]
            for request in self.requests
        ]
        selected = [match.selected for of_request in matches for match in of_request]
        values = [tuple(_value(group, d, name) for d in group.devices) for name in self.attributes]
        if any(selected) and (group.is_invalid or any(A_LIST in column for column in values)):
            raise Undecided(Doubt.RESOURCE_CLAIMS)
        view = View(
            len(group.devices),
            tuple(map(tuple, matches)),
            tuple(values),
            group.uses,
            group.is_complete,
            errors[0] if errors else "",
            any(each & group.shareable for each in selected),
        )
        kept = group.views if len(group.views) < 32 else {}
        group.views = kept | {self: (view := self._shared(view))}
        return view

    def _match(
        self, ask: Ask, selectors: tuple[Selector, ...], group: DeviceGroup, errors: list[str]
    ) -> Match:
        selected = (1 << len(group)) - 1 if group.is_complete or not self._is_strict else 0
        tainted = failing = 0
        for selector in selectors:
            inputs = group.inputs(selector.projection)
            verdicts = selector.verdicts(inputs)
            for given, devices in inputs.items():
                verdict = verdicts[given] if devices & selected else True
                if verdict is None:
                    raise Undecided
                if isinstance(verdict, str):
                    failing |= devices & selected
                    errors.append(verdict)
                if verdict is not True:
                    selected &= ~devices

        if ask.capacity or self._rules or group.has_taints:
            for index in bits_in(selected):
                device = group.devices[index]
                if _has_capacity(group.pool[0], device, ask):
                    tainted |= self._is_tainted(group, device, ask) << index
                else:
                    selected ^= 1 << index
        return Match(selected, tainted, failing)

    def _is_tainted(self, group: DeviceGroup, device: Device, ask: Ask) -> bool:
        own = (*group.pool, device.name)
        ruled = [
            rule.taint
            for rule in self._rules
            if rule.taint and rule.devices
            if all(wanted in ("", name) for wanted, name in zip(rule.devices, own, strict=True))
        ]
        taints = [each for each in (*device.taints, *ruled) if each.effect in BARRING]
        return not all(is_tolerated(each, ask.tolerations) for each in taints)

    def _joined(self, views: list[View]) -> View:
        whole = View(
            0,
            tuple((Match(0, 0, 0),) * len(each.asks) for each in self.requests),
            ((),) * len(self.attributes),
            *((), True, "", False),
        )
        for view in views:
            whole = View(
                whole.size + view.size,
                tuple(
                    tuple(
                        Match(*[low | high << whole.size for low, high in zip(*pair, strict=True)])
                        for pair in zip(*both, strict=True)
                    )
                    for both in zip(whole.matches, view.matches, strict=True)
                ),
                tuple(low + high for low, high in zip(whole.values, view.values, strict=True)),
                whole.uses + view.uses,
                whole.is_complete and view.is_complete,
                whole.error or view.error,
                whole.is_shareable or view.is_shareable,
            )
        return whole


allocator_for = lru_cache(maxsize=64)(Allocator)


def left_after(view: View, devices: int, left: Counters) -> Counters:
    if not left:
        return left
    counters = dict(left)
    for index in bits_in(devices):
        for key, amount in view.uses[index]:
            counters[key] = counters.get(key, 0) - amount
    return tuple(counters.items())


def bits_in(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


class _Search:
    """One search through the devices of one node."""

    def __init__(self, allocator: Allocator, view: View, taken: int, left: Counters) -> None:
        self._requests, self._view, self._taken = allocator.requests, view, taken
        self._values = dict(zip(allocator.attributes, view.values, strict=True))
        self._left, self._steps = dict(left), 0
        self._masks = {taken, *[mask for each in view.matches for match in each for mask in match]}
        self._kinds: dict[int, object] = {}
        self._check_sizes()

    def solve(self, place: int, picks: list[Pick]) -> list[Pick] | None:
        used = sum(each.devices for each in picks)
        if used.bit_count() > MOST_PICKED:
            raise Undecided(Doubt.DEVICE_SEARCH_LIMIT)
        if place == len(self._requests):
            return picks
        request = self._requests[place]
        held = sum(each.devices.bit_count() for each in picks if each.claim == request.claim)
        for ask, match in zip(request.asks, self._view.matches[place], strict=True):
            free = ~used if ask.is_admin else ~used & ~self._taken
            number = match.selected.bit_count() if ask.number is None else ask.number
            if number and held + number <= MOST_DEVICES:
                open_ones = (match.selected & ~match.tainted | match.failing) & free
                started = [*picks, Pick(request.claim, ask, 0)]
                found = self._choose(place, started, match, open_ones, number)
                if found is not None:
                    return found
        return None

    def _choose(
        self, place: int, picks: list[Pick], match: Match, among: int, number: int
    ) -> list[Pick] | None:
        """So many more devices for the last pick."""
        if not number:
            return self.solve(place + 1, picks)
        tried, last = set(), picks[-1]
        for index in bits_in(among):
            later = without(among, only(index + 1) - 1)
            if has(match.failing, index):
                raise DeviceError(f"a device selector fails: {self._view.error}")
            if later.bit_count() + 1 < number and not later & match.failing:
                return None
            if (kind := self._kind(index)) in tried:
                continue
            tried.add(kind)
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise Undecided(Doubt.DEVICE_SEARCH_LIMIT)
            if not self._agrees(place, picks, index):
                if last.ask.number is None:
                    raise DeviceError("the devices of a request for all break a constraint")
                continue
            uses = () if last.ask.is_admin else self._view.uses[index]
            if all(self._left.get(key, 0) >= amount for key, amount in uses):
                self._spend(uses, 1)
                more = [*picks[:-1], last._replace(devices=last.devices | 1 << index)]
                found = self._choose(place, more, match, later, number - 1)
                self._spend(uses, -1)
                if found is not None:
                    return found
        return None

    def _kind(self, index: int) -> object:
        """Of devices that nothing tells apart, only the first is worth trying in each place."""
        if index not in self._kinds:
            bits = [mask >> index & 1 for mask in self._masks]
            values = [each[index] for each in self._view.values]
            self._kinds[index] = *bits, *values, self._view.uses[index]
        return self._kinds[index]

    def _agrees(self, place: int, picks: list[Pick], index: int) -> bool:
        request, ask = self._requests[place], picks[-1].ask
        for constraint in request.constraints:
            if _covers(constraint, ask):
                values = self._values[constraint.match or constraint.distinct]
                others = [
                    values[other]
                    for each in picks
                    if each.claim == request.claim and _covers(constraint, each.ask)
                    for other in bits_in(each.devices)
                ]
                same = others.count(values[index])
                if values[index] is None or same != (len(others) if constraint.match else 0):
                    return False
        return True

    def _spend(self, uses: Counters, sign: int) -> None:
        for key, amount in uses:
            self._left[key] = self._left.get(key, 0) - sign * amount

    def _check_sizes(self) -> None:
        """The scheduler looks at all that a request for all could get, before it searches."""
        least: dict[int, int] = {}
        for request, matches in zip(self._requests, self._view.matches, strict=True):
            sizes = []
            for ask, match in zip(request.asks, matches, strict=True):
                if ask.number is None and not self._view.is_complete:
                    raise DeviceError("a request for all devices meets a pool that lacks a slice")
                if ask.number is None and match.failing:
                    raise DeviceError(f"a device selector fails: {self._view.error}")
                sizes.append(ask.number or match.selected.bit_count())
            least[request.claim] = least.get(request.claim, 0) + min(sizes, default=0)
        if max(least.values(), default=0) > MOST_DEVICES:
            raise DeviceError(f"a claim asks for more than the limit of {MOST_DEVICES} devices")


def _covers(constraint: DeviceConstraint, ask: Ask) -> bool:
    names = constraint.requests
    return not names or ask.name in names or ask.name.partition("/")[0] in names


def _value(group: DeviceGroup, device: Device, name: str) -> object:
    """A name with no domain belongs to the driver's."""
    names = name, name.removeprefix(f"{group.pool[0]}/")
    return next((plain_value(each) for each in device.attributes if each.name in names), None)


def _has_capacity(driver: str, device: Device, ask: Ask) -> bool:
    if not ask.capacity:
        return True
    prefix = f"{driver}/"
    has = {name.removeprefix(prefix): value for name, value in device.capacity}
    return all((has.get(name.removeprefix(prefix)) or -1) >= least for name, least in ask.capacity)
