"""Where stored pickles look for classes that have moved.

They also name `kubeqty._errors`, `kubeqty._yaml`, `cluster._errors` and `cluster._live._watcher`,
and the errors in `cluster._live`, so those stay where they are.
"""

import sys
from functools import partial
from types import ModuleType

from kubeqty.cluster import _state
from kubeqty.cluster._views._node_state import NodeState


def _moved(old_name: str, name: str) -> object:
    if name != old_name:
        raise AttributeError(name)
    return getattr(sys.modules["kubeqty.cluster"], name)


vars(_state)["NodeState"] = NodeState
for _module, _name in (
    ("kubeqty.cluster._fit", "ClusterFit"),
    ("kubeqty.cluster._explain", "Decision"),
):
    sys.modules[_module] = ModuleType(_module)
    vars(sys.modules[_module])["__getattr__"] = partial(_moved, _name)
