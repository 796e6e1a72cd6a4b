"""The node must reach each claim that has its devices, and must have devices for all the others."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from kubeqty.cluster._rules._cel._functions import Undecided
from kubeqty.cluster._rules._devices import (
    DEVICE_CLAIM,
    MOST_DEVICES,
    MOST_USERS,
    SLICE,
    asks_of,
    device_keys,
)
from kubeqty.cluster._scheduling._devices._allocator import (
    Allocator,
    DeviceError,
    Pick,
    Request,
    View,
    allocator_for,
    bits_in,
    left_after,
)
from kubeqty.cluster._scheduling._devices._claims import Claim, inventory_in, lacking
from kubeqty.cluster._scheduling._filters._filter import (
    NO_LIMIT,
    PLENTY,
    Filter,
    Fixed,
    Refusal,
    Refusals,
    Share,
    in_order,
)
from kubeqty.cluster._scheduling._filters._node_affinity import reached_by
from kubeqty.cluster._scheduling._nodes._index import PodIndex, look_up
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question, Unusable
from kubeqty.cluster._schema._common import Expression, NodeSelector, NodeTerm
from kubeqty.cluster._schema._devices import Allocated, Allocation, DeviceRequest, ResourceClaim
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import Counters, DeviceGroup, Stock
from kubeqty.cluster._store._groups import may_hold_more

_RULE = "DeviceTaintRule"
_MOST_UNDECIDED = 8  # Searches that reach their bound. The answer is in doubt from the first.
_NO_DEVICES = Refusal("devices", "has too few free devices that its claims select")


def devices(question: Question, claims: list[Claim], earlier: list[Filter]) -> list[Filter]:
    """This may raise Unusable, if there is an error on any node that the earlier filters pass."""
    simulation, wanted = question.simulation, [each for each in claims if not each.held.allocation]
    found: list[Filter] = [ClaimUsers(question, each) for each in claims if not each.is_own]
    out_of_reach = [
        (_unreached(each), ~reached_by(simulation, each.held.allocation.node_selector))
        for each in claims
        if each.held.allocation
    ]
    found += [Fixed(out_of_reach)] if out_of_reach else []
    if wanted and question.skips_scheduler:
        raise Unusable("device_claim", "only the scheduler gives a claim its devices")
    if wanted and _has_unknown_devices(question):
        question.doubts["resourceClaims"] = None
    elif wanted:
        try:
            found.append(made := Devices(question, wanted))
            made.check_for_errors(earlier + found[:-1])
        except Undecided as doubt:
            question.doubts[str(doubt)] = None
            return [each for each in found if not isinstance(each, Devices)]
    return found


def _has_unknown_devices(question: Question) -> bool:
    store = question.simulation.store
    has_rules = store.release.minor >= 37 or store.objects.get(_RULE)
    kinds = [SLICE, DEVICE_CLAIM, *([_RULE] if has_rules else [])]
    if any(may_hold_more(store, kind, None) for kind in kinds):
        return True
    named = look_up(store, PodIndex.named, _held_keys) if store.lacks(DEVICE_CLAIM) else []
    return not all(store.content(DEVICE_CLAIM, key) for key in named)


def _held_keys(pod: Pod) -> list[str]:
    extended = pod.claims.value().extended if pod.claims.data else ""
    keys = device_keys(pod) + ([f"{pod.namespace}/{extended}"] if extended else [])
    return keys if pod.node else []


class ClaimUsers(Filter):
    couples_nodes = True

    def __init__(self, question: Question, claim: Claim) -> None:
        self._key = claim.key_for(question.pod)
        users = sum(question.simulation.users_of(device_keys, self._key).values())
        self._left = MOST_USERS - max(users, len(claim.held.consumers))
        self._refusal = Refusal("devices", f"the claim {claim.name} has {MOST_USERS} users")

    def refusals(self, among: Mask) -> Refusals:
        return [(self._refusal, among)] if among and self._left <= 0 else []

    def room(self, node: int) -> int:
        return self._left

    def total_room(self, nodes: Mask) -> int:
        return self._left

    def count(self, pod: Pod, node: int, sign: int) -> None:
        self._left -= sign if self._key in device_keys(pod) else 0


class _Offer(NamedTuple):
    """What one node has for the claims that are made there."""

    claims: list[Claim]
    allocator: Allocator
    groups: list[DeviceGroup]
    view: View
    taken: int
    left: Counters

    def picks(self) -> list[Pick] | None:
        return self.allocator.picks(self.view, self.taken, self.left)

    def likeness(self) -> object:
        """Whoever keeps this must keep the view too."""
        return id(self.view), self.taken, self.left

    def after(self, picks: list[Pick]) -> _Offer:
        devices = sum([each.devices for each in picks if not each.ask.is_admin])
        return self._replace(
            taken=self.taken | devices, left=left_after(self.view, devices, self.left)
        )


class Devices(Filter):
    """Only the replicas of the asked pod take devices. An eviction frees none in time."""

    is_node_by_node = reserves = True

    def __init__(self, question: Question, claims: list[Claim]) -> None:
        self._question, self._simulation = question, question.simulation
        self._stocks = inventory_in(self._simulation).stocks
        self._remote = [
            (reached_by(self._simulation, each.group.selector), each)
            for each in self._stocks.get("", ())
        ]
        self._taken: dict[DeviceGroup, int] = {}  # By the replicas
        self._left: dict[tuple[str, ...], int] = {}
        self._chosen: dict[int, list[list[tuple[Claim, Allocation]]]] = {}
        self._out_of_reach: Refusals = []
        self._rooms: dict[object, tuple[View, int]] = {}
        self._undecided: dict[object, View] = {}
        self._lacking = {
            each.source: lacking(self._simulation, each.source)
            for each in claims
            if isinstance(each.source, str)
        }
        self._wait_for(claims)

    def check_for_errors(self, earlier: list[Filter]) -> None:
        """A node that is only planned has fewer attributes than a real one, and is passed over."""
        allocator, table = self._allocator(self._claims), self._simulation.table
        asks = [ask for request in allocator.requests for ask in request.asks]
        views = [allocator.view_of([s.group]) for stocks in self._stocks.values() for s in stocks]
        if any(each.is_shareable for each in views):
            self._question.doubts["consumableCapacity"] = None
        is_large = sum(each.number or PLENTY for each in asks) > MOST_DEVICES
        if is_large or any(each.error for each in views):
            nodes = self._question.nodes & table.mask_of(self._simulation.store.nodes)
            for each in earlier:
                nodes = each.passing(nodes)
            for node in kernel.nodes_in(nodes):
                try:
                    self._offer(node).picks()
                except DeviceError as error:
                    raise Unusable("device_error", str(error)) from None

    def refusals(self, among: Mask) -> Refusals:
        nodes = kernel.nodes_in(among & self._stocked & ~self._needless)
        short = kernel.mask_of([node for node in nodes if self._picks(self._offer(node)) is None])
        short |= ~(self._stocked | self._needless)
        return in_order(among, [*self._out_of_reach, (_NO_DEVICES, short)])

    def roughly_passing(self, among: Mask) -> Mask:
        return Fixed(self._out_of_reach).passing(among) & (self._stocked | self._needless)

    def room(self, node: int) -> int:
        offer = self._offer(node)
        if (alike := offer.likeness()) not in self._rooms:
            self._rooms[alike] = offer.view, self._room_in(offer)
        return self._rooms[alike][1]

    def count(self, pod: Pod, node: int, sign: int) -> None:
        for _ in range(sign if pod is self._question.pod and not self._needless >> node & 1 else 0):
            offer = self._offer(node)
            if (picks := self._picks(offer)) is None:
                return
            after, start = offer.after(picks), 0
            for group in offer.groups:
                self._taken[group] = after.taken >> start & (1 << len(group.devices)) - 1
                start += len(group.devices)
            self._left.update(after.left)
            given = [
                (each, self._allocation(node, offer, picks, n))
                for n, each in enumerate(offer.claims)
            ]
            self._chosen.setdefault(node, []).append(given)
            if self.follows_first:  # The other replicas find the shared claims allocated.
                self._out_of_reach += [
                    (_unreached(claim), ~reached_by(self._simulation, allocation.node_selector))
                    for claim, allocation in given
                    if not claim.is_own
                ]
                self._wait_for([each for each in self._claims if each.is_own])

    def reserve(self, pod: Pod, node: int) -> None:
        for claim, allocation in self._chosen[node].pop(0) if self._chosen.get(node) else ():
            held = ResourceClaim(wanted=claim.wanted, allocation=allocation)
            self._simulation.put(DEVICE_CLAIM, claim.key_for(pod), held)

    def shares(self, node: int) -> dict[Hashable, Share]:
        """Of all the node's own devices, and of those that these claims could get."""
        offer, room = self._offer(node), self.room(node)
        if room >= PLENTY or self.couples_nodes:
            return {}
        used = sum(each.devices.bit_count() for each in self._picks(offer) or ())
        return {
            ("devices",): Share(used or 1, offer.view.size),
            ("devices", offer.allocator): Share(1, room),
        }

    def _wait_for(self, claims: list[Claim]) -> None:
        self._claims, self._allocators = claims, dict[tuple[int, ...], Allocator]()
        self.follows_first = not all(each.is_own for each in claims)
        self._needless, self._stocked = -1, self._simulation.table.mask_of(self._stocks)
        for each in claims:
            if each.wanted.requests:
                self._needless &= ~self._lacking[each.source] if isinstance(each.source, str) else 0
        allocator, self.couples_nodes = self._allocator(claims), self.follows_first
        for reach, stock in self._remote:
            if any(m.selected for each in allocator.view_of([stock.group]).matches for m in each):
                self._stocked, self.couples_nodes = self._stocked | reach, True

    def _allocator(self, claims: list[Claim]) -> Allocator:
        key, store = tuple(map(id, claims)), self._simulation.store
        if key not in self._allocators:
            requests = [
                self._request(index, claim, request)
                for index, claim in enumerate(claims)
                for request in claim.wanted.requests
            ]
            rules = tuple(
                each.content for each in store.objects.get(_RULE, {}).values() if each.content
            )
            is_strict = store.release.awaits_whole_pools
            self._allocators[key] = allocator_for(tuple(requests), rules, is_strict)
        return self._allocators[key]

    def _request(self, index: int, claim: Claim, request: DeviceRequest) -> Request:
        simulation, asks = self._simulation, tuple(asks_of(request))
        groups = [stock.group for stocks in self._stocks.values() for stock in stocks]
        selectors = [
            tuple(
                simulation.selectors.selector(each.expression, groups)
                for each in simulation.content("DeviceClass", ask.class_name).selectors
                + ask.selectors
            )
            for ask in asks
        ]
        return Request(index, asks, tuple(selectors), claim.wanted.constraints)

    def _offer(self, node: int) -> _Offer:
        claims = self._claims
        if self._lacking:
            claims = [each for each in claims if self._lacking.get(each.source, -1) >> node & 1]  # type: ignore[arg-type]
        stocks: list[Stock] = [*self._stocks.get(self._simulation.table.names[node], ())]
        stocks += [stock for reach, stock in self._remote if reach >> node & 1]
        taken, start, left = 0, 0, Counters()
        for group, own, counters in stocks:
            taken |= self._taken.get(group, own) << start
            start += len(group.devices)
            if counters:
                left += tuple([(key, self._left.get(key, amount)) for key, amount in counters])
        allocator, groups = self._allocator(claims), [each.group for each in stocks]
        return _Offer(claims, allocator, groups, allocator.view_of(groups), taken, left)

    def _picks(self, offer: _Offer) -> list[Pick] | None:
        undecided = self._undecided
        if undecided and (len(undecided) >= _MOST_UNDECIDED or offer.likeness() in undecided):
            return None
        try:
            return offer.picks()
        except Undecided as doubt:
            undecided[offer.likeness()] = offer.view
            self._question.doubts[str(doubt)] = None
        except DeviceError:
            pass  # Only a later replica, or a planned node, can meet one here.
        return None

    def _room_in(self, offer: _Offer) -> int:
        room = 0
        while (picks := self._picks(offer)) is not None:
            after, room = offer.after(picks), room + 1
            if after.taken == offer.taken or not any(each.is_own for each in offer.claims):
                return NO_LIMIT
            offer = after
        return room

    def _allocation(self, node: int, offer: _Offer, picks: list[Pick], claim: int) -> Allocation:
        every = [(group, device) for group in offer.groups for device in group.devices]
        got = [
            (*every[n], p.ask.is_admin)
            for p in picks
            if p.claim == claim
            for n in bits_in(p.devices)
        ]
        terms = [term for group, _, _ in got if group.selector for term in group.selector.terms[:1]]
        if any(group.node or device.binds_to_node for group, device, _ in got):
            name = self._simulation.table.names[node]
            terms = [NodeTerm((), (Expression("metadata.name", "In", (name,)),))]
        joined = NodeTerm(
            tuple(each for term in terms for each in term.expressions),
            tuple(each for term in terms for each in term.fields),
        )
        results = [Allocated(*group.pool, device.name, is_admin) for group, device, is_admin in got]
        return Allocation(tuple(results), NodeSelector((joined,)) if terms else None)


def _unreached(claim: Claim) -> Refusal:
    return Refusal("devices", f"cannot reach the devices of the claim {claim.name}")
