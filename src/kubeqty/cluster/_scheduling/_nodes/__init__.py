"""The node table, the pod index and the kernel, which only the engine uses."""
