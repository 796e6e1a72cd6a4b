"""Has a Scaler live through one day."""

import json
import time

from kubeqty import cluster
from tests.cluster.days.figures import Figures, measure
from tests.cluster.days.model import EPOCH, GPU, POOL, STEP, Scenario
from tests.cluster.days.world import World


def run(scenario: Scenario, seed: int) -> Figures:
    world, state, pools = World(scenario, seed), cluster.ClusterState(), scenario.pools
    state.ingest({"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": []})
    options = {
        "types": [pool.node_type(zone) for pool in pools if not pool.start for zone in pool.zones],
        "cost": {pool.name: pool.price for pool in pools},
        "min_nodes": {pool.name: pool.least for pool in pools if pool.least},
        "max_nodes": {pool.name: pool.most for pool in pools},
        "limits": {GPU: scenario.gpus} if scenario.gpus else {},
        "headroom": [load.deployment() for load in scenario.headroom],
    }
    scaler = cluster.Scaler(f"label:{POOL}", **options)
    for world.now in range(0, scenario.hours * 3600, STEP):
        for part in world.run_cloud, world.run_controllers, world.run_scheduler:
            part()
        measure(world)
        state.ingest(world.events)
        snapshot, world.events, began = state.copy(), [], time.process_time()
        step = scaler.step(snapshot, EPOCH + world.now)
        world.figures.cpu_seconds += time.process_time() - began
        for order in step.cancel:
            world.cancel(order)
        world.remove(step.remove)
        for order in [order for order in step.add if not world.add(order)]:
            scaler.failed(order)
        if scenario.restarts and (step.add or world.now % (scenario.restarts * 60) == 0):
            saved = json.loads(json.dumps(scaler.to_dict()))
            scaler = cluster.Scaler(f"label:{POOL}", **options, saved=saved)
    return world.figures
