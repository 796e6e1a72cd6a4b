"""The node must reach each claim that has its devices, and must have devices for all the others."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from kubeqty.cluster._rules._devices import MOST_USERS, device_keys
from kubeqty.cluster._rules._doubts import Doubt, Undecided
from kubeqty.cluster._scheduling._devices._allocator import (
    Allocator,
    DeviceError,
    Pick,
    View,
    bits_in,
    left_after,
)
from kubeqty.cluster._scheduling._devices._claims import DEVICE_USERS, Claim
from kubeqty.cluster._scheduling._devices._stock import DeviceStock
from kubeqty.cluster._scheduling._filter import (
    NO_LIMIT,
    PLENTY,
    Coupling,
    Filter,
    Fixed,
    Limiting,
    NodeByNode,
    Rationed,
    Reserving,
    Share,
)
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, kernel, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import (
    Reason,
    Refusal,
    Refusals,
    Unusable,
    in_order,
    refused_by,
)
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._user_limit import UserLimit
from kubeqty.cluster._schema._common import Expression, NodeSelector, NodeTerm
from kubeqty.cluster._schema._devices import Allocated, Allocation, ResourceClaim
from kubeqty.cluster._schema._kinds import DEVICE_CLAIM, SLICE, TAINT_RULE, Kind
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import coverage, lacks_any
from kubeqty.cluster._store._devices import Counters, DeviceGroup
from kubeqty.cluster._store._selection import with_claims

_MOST_UNDECIDED = 8  # Searches that reach their bound. The answer is in doubt from the first.
_NO_DEVICES = Refusal(Reason.DEVICES, "has too few free devices that its claims select")


def devices(question: Question, claims: list[Claim], earlier: list[Filter]) -> list[Filter]:
    """This may raise Unusable, if there is an error on any node that the earlier filters pass."""
    simulation = question.simulation
    found = [_user_limit(question, claim) for claim in claims if not claim.is_own]
    allocated = [(claim, claim.held.allocation) for claim in claims if claim.held.allocation]
    if allocated:
        found.append(Fixed([_out_of_reach(simulation, *pair) for pair in allocated]))

    wanted = [claim for claim in claims if not claim.held.allocation]
    if not wanted:
        return found
    if question.skips_scheduler:
        raise Unusable(Reason.DEVICE_CLAIM, "only the scheduler gives a claim its devices")
    if simulation.cached(_has_unknown_devices):
        question.doubts.append(Doubt.RESOURCE_CLAIMS)
        return found
    try:
        allocating = Devices(question, wanted)
        allocating.check_for_errors(earlier + found)
    except Undecided as undecided:
        question.doubts.append(undecided.doubt)
        return found
    return [*found, allocating]


def _user_limit(question: Question, claim: Claim) -> Filter:
    key = claim.key_for(question.pod)
    users = sum(question.simulation.users_of(DEVICE_USERS, key).values())
    refusal = Refusal(Reason.DEVICES, f"the claim {claim.name} has {MOST_USERS} users")
    return UserLimit(DEVICE_USERS, key, MOST_USERS - max(users, len(claim.held.consumers)), refusal)


def _has_unknown_devices(simulation: Simulation) -> bool:
    store = simulation.store
    kinds: list[Kind[Any]] = [SLICE, DEVICE_CLAIM]
    if store.release.minor >= TAINT_RULE.since or store.held(TAINT_RULE):
        kinds.append(TAINT_RULE)
    if any(coverage(store, kind).may_hide_some for kind in kinds):
        return True
    is_whole = coverage(store, DEVICE_CLAIM).is_whole
    return not is_whole and lacks_any(store, DEVICE_CLAIM, _HOLDERS.of(store))


def _held_keys(pod: Pod) -> list[str]:
    keys = device_keys(pod)
    if extended := pod.claims.value().extended:
        keys.append(f"{pod.namespace}/{extended}")
    return keys if pod.node else []


_HOLDERS = PodGroups(_held_keys, with_claims)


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
        devices = sum([pick.devices for pick in picks if not pick.ask.is_admin])
        left = left_after(self.view, devices, self.left)
        return self._replace(taken=self.taken | devices, left=left)


class Devices(Limiting, NodeByNode, Reserving, Rationed):
    """Gives devices to a pod's claims. Other pods do not count: no eviction frees one in time."""

    def __init__(self, question: Question, claims: list[Claim]) -> None:
        self._question, self._simulation = question, question.simulation
        self._stock = question.simulation.tracker(DeviceStock)
        self._stocks = self._stock.inventory().stocks
        self._taken: dict[DeviceGroup, int] = {}  # Once the replicas have theirs
        self._left: dict[tuple[str, ...], int] = {}
        self._chosen: dict[int, list[list[tuple[Claim, Allocation]]]] = {}
        self._out_of_reach: Refusals = []
        self._rooms: dict[object, tuple[View, int]] = {}
        self._undecided: dict[object, View] = {}
        self._has_extended = any(isinstance(claim.source, str) for claim in claims)
        self._wait_for(claims)

    def check_for_errors(self, earlier: list[Filter]) -> None:
        """A node that is only planned has fewer attributes than a real one, and is passed over."""
        if self._survey.has_shareable:
            self._question.doubts.append(Doubt.CONSUMABLE_CAPACITY)
        if not self._survey.may_fail:
            return
        nodes = self._question.nodes & self._simulation.table.mask_of(self._simulation.store.nodes)
        for check in earlier:
            nodes = check.passing(nodes)
        for node in kernel.nodes_in(nodes):
            try:
                self._offer(node).picks()
            except DeviceError as error:
                raise Unusable(Reason.DEVICE_ERROR, str(error)) from None

    def refusals(self, among: Mask) -> Refusals:
        unsure = kernel.nodes_in(without(among & self._needing, self._surely_short()))
        short = kernel.mask_of([node for node in unsure if self._picks(self._offer(node)) is None])
        if not (self._chosen or self._undecided or self._has_extended):
            self._survey.short |= short
        return in_order(among, [*self._out_of_reach, (_NO_DEVICES, short | self._surely_short())])

    def roughly_passing(self, among: Mask) -> Mask:
        return without(among, refused_by(self._out_of_reach) | self._surely_short())

    def room(self, node: int) -> int:
        offer = self._offer(node)
        if (alike := offer.likeness()) not in self._rooms:
            self._rooms[alike] = offer.view, self._room_in(offer)
        return self._rooms[alike][1]

    def count(self, pod: Pod, node: int, count: int) -> None:
        if pod is not self._question.pod or not has(self._needing, node):
            return
        for _ in range(count):
            offer = self._offer(node)
            if (picks := self._picks(offer)) is None:
                return
            self._take(offer.after(picks))
            allocation_of = partial(self._allocation, node, offer, picks)
            given = [(claim, allocation_of(index)) for index, claim in enumerate(offer.claims)]
            self._chosen.setdefault(node, []).append(given)
            if shared := [(claim, allocation) for claim, allocation in given if not claim.is_own]:
                # The other replicas find these allocated.
                self._out_of_reach += [_out_of_reach(self._simulation, *pair) for pair in shared]
                self._wait_for([claim for claim in self._claims if claim.is_own])

    def coupling(self) -> Coupling:
        if self._survey.remote:
            return Coupling.ALWAYS
        is_sharing = not all(claim.is_own for claim in self._claims)
        return Coupling.FIRST_REPLICA if is_sharing else Coupling.NEVER

    def reserve(self, pod: Pod, node: int) -> None:
        if self._chosen.get(node):
            for claim, allocation in self._chosen[node].pop(0):
                held = ResourceClaim(wanted=claim.wanted, allocation=allocation)
                self._simulation.put(DEVICE_CLAIM, claim.key_for(pod), held)

    def shares(self, node: int) -> dict[Hashable, Share]:
        """Of all the node's own devices, and of those that these claims could get."""
        is_shared = self.coupling() is Coupling.FIRST_REPLICA and self._question.replicas > 1
        offer = self._offer(node)
        as_own = [claim._replace(is_own=True) for claim in offer.claims]
        room = self._room_in(offer._replace(claims=as_own))
        if is_shared or self._survey.remote or room >= PLENTY:
            return {}
        used = sum([pick.devices.bit_count() for pick in self._picks(offer) or ()])
        return {
            ("devices",): Share(used or 1, offer.view.size),
            ("devices", offer.allocator): Share(1, room),
        }

    def _wait_for(self, claims: list[Claim]) -> None:
        self._claims, self._needing = claims, 0
        self._survey = self._stock.survey(tuple([claim.wanted for claim in claims]))
        self._made_on = [claim.made_on(self._simulation) for claim in claims]
        for claim, nodes in zip(claims, self._made_on, strict=True):
            if claim.wanted.requests:
                self._needing |= nodes

    def _surely_short(self) -> Mask:
        return without(self._needing, self._survey.stocked) | (self._survey.short & self._needing)

    def _offer(self, node: int) -> _Offer:
        simulation, claims, survey = self._simulation, self._claims, self._survey
        if self._has_extended:
            claims = [c for c, nodes in zip(claims, self._made_on, strict=True) if has(nodes, node)]
            survey = self._stock.survey(tuple([claim.wanted for claim in claims]))
        stocks = [*self._stocks.get(simulation.table.names[node], ())]
        for stock in self._stocks.get("", ()):
            if has(simulation.reached_by(stock.group.selector), node):
                stocks.append(stock)

        taken, start, left = 0, 0, Counters()
        for group, own, counters in stocks:
            taken |= self._taken.get(group, own) << start
            start += len(group)
            left += tuple([(key, self._left.get(key, amount)) for key, amount in counters])
        groups = [stock.group for stock in stocks]
        view = survey.allocator.view_of(groups)
        return _Offer(claims, survey.allocator, groups, view, taken, left)

    def _take(self, after: _Offer) -> None:
        taken = after.taken
        for group in after.groups:
            taken, self._taken[group] = divmod(taken, 1 << len(group))
        self._left.update(after.left)

    def _picks(self, offer: _Offer) -> list[Pick] | None:
        undecided = self._undecided
        if undecided and (len(undecided) >= _MOST_UNDECIDED or offer.likeness() in undecided):
            return None
        try:
            return offer.picks()
        except Undecided as cause:
            undecided[offer.likeness()] = offer.view
            self._question.doubts.append(cause.doubt)
        except DeviceError:
            pass  # Only a later replica, or a planned node, can meet one here.
        return None

    def _room_in(self, offer: _Offer) -> int:
        room = 0
        while (picks := self._picks(offer)) is not None:
            after, room = offer.after(picks), room + 1
            if after.taken == offer.taken or not any(claim.is_own for claim in offer.claims):
                return NO_LIMIT
            offer = after
        return room

    def _allocation(self, node: int, offer: _Offer, picks: list[Pick], claim: int) -> Allocation:
        every = [(group, device) for group in offer.groups for device in group.devices]
        own = [pick for pick in picks if pick.claim == claim]
        got = [
            (*every[index], pick.ask.is_admin) for pick in own for index in bits_in(pick.devices)
        ]
        terms = [term for group, _, _ in got if group.selector for term in group.selector.terms[:1]]
        if any(group.node or device.binds_to_node for group, device, _ in got):
            name = self._simulation.table.names[node]
            terms = [NodeTerm((), (Expression("metadata.name", "In", (name,)),))]
        joined = NodeTerm(
            tuple(expression for term in terms for expression in term.expressions),
            tuple(expression for term in terms for expression in term.fields),
        )
        results = [Allocated(*group.pool, device.name, is_admin) for group, device, is_admin in got]
        return Allocation(tuple(results), NodeSelector((joined,)) if terms else None)


def _out_of_reach(
    simulation: Simulation, claim: Claim, allocation: Allocation
) -> tuple[Refusal, Mask]:
    refusal = Refusal(Reason.DEVICES, f"cannot reach the devices of the claim {claim.name}")
    return refusal, without(simulation.table.every, simulation.reached_by(allocation.node_selector))
