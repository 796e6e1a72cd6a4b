"""What a day is judged by.

Money is held against a lower bound, and waiting against one node's start for each pod.
"""

from dataclasses import dataclass
from math import ceil

from tests.cluster.days.model import LOST, ORDERED, STEP, Load, Scenario


@dataclass
class Figures:
    money: float = 0
    money_bound: float = 0
    waiting: float = 0  # Pod-minutes
    wait_bound: float = 0
    unused: int = 0  # Nodes that were bought for pods, and ran none
    cramped: float = 0  # The share of steps at which headroom was missing
    flaps: int = 0  # A pool grew within FLAP of shrinking, with no new demand.
    jobs_evicted: int = 0  # Pods of Jobs and of gangs
    others_evicted: int = 0
    broken: int = 0  # Caps, limits, minimums, split slices, and the control plane's removal
    pending: int = 0  # At the end
    cpu_seconds: float = 0

    def misses(self, scenario: Scenario) -> list[str]:
        money, waiting, unused, cramped = scenario.ceilings
        most = {"money": money * self.money_bound, "waiting": waiting * self.wait_bound}
        most |= {"unused": unused, "cramped": cramped, "flaps": 0, "jobs_evicted": 0, "broken": 0}
        return [name for name, top in (most | {"pending": 0}).items() if getattr(self, name) > top]


def least_rate(world, kind: str, loads: list[Load]) -> float:
    """No nodes that hold these pods cost less an hour. By the dearest resource, it is their sum
    at the best unit price in stock, or else the fewest whole nodes at the lowest price."""
    pools = [p for p in world.pools.values() if p.kind == kind and world.now >= p.out * 60]
    rates = [0.0]
    for i in range(3):
        if total := sum(load.size[i] for load in loads if load.kind == kind):
            fewest = ceil(total / max(pool.room()[i] for pool in pools))
            rates.append(min(pool.price * max(fewest, pool.group) for pool in pools))
            rates.append(min(pool.price * total / pool.room()[i] for pool in pools))
    return max(rates)


def measure(world) -> None:
    figures, spares, hours = world.figures, world.scenario.headroom, STEP / 3600
    held = [load for load in spares if sum(n.holds(load) for n in world.nodes) >= load.at[0]]
    loads = [pod.load for pod in world.pods if pod.node and pod.node.phase != LOST]
    loads += [load for load in held for _ in range(load.at[0])]
    kinds = sorted({load.kind for load in loads})
    figures.money_bound += hours * sum(least_rate(world, kind, loads) for kind in kinds)
    billed = [node for node in world.nodes if node.due[ORDERED] <= world.now < node.due[LOST]]
    figures.money += hours * sum(node.pool.price for node in billed)
    figures.pending = sum(not pod.node and not pod.load.hopeless for pod in world.pods)
    figures.waiting += figures.pending * STEP / 60
    figures.cramped += (len(held) < len(spares)) * hours / world.scenario.hours
    figures.unused = sum(node.phase > ORDERED and not node.is_excused for node in world.bought)
