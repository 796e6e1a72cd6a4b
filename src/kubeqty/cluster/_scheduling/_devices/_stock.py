"""The devices that a simulation has left, and what is known of them for each list of claims."""

from typing import Any

from kubeqty.cluster._rules._devices import MOST_DEVICES, asks_of
from kubeqty.cluster._scheduling._devices._allocator import Request, allocator_for
from kubeqty.cluster._scheduling._filter import PLENTY
from kubeqty.cluster._scheduling._nodes._kernel import EVERY, Mask, without
from kubeqty.cluster._scheduling._simulation import Simulation, Tracker
from kubeqty.cluster._schema._devices import DeviceClaim, DeviceClass, DeviceRequest
from kubeqty.cluster._schema._kinds import (
    DEVICE_CLAIM,
    DEVICE_CLASS,
    SLICE,
    TAINT_RULE,
    Content,
    Kind,
)
from kubeqty.cluster._store._devices import INVENTORY, DeviceGroup, Inventory, Replaced

Wanted = tuple[DeviceClaim, ...]


class Survey:
    """What some claims make of all the devices. It holds until a slice changes."""

    def __init__(self, simulation: Simulation, inventory: Inventory, wanted: Wanted) -> None:
        """This may raise Undecided."""
        groups = [stock.group for stocks in inventory.stocks.values() for stock in stocks]
        requests = [
            _request(simulation, groups, index, claim, request)
            for index, claim in enumerate(wanted)
            for request in claim.requests
        ]
        rules = tuple(simulation.store.contents(TAINT_RULE).values())
        is_strict = simulation.store.release.awaits_whole_pools
        self.allocator = allocator_for(tuple(requests), rules, is_strict)

        views = [self.allocator.view_of([group]) for group in groups]
        asked = sum([ask.number or PLENTY for request in requests for ask in request.asks])
        self.may_fail = asked > MOST_DEVICES or any(view.error for view in views)
        self.has_shareable = any(view.is_shareable for view in views)
        self.remote: Mask = 0  # The nodes that reach a device of no one node, which is selected
        for group, view in zip(groups, views, strict=True):
            if not group.node and any(m.selected for matches in view.matches for m in matches):
                self.remote |= simulation.reached_by(group.selector)
        self.stocked = simulation.table.mask_of(inventory.stocks) | self.remote
        self.short: Mask = 0  # The nodes that were found to have too few, and have not changed


class DeviceStock(Tracker):
    """The store's inventory, with the slices and claims that the simulation has changed."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._inventory = self._stored = INVENTORY.of(simulation.store)
        self._surveys: dict[str, Survey] = {}
        self._outdated: dict[Kind[Any], dict[str, Any]] = {  # What the inventory has of each
            kind: {key: simulation.store.content(kind, key) for key in simulation.replaced(kind)}
            for kind in (SLICE, DEVICE_CLAIM)
        }

    def inventory(self) -> Inventory:
        """It holds until the simulation's next change."""
        slices, claims = self._changes(SLICE), self._changes(DEVICE_CLAIM)
        if not (slices or claims):
            return self._inventory
        if self._inventory is self._stored:
            self._inventory = self._stored.copy()
        if slices:
            self._inventory.replace_slices(slices)
            self._surveys = {}

        names = self._inventory.replace_claims(claims)
        nodes = EVERY if "" in names else self.simulation.table.mask_of(names)
        for survey in self._surveys.values():
            survey.short = without(survey.short, nodes)
        return self._inventory

    def survey(self, wanted: Wanted) -> Survey:
        key = repr(wanted)  # They hold dicts.
        if key not in self._surveys:
            self._surveys[key] = Survey(self.simulation, self._inventory, wanted)
        return self._surveys[key]

    def replace(self, kind: Kind[Any], key: str, before: object) -> None:
        if kind in self._outdated:
            self._outdated[kind].setdefault(key, before)

    def _changes(self, kind: Kind[Content]) -> list[Replaced[Content]]:
        outdated, self._outdated[kind] = self._outdated[kind], {}
        return [(key, old, self.simulation.content(kind, key)) for key, old in outdated.items()]


def _request(
    simulation: Simulation,
    groups: list[DeviceGroup],
    index: int,
    claim: DeviceClaim,
    request: DeviceRequest,
) -> Request:
    asks, selectors = tuple(asks_of(request)), []
    for ask in asks:
        device_class = simulation.content(DEVICE_CLASS, ask.class_name) or DeviceClass()
        expressions = [selector.expression for selector in device_class.selectors + ask.selectors]
        selectors.append(tuple(simulation.cel.selector(text, groups) for text in expressions))
    return Request(index, asks, tuple(selectors), claim.constraints)
