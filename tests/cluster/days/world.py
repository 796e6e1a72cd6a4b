"""A scheduler, some controllers and a cloud. They share no code with kubeqty."""

import time
from bisect import bisect
from dataclasses import replace
from itertools import accumulate, count
from math import inf
from random import Random
from typing import Any

from tests.cluster.days.figures import Figures
from tests.cluster.days.model import (
    AGENT,
    CONTROL,
    CORDON,
    DRAIN,
    EPOCH,
    EQUIPPED,
    FLAP,
    GPU,
    KIND,
    LOST,
    POOL,
    READY,
    REGISTERED,
    SERVING,
    SLOTS,
    STEP,
    TOLERATED,
    UNREACHABLE,
    UNREADY,
    ZONE,
    Json,
    Load,
    Node,
    Pod,
    Pool,
    Scenario,
)


class World:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.figures, self.rng = scenario, Figures(), Random(seed)
        self.pools, first = {pool.name: pool for pool in scenario.pools}, scenario.pools[0]
        self.nodes, self.bought, self.pods = list[Node](), list[Node](), list[Pod]()
        self.now, self.serial, self.events = 0, count(1), list[Json]()
        self.stirred, self.shrank = 0, dict[str, int]()  # The last new demand, and removals
        due = [(minute * 60, load, n) for load in scenario.loads for minute, n in load.at.items()]
        self.agenda = [(t and t + STEP * self.rng.randint(-3, 3), load, n) for t, load, n in due]
        self.control = self.make(replace(first, size=(2, 8, 0), price=0), first.zones[0], -86400)
        for pool, zone in [(p, zone) for p in scenario.pools for zone in p.zones * p.start]:
            self.make(pool, zone, -86400)

    def make(self, pool: Pool, zone: str, begins: int) -> Node:
        due = [*accumulate([begins, *(s * self.rng.uniform(0.7, 1.3) for s in pool.stages())]), inf]
        self.nodes.append(Node(f"{pool.name}-{next(self.serial)}", pool, zone, due, pool.room()))
        return self.nodes[-1]

    def members(self, pool: Pool) -> list[Node]:
        """Those that count towards its limits: all but the control plane and those that leave."""
        return [node for node in self.nodes if node.pool is pool and node.ends == inf]

    def send(self, event: str, kind: str, name: str, created: float, body: Json) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(EPOCH + created))
        body["metadata"] |= {"name": name, "uid": f"uid-{name}", "creationTimestamp": stamp}
        self.events.append({"type": event, "object": {"apiVersion": "v1", "kind": kind} | body})

    def send_node(self, node: Node, event: str = "MODIFIED") -> None:
        pool, phase, is_cordoned = node.pool, node.phase, node.ends < inf and node.phase != LOST
        role = {CONTROL: ""} if node is self.control else {}
        node.labels = {POOL: pool.name, "kubernetes.io/hostname": node.name} | role
        node.labels |= [(ZONE, node.zone)] * (phase >= READY)
        node.labels |= [(KIND, pool.kind)] * (phase >= EQUIPPED)
        node.taints = [*pool.devices(), *role, *UNREADY * (phase == REGISTERED)]
        node.taints += ["example.com/burn-in"] * bool(pool.burn_in and phase < SERVING)
        node.taints += [CORDON] * is_cordoned + [UNREACHABLE] * (phase == LOST)
        taints = [{"key": key, "effect": "NoSchedule"} for key in node.taints]
        taints += [{"key": UNREACHABLE, "effect": "NoExecute"}] * (phase == LOST)
        has = pool.amounts() | {"pods": str(SLOTS)} | (pool.devices() if phase >= EQUIPPED else {})
        ready = {"type": "Ready", "status": "Unknown" if phase == LOST else str(phase >= READY)}
        body: Json = {"status": {"capacity": has, "allocatable": has, "conditions": [ready]}}
        body |= {"spec": {"taints": taints, "unschedulable": is_cordoned}}
        body |= {"metadata": {"labels": node.labels}}
        self.send(event, "Node", node.name, node.due[REGISTERED], body)
        self.send_pod(Pod(f"agent-{node.name}", AGENT, "agent", node.due[REGISTERED], node), event)

    def send_pod(self, pod: Pod, event: str = "MODIFIED") -> None:
        kind = "DaemonSet" if pod.load is AGENT else "Job" if pod.load.minutes else "ReplicaSet"
        owner = {"apiVersion": "batch/v1" if kind == "Job" else "apps/v1", "kind": kind}
        owners = [owner | {"name": pod.owner, "uid": f"uid-{pod.owner}", "controller": True}]
        body = pod.load.template(pod.owner)
        body["metadata"] |= {"namespace": "default", "ownerReferences": owners}
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        if pod.node:
            body["spec"]["nodeName"] = pod.node.name
            condition = {"type": "Ready", "status": str(READY <= pod.node.phase < LOST)}
        body["status"] = {"phase": "Running" if pod.node else "Pending", "conditions": [condition]}
        self.send(event, "Pod", pod.name, pod.created, body)

    def create(self, load: Load, owner: str) -> None:
        ends = self.now + load.minutes * 60 if load.hopeless else inf
        self.pods.append(Pod(f"{owner}-{next(self.serial)}", load, owner, self.now, None, ends))
        self.send_pod(self.pods[-1], "ADDED")

    def delete(self, pod: Pod) -> None:
        self.pods.remove(pod)
        self.send_pod(pod, "DELETED")
        if pod.node:
            pod.node.charge(pod.load, -1)

    def evict(self, node: Node) -> list[Load]:
        """Each pod starts afresh under a new name, and so does the rest of its gang."""
        gangs = {pod.owner for pod in self.pods if pod.node is node and pod.load.gang}
        for pod in (evicted := [p for p in self.pods if p.node is node or p.owner in gangs]):
            self.delete(pod)
            self.create(pod.load, pod.owner)
        return [pod.load for pod in evicted]

    def run_cloud(self) -> None:
        for pool in self.pools.values():
            serving = [node for node in reversed(self.members(pool)) if node.phase == SERVING]
            for node in serving[: pool.reclaims.count(self.now / 60)]:
                node.due[LOST], node.ends, node.is_excused = self.now, self.now + 600, True
                self.stirred = self.now + TOLERATED
        for node in list(self.nodes):
            if (phase := bisect(node.due[1:], self.now)) != node.phase:
                event, node.phase = "MODIFIED" if node.phase else "ADDED", phase
                self.send_node(node, event)
            if self.now == node.due[LOST] + TOLERATED:
                self.evict(node)
            if self.now >= node.ends:
                self.nodes.remove(node)
                self.send_node(node, "DELETED")

    def run_controllers(self) -> None:
        for pod in [pod for pod in self.pods if pod.ends <= self.now]:
            if not pod.node or pod.node.phase != LOST:
                self.delete(pod)
        for _, load, wanted in [each for each in self.agenda if each[0] == self.now]:
            owner = f"{load.name}-{self.now}" if load.minutes else load.name
            own = [pod for pod in self.pods if pod.owner == owner]
            for pod in sorted(own, key=lambda pod: (not pod.node, self.rng.random()))[wanted:]:
                self.delete(pod)
            start = min(sum(p.stages()) for p in self.pools.values() if p.kind == load.kind)
            for _ in range(wanted - len(own)):
                self.create(load, owner)
                self.stirred = max(self.stirred, self.now)
                self.figures.wait_bound += 0 if load.hopeless else start / 60

    def run_scheduler(self) -> None:
        """Pods that are tied to a zone go first, so that no drain fails by mere bad luck."""
        queue = sorted([pod for pod in self.pods if not pod.node], key=lambda p: not p.load.zone)
        for owner, load in {pod.owner: pod.load for pod in queue}.items():
            pods, domains = [pod for pod in queue if pod.owner == owner], dict[Any, list[Node]]()
            for node in self.nodes:
                domains.setdefault(node.labels.get(load.together), []).append(node)
            least = len(pods) if load.gang else 1
            able = [each for each in domains.values() if sum(n.holds(load) for n in each) >= least]
            nodes = self.rng.choice(able) if able else []
            for pod in pods[: sum(node.holds(load) for node in nodes)]:
                fitting = [node for node in nodes if node.holds(load)]
                pod.node = node = max(fitting, key=lambda n: n.score(load) + self.rng.random())
                length = load.minutes * 60 * (1 if load.gang else self.rng.uniform(0.8, 1.2))
                pod.ends = self.now + (length or inf)
                node.charge(load, 1)
                self.send_pod(pod)
                for host in self.members(node.pool) if node.pool.group > 1 else [node]:
                    host.is_excused = True

    def cancel(self, order: Any) -> None:
        pool, zone = self.pools[order.type.pool], order.type.labels.get(ZONE, "a")
        hung = [n for n in self.members(pool) if pool.silent and n.zone == zone and not n.phase]
        for node in hung[: order.count]:
            self.nodes.remove(node)
            self.stirred = max(self.stirred, self.now)

    def remove(self, names: list[str]) -> None:
        is_making_room = any(pod.load.gang and not pod.node for pod in self.pods)  # Under a cap
        for node in [n for n in self.nodes if n.name in names and n.ends > self.now + DRAIN]:
            pool, node.ends = node.pool, self.now + DRAIN
            self.send_node(node)
            loads = self.evict(node)
            left = [each for each in self.members(pool) if each.name not in names]
            self.figures.broken += node is self.control or len(left) % pool.group > 0
            if not READY <= node.phase < LOST:
                self.stirred = max(self.stirred, self.now)
                continue
            self.figures.jobs_evicted += sum(bool(load.minutes or load.gang) for load in loads)
            self.figures.others_evicted += sum(not (load.minutes or load.gang) for load in loads)
            self.figures.broken += len(left) + (pool.name == self.control.pool.name) < pool.least
            self.shrank |= {} if is_making_room else {pool.name: self.now}

    def add(self, order: Any) -> bool:
        """False if the cloud refuses."""
        pool = self.pools[order.type.pool]
        self.figures.flaps += self.stirred < self.shrank.pop(pool.name, -inf) >= self.now - FLAP
        if self.now < pool.out * 60 and not pool.silent:
            return False
        is_spare = any(load.kind == pool.kind for load in self.scenario.headroom)
        for _ in range(order.count):
            node = self.make(pool, order.type.labels.get(ZONE, "a"), max(self.now, pool.out * 60))
            self.bought.append(node)
            if is_dud := sum(each.pool is pool for each in self.bought) in pool.duds:
                node.due[READY:] = [inf] * 4
            node.is_excused = is_dud or is_spare or len(self.members(pool)) <= pool.least
        gpus = sum(int(n.pool.devices().get(GPU, 0)) for n in self.nodes if n.ends == inf)
        is_over = len(self.members(pool)) > pool.most or gpus > (self.scenario.gpus or inf)
        self.figures.broken += is_over or order.count % pool.group > 0
        return True
