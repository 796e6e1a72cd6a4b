"""Which nodes to add for a demand, at near the least cost. It knows amounts, and nothing else."""

from kubeqty.packing._node_type import NodeType
from kubeqty.packing._pack import Packing, pack

__all__ = ["NodeType", "Packing", "pack"]
