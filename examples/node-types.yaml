# What `kubeqty plan --types` may add. The prices are invented.
- name: general
  resources: {cpu: 15.5, memory: 60Gi, pods: 110}
  cost: 0.77
- name: gpu
  resources: {cpu: 94, memory: 700Gi, pods: 110, nvidia.com/gpu: 8}
  cost: 32.77
  max_nodes: 4
  labels: {example.com/pool: gpu}
  taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
