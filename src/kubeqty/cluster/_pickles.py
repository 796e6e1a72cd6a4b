"""Where stored pickles look for classes that have moved.

They also name `kubeqty._errors`, `kubeqty._yaml`, `cluster._errors` and `cluster._live._watcher`,
and the errors in `cluster._live`, so those stay where they are.
"""

import sys
from types import ModuleType

from kubeqty.cluster import _state
from kubeqty.cluster._questions._fit import ClusterFit
from kubeqty.cluster._views._explain import Decision
from kubeqty.cluster._views._node_state import NodeState

vars(_state)["NodeState"] = NodeState
for _name, _moved in ("kubeqty.cluster._fit", ClusterFit), ("kubeqty.cluster._explain", Decision):
    sys.modules[_name] = ModuleType(_name)
    setattr(sys.modules[_name], _moved.__name__, _moved)
