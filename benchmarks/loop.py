"""An autoscaler's loop, as under `Watcher.changes()`: a few events, and then a fresh copy."""

import itertools
import random
from functools import cache

from benchmarks import generate
from tests.cluster import wire
from tests.cluster.objects import event

EVENTS = 100


@cache
def running_pods(node_count):
    return [pod for text, pod in generate.pods(15_000, node_count) if b'"Running"' in text]


def node_events(node_count):
    """Yield lots in which a node joins, the last one to join leaves, and another is cordoned."""
    for number in itertools.count():
        cordoned = generate.node(node_count - 1)
        cordoned["spec"] = cordoned["spec"] | {"unschedulable": bool(number % 2)}
        # Every tenth node is tainted, so these change no answer.
        numbers = [node_count + 10 * (turn % 2) for turn in (number, number + 1)]
        joining, leaving = map(generate.node, numbers)
        kinds = {"ADDED": joining, "DELETED": leaving, "MODIFIED": cordoned}
        yield wire.watched([event(kind, {"kind": "Node"} | node) for kind, node in kinds.items()])


def pod_events(node_count):
    """Yield lots of watch events. A quarter of each delete pods, which the next lot brings back."""
    randomly, gone = random.Random(1), []
    while True:
        some = randomly.sample(running_pods(node_count), EVENTS - len(gone))
        kinds = {"ADDED": gone, "MODIFIED": some[EVENTS // 4 :], "DELETED": some[: EVENTS // 4]}
        gone = kinds["DELETED"]
        yield b"".join(wire.frame(kind, "Pod", pod) for kind in kinds for pod in kinds[kind])


class Loop:
    """Two that race must not start from one state, since copies share their indexes."""

    def __init__(self, state, events=None):
        self.state = self.now = state.copy()
        count = len(state.nodes)
        self.events = events or map(bytes.__add__, pod_events(count), node_events(count))

    def turn(self):
        self.state.ingest(next(self.events))
        self.now = self.state.copy()

    def asking(self, question):
        """A contestant for a race. It has asked once, since the first time builds indexes."""
        question(self.now)
        return self.turn, lambda: question(self.now)
