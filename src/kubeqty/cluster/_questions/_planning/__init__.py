"""Which nodes to add: the packer proposes, and the scheduling engine confirms."""
