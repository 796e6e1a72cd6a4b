# An Anyscale compute config, as people write one.
head_node:
  required_resources: {CPU: 2, memory: 6Gi}
worker_nodes:
  - name: readers
    required_resources:
      CPU: 16
      memory: 48Gi  # The data set is held in memory.
    max_nodes: 4
